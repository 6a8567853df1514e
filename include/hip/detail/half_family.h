// The types and functions that half and bfloat16 have in common. It is included once for each, with:
//
//   __ROSEHIP_CODEC            the class in narrow.h that converts and computes
//   __ROSEHIP_TYPE(suffix)     the scalar type's name, with a suffix
//   __ROSEHIP_NAME(head, tail) a function's name, with "half" or "bfloat16" in the middle
//   __ROSEHIP_EXPLICIT         `explicit` or nothing, for conversions
//   __ROSEHIP_OPERATORS        whether to define the operators
//   __ROSEHIP_ONE_EXTRAS, __ROSEHIP_TWO_EXTRAS   further members of the types
//   __ROSEHIP_HALVES(Element)  the fields of a pair

#define __ROSEHIP_ONE __ROSEHIP_TYPE()
#define __ROSEHIP_TWO __ROSEHIP_TYPE(2)
#define __ROSEHIP_RAW __ROSEHIP_TYPE(_raw)
#define __ROSEHIP_RAW2 __ROSEHIP_TYPE(2_raw)
#define __ROSEHIP_BITS(value) __rosehip::bits_of(value)
#define __ROSEHIP_FLOAT(value) __ROSEHIP_CODEC::to_float(__ROSEHIP_BITS(value))
#define __ROSEHIP_AS_ONE(bits) __ROSEHIP_ONE(__ROSEHIP_RAW{static_cast<unsigned short>(bits)})
#define __ROSEHIP_AS_TWO(bits) __rosehip::bit_cast<__ROSEHIP_TWO>(bits)

// Types.

struct __ROSEHIP_RAW {
  unsigned short x;
};

struct alignas(4) __ROSEHIP_RAW2 {
  __ROSEHIP_HALVES(unsigned short)
};

struct __ROSEHIP_ONE : __rosehip::narrow_operators::Base<__ROSEHIP_ONE> {
  __ROSEHIP_ONE() = default;
  __ROSEHIP_HD constexpr __ROSEHIP_ONE(const __ROSEHIP_RAW& raw) : __x(raw.x) {}

#define __ROSEHIP_DEFINE(Source, as_real)                                                                    \
  __ROSEHIP_HD __ROSEHIP_EXPLICIT __ROSEHIP_ONE(Source value) : __x(__ROSEHIP_CODEC::from(as_real(value))) {}
  __ROSEHIP_DEFINE(float, )
  __ROSEHIP_DEFINE(double, )
  __ROSEHIP_DEFINE(int, __rosehip::sticky_float)
  __ROSEHIP_DEFINE(unsigned, __rosehip::sticky_float)
  __ROSEHIP_DEFINE(long, __rosehip::sticky_float)
  __ROSEHIP_DEFINE(unsigned long, __rosehip::sticky_float)
  __ROSEHIP_DEFINE(long long, __rosehip::sticky_float)
  __ROSEHIP_DEFINE(unsigned long long, __rosehip::sticky_float)
#undef __ROSEHIP_DEFINE
  __ROSEHIP_ONE_EXTRAS

  __ROSEHIP_HD void operator=(const __ROSEHIP_RAW& raw) volatile { __x = raw.x; }
  __ROSEHIP_HD __ROSEHIP_ONE& operator=(const __ROSEHIP_RAW& raw) { return __x = raw.x, *this; }
  __ROSEHIP_HD __ROSEHIP_ONE& operator=(const volatile __ROSEHIP_RAW& raw) { return __x = raw.x, *this; }
  __ROSEHIP_HD __ROSEHIP_ONE& operator=(const volatile __ROSEHIP_RAW&& raw) { return __x = raw.x, *this; }

  __ROSEHIP_HD __ROSEHIP_EXPLICIT operator float() const { return __ROSEHIP_CODEC::to_float(__x); }
  __ROSEHIP_HD operator __ROSEHIP_RAW() const { return {__x}; }
  __ROSEHIP_HD operator __ROSEHIP_RAW() const volatile { return {__x}; }

protected:
  unsigned short __x;
};

struct alignas(4) __ROSEHIP_TWO : __rosehip::narrow_operators::Base<__ROSEHIP_TWO> {
  __ROSEHIP_HALVES(__ROSEHIP_ONE)

  __ROSEHIP_TWO() = default;
  __ROSEHIP_HD constexpr __ROSEHIP_TWO(const __ROSEHIP_ONE& low, const __ROSEHIP_ONE& high)
      : x(low), y(high) {}
  __ROSEHIP_HD constexpr __ROSEHIP_TWO(const __ROSEHIP_RAW2& raw)
      : x(__ROSEHIP_RAW{raw.x}), y(__ROSEHIP_RAW{raw.y}) {}
  __ROSEHIP_HD operator __ROSEHIP_RAW2() const { return __rosehip::bit_cast<__ROSEHIP_RAW2>(*this); }
  __ROSEHIP_TWO_EXTRAS
};

// Conversions.

__ROSEHIP_HD float __ROSEHIP_NAME(__, 2float)(__ROSEHIP_ONE a) { return __ROSEHIP_FLOAT(a); }
__ROSEHIP_HD __ROSEHIP_ONE __ROSEHIP_NAME(__float2, )(float a) { return __ROSEHIP_ONE(a); }
__ROSEHIP_HD __ROSEHIP_ONE __ROSEHIP_NAME(__double2, )(double a) { return __ROSEHIP_ONE(a); }
__ROSEHIP_HD short __ROSEHIP_NAME(__, _as_short)(__ROSEHIP_ONE a) { return short(__ROSEHIP_BITS(a)); }
__ROSEHIP_HD unsigned short __ROSEHIP_NAME(__, _as_ushort)(__ROSEHIP_ONE a) { return __ROSEHIP_BITS(a); }
__ROSEHIP_HD __ROSEHIP_ONE __ROSEHIP_NAME(__short_as_, )(short a) { return __ROSEHIP_AS_ONE(a); }
__ROSEHIP_HD __ROSEHIP_ONE __ROSEHIP_NAME(__ushort_as_, )(unsigned short a) { return __ROSEHIP_AS_ONE(a); }

#define __ROSEHIP_TO_INTEGER(mode, name, Integer)                                                            \
  __ROSEHIP_YIELDING __ROSEHIP_HD Integer __ROSEHIP_NAME(__, 2##name##_##mode)(__ROSEHIP_ONE a) {            \
    return __rosehip::to_integer<Integer>(__rosehip::to_whole<__rosehip::Round::mode>(__ROSEHIP_FLOAT(a)));  \
  }
#define __ROSEHIP_INTEGER(mode, name, Integer)                                                               \
  __ROSEHIP_TO_INTEGER(mode, name, Integer)                                                                  \
  __ROSEHIP_YIELDING __ROSEHIP_HD __ROSEHIP_ONE __ROSEHIP_NAME(__##name##2, _##mode)(Integer a) {            \
    return __ROSEHIP_NAME(__float2, _##mode)(__rosehip::sticky_float(a));                                    \
  }
#define __ROSEHIP_DEFINE(mode)                                                                               \
  __ROSEHIP_HD __ROSEHIP_ONE __ROSEHIP_NAME(__float2, _##mode)(float a) {                                    \
    return __ROSEHIP_AS_ONE((__rosehip::encode<__ROSEHIP_CODEC, __rosehip::Round::mode>(a)));                \
  }                                                                                                          \
  __ROSEHIP_INTEGER(mode, short, short)                                                                      \
  __ROSEHIP_INTEGER(mode, ushort, unsigned short)                                                            \
  __ROSEHIP_INTEGER(mode, int, int)                                                                          \
  __ROSEHIP_INTEGER(mode, uint, unsigned)                                                                    \
  __ROSEHIP_INTEGER(mode, ll, long long)                                                                     \
  __ROSEHIP_INTEGER(mode, ull, unsigned long long)
__ROSEHIP_EACH_ROUNDING(__ROSEHIP_DEFINE)
__ROSEHIP_TO_INTEGER(rz, char, signed char)
__ROSEHIP_TO_INTEGER(rz, uchar, unsigned char)
#undef __ROSEHIP_DEFINE

__ROSEHIP_HD __ROSEHIP_TWO __ROSEHIP_NAME(make_, 2)(__ROSEHIP_ONE low, __ROSEHIP_ONE high) {
  return {low, high};
}
__ROSEHIP_HD __ROSEHIP_TWO __ROSEHIP_NAME(__halves2, 2)(__ROSEHIP_ONE low, __ROSEHIP_ONE high) {
  return {low, high};
}
__ROSEHIP_HD __ROSEHIP_TWO __ROSEHIP_NAME(__floats2, 2_rn)(float low, float high) {
  return {__ROSEHIP_ONE(low), __ROSEHIP_ONE(high)};
}
__ROSEHIP_HD __ROSEHIP_TWO __ROSEHIP_NAME(__float2, 2_rn)(float a) {
  return {__ROSEHIP_ONE(a), __ROSEHIP_ONE(a)};
}
__ROSEHIP_HD __ROSEHIP_TWO __ROSEHIP_NAME(__float22, 2_rn)(float2 a) {
  return {__ROSEHIP_ONE(a.x), __ROSEHIP_ONE(a.y)};
}
__ROSEHIP_HD float __low2float(__ROSEHIP_TWO a) { return __ROSEHIP_FLOAT(a.x); }
__ROSEHIP_HD float __high2float(__ROSEHIP_TWO a) { return __ROSEHIP_FLOAT(a.y); }
__ROSEHIP_HD float2 __ROSEHIP_NAME(__, 22float2)(__ROSEHIP_TWO a) {
  return make_float2(__low2float(a), __high2float(a));
}
__ROSEHIP_HD __ROSEHIP_ONE __ROSEHIP_NAME(__low2, )(__ROSEHIP_TWO a) { return a.x; }
__ROSEHIP_HD __ROSEHIP_ONE __ROSEHIP_NAME(__high2, )(__ROSEHIP_TWO a) { return a.y; }
__ROSEHIP_HD __ROSEHIP_TWO __ROSEHIP_NAME(__low2, 2)(__ROSEHIP_TWO a) { return {a.x, a.x}; }
__ROSEHIP_HD __ROSEHIP_TWO __ROSEHIP_NAME(__high2, 2)(__ROSEHIP_TWO a) { return {a.y, a.y}; }
__ROSEHIP_HD __ROSEHIP_TWO __ROSEHIP_NAME(__lows2, 2)(__ROSEHIP_TWO a, __ROSEHIP_TWO b) { return {a.x, b.x}; }
__ROSEHIP_HD __ROSEHIP_TWO __ROSEHIP_NAME(__highs2, 2)(__ROSEHIP_TWO a, __ROSEHIP_TWO b) {
  return {a.y, b.y};
}
__ROSEHIP_HD __ROSEHIP_TWO __lowhigh2highlow(__ROSEHIP_TWO a) { return {a.y, a.x}; }

// Comparisons: of scalars, and of pairs giving 1.0 or 0.0 in each half, a mask, or whether both hold.

#define __ROSEHIP_DEFINE(name, test)                                                                         \
  __ROSEHIP_HD bool __h##name(__ROSEHIP_ONE left, __ROSEHIP_ONE right) {                                     \
    const float a = __ROSEHIP_FLOAT(left), b = __ROSEHIP_FLOAT(right);                                       \
    return test;                                                                                             \
  }                                                                                                          \
  __ROSEHIP_YIELDING __ROSEHIP_HD unsigned __h##name##2_mask(__ROSEHIP_TWO a, __ROSEHIP_TWO b) {             \
    return (__h##name(a.x, b.x) ? 0xffffu : 0) | (__h##name(a.y, b.y) ? 0xffff0000u : 0);                    \
  }                                                                                                          \
  __ROSEHIP_HD __ROSEHIP_TWO __h##name##2(__ROSEHIP_TWO a, __ROSEHIP_TWO b) {                                \
    return __ROSEHIP_AS_TWO(__h##name##2_mask(a, b) & __ROSEHIP_CODEC::format().one() * 0x10001u);           \
  }                                                                                                          \
  __ROSEHIP_HD bool __hb##name##2(__ROSEHIP_TWO a, __ROSEHIP_TWO b) { return __h##name##2_mask(a, b) == ~0u; }
__ROSEHIP_DEFINE(eq, a == b)
__ROSEHIP_DEFINE(ne, (a < b || a > b))
__ROSEHIP_DEFINE(lt, a < b)
__ROSEHIP_DEFINE(le, a <= b)
__ROSEHIP_DEFINE(gt, a > b)
__ROSEHIP_DEFINE(ge, a >= b)
__ROSEHIP_DEFINE(equ, !(a < b || a > b))
__ROSEHIP_DEFINE(neu, a != b)
__ROSEHIP_DEFINE(ltu, !(a >= b))
__ROSEHIP_DEFINE(leu, !(a > b))
__ROSEHIP_DEFINE(gtu, !(a <= b))
__ROSEHIP_DEFINE(geu, !(a < b))
#undef __ROSEHIP_DEFINE

__ROSEHIP_HD bool __hisnan(__ROSEHIP_ONE a) {
  return (__ROSEHIP_BITS(a) & 0x7fffu) > __ROSEHIP_CODEC::format().infinity;
}
// In CUDA, the result has the sign of the infinity.
__ROSEHIP_HD __rosehip::choose<__ROSEHIP_IS_CUDA, int, bool> __hisinf(__ROSEHIP_ONE a) {
  return (__ROSEHIP_BITS(a) & 0x7fffu) != __ROSEHIP_CODEC::format().infinity ? 0
         : __ROSEHIP_BITS(a) >> 15                                           ? -1
                                                                             : 1;
}
__ROSEHIP_HD __ROSEHIP_TWO __hisnan2(__ROSEHIP_TWO a) {
  return __ROSEHIP_NAME(__floats2, 2_rn)(__hisnan(a.x), __hisnan(a.y));
}
__ROSEHIP_HD __ROSEHIP_TWO __hisinf2(__ROSEHIP_TWO a) {
  return __ROSEHIP_NAME(__floats2, 2_rn)(__hisinf(a.x) != 0, __hisinf(a.y) != 0);
}

// Arithmetic.

namespace __rosehip {
__ROSEHIP_HD __ROSEHIP_ONE unit_clamp(__ROSEHIP_ONE a) {
  return __ROSEHIP_ONE(__ROSEHIP_FLOAT(a) > 0 ? lesser(__ROSEHIP_FLOAT(a), 1.f) : 0.f);
}
__ROSEHIP_HD __ROSEHIP_TWO unit_clamp(__ROSEHIP_TWO a) { return {unit_clamp(a.x), unit_clamp(a.y)}; }
} // namespace __rosehip

#define __ROSEHIP_DEFINE_FOR(Type, AS, name)                                                                 \
  __ROSEHIP_HD Type __h##name(Type a, Type b) {                                                              \
    return AS(__ROSEHIP_CODEC::name(__ROSEHIP_BITS(a), __ROSEHIP_BITS(b)));                                  \
  }                                                                                                          \
  __ROSEHIP_YIELDING __ROSEHIP_HD Type __h##name##_rn(Type a, Type b) { return __h##name(a, b); }            \
  __ROSEHIP_HD Type __h##name##_sat(Type a, Type b) { return __rosehip::unit_clamp(__h##name(a, b)); }
#define __ROSEHIP_DEFINE(Type, AS, two, signs)                                                               \
  __ROSEHIP_DEFINE_FOR(Type, AS, add##two)                                                                   \
  __ROSEHIP_DEFINE_FOR(Type, AS, sub##two)                                                                   \
  __ROSEHIP_DEFINE_FOR(Type, AS, mul##two)                                                                   \
  __ROSEHIP_HD Type __hfma##two(Type a, Type b, Type c) {                                                    \
    return AS(__ROSEHIP_CODEC::fma##two(__ROSEHIP_BITS(a), __ROSEHIP_BITS(b), __ROSEHIP_BITS(c)));           \
  }                                                                                                          \
  __ROSEHIP_HD Type __hfma##two##_sat(Type a, Type b, Type c) {                                              \
    return __rosehip::unit_clamp(__hfma##two(a, b, c));                                                      \
  }                                                                                                          \
  __ROSEHIP_HD Type __hneg##two(Type a) { return AS(__ROSEHIP_BITS(a) ^ signs); }                            \
  __ROSEHIP_HD Type __habs##two(Type a) { return AS(__ROSEHIP_BITS(a) & ~signs); }
__ROSEHIP_DEFINE(__ROSEHIP_ONE, __ROSEHIP_AS_ONE, , 0x8000u)
__ROSEHIP_DEFINE(__ROSEHIP_TWO, __ROSEHIP_AS_TWO, 2, 0x80008000u)
#undef __ROSEHIP_DEFINE
#undef __ROSEHIP_DEFINE_FOR

// A float has more than twice the digits, so rounding its quotient again is harmless.
__ROSEHIP_HD __ROSEHIP_ONE __hdiv(__ROSEHIP_ONE a, __ROSEHIP_ONE b) {
  return __ROSEHIP_ONE(__ROSEHIP_FLOAT(a) / __ROSEHIP_FLOAT(b));
}
__ROSEHIP_HD __ROSEHIP_TWO __h2div(__ROSEHIP_TWO a, __ROSEHIP_TWO b) {
  return {__hdiv(a.x, b.x), __hdiv(a.y, b.y)};
}

#define __ROSEHIP_DEFINE(name, highest)                                                                      \
  __ROSEHIP_HD __ROSEHIP_ONE __h##name(__ROSEHIP_ONE a, __ROSEHIP_ONE b) {                                   \
    __rosehip::u16 bits = __ROSEHIP_BITS(a);                                                                 \
    if (__ROSEHIP_CODEC::try_##name(bits, __ROSEHIP_BITS(b))) return __ROSEHIP_AS_ONE(bits);                 \
    return __rosehip::supersedes<highest>(__ROSEHIP_FLOAT(b), __ROSEHIP_FLOAT(a)) ? b : a;                   \
  }                                                                                                          \
  __ROSEHIP_HD __ROSEHIP_ONE __h##name##_nan(__ROSEHIP_ONE a, __ROSEHIP_ONE b) {                             \
    return __hisnan(a) ? a : __hisnan(b) ? b : __h##name(a, b);                                              \
  }                                                                                                          \
  __ROSEHIP_YIELDING __ROSEHIP_HD __ROSEHIP_TWO __h##name##2(__ROSEHIP_TWO a, __ROSEHIP_TWO b) {             \
    __rosehip::u32 bits = __ROSEHIP_BITS(a);                                                                 \
    if (__ROSEHIP_CODEC::try_##name(bits, __ROSEHIP_BITS(b))) return __ROSEHIP_AS_TWO(bits);                 \
    return {__h##name(a.x, b.x), __h##name(a.y, b.y)};                                                       \
  }                                                                                                          \
  __ROSEHIP_YIELDING __ROSEHIP_HD __ROSEHIP_TWO __h##name##2_nan(__ROSEHIP_TWO a, __ROSEHIP_TWO b) {         \
    return {__h##name##_nan(a.x, b.x), __h##name##_nan(a.y, b.y)};                                           \
  }
__ROSEHIP_DEFINE(min, false)
__ROSEHIP_DEFINE(max, true)
#undef __ROSEHIP_DEFINE

__ROSEHIP_YIELDING __ROSEHIP_HD __ROSEHIP_ONE __hfma_relu(__ROSEHIP_ONE a, __ROSEHIP_ONE b, __ROSEHIP_ONE c) {
  return __hmax_nan(__hfma(a, b, c), __ROSEHIP_AS_ONE(0));
}
__ROSEHIP_YIELDING __ROSEHIP_HD __ROSEHIP_TWO __hfma2_relu(__ROSEHIP_TWO a, __ROSEHIP_TWO b,
                                                           __ROSEHIP_TWO c) {
  return __hmax2_nan(__hfma2(a, b, c), __ROSEHIP_AS_TWO(0u));
}

// a * b + c, as complex numbers.
__ROSEHIP_YIELDING __ROSEHIP_HD __ROSEHIP_TWO __hcmadd(__ROSEHIP_TWO a, __ROSEHIP_TWO b, __ROSEHIP_TWO c) {
  return __hfma2({__hneg(a.y), a.y}, {b.y, b.x}, __hfma2({a.x, a.x}, b, c));
}

#if __ROSEHIP_OPERATORS
namespace __rosehip {
namespace narrow_operators {
#define __ROSEHIP_ARITHMETIC(Type, op, function)                                                             \
  __ROSEHIP_HD Type operator op(const Type& a, const Type& b) { return function(a, b); }                     \
  __ROSEHIP_HD Type& operator op## = (Type & a, const Type& b) { return a = function(a, b); }
#define __ROSEHIP_RELATION(Type, op, test)                                                                   \
  __ROSEHIP_HD bool operator op(const Type& a, const Type& b) { return test(a, b); }
#define __ROSEHIP_STEP(Type, op, function, one)                                                              \
  __ROSEHIP_HD Type& operator op(Type& a) { return a = function(a, one); }                                   \
  __ROSEHIP_HD Type operator op(Type& a, int) {                                                              \
    const Type before = a;                                                                                   \
    a = function(a, one);                                                                                    \
    return before;                                                                                           \
  }
#define __ROSEHIP_DEFINE(Type, both, two, one)                                                               \
  __ROSEHIP_ARITHMETIC(Type, +, __hadd##two)                                                                 \
  __ROSEHIP_ARITHMETIC(Type, -, __hsub##two)                                                                 \
  __ROSEHIP_ARITHMETIC(Type, *, __hmul##two)                                                                 \
  __ROSEHIP_ARITHMETIC(Type, /, __h##two##div)                                                               \
  __ROSEHIP_STEP(Type, ++, __hadd##two, one)                                                                 \
  __ROSEHIP_STEP(Type, --, __hsub##two, one)                                                                 \
  __ROSEHIP_RELATION(Type, ==, __h##both##eq##two)                                                           \
  __ROSEHIP_RELATION(Type, <, __h##both##lt##two)                                                            \
  __ROSEHIP_RELATION(Type, <=, __h##both##le##two)                                                           \
  __ROSEHIP_RELATION(Type, >, __h##both##gt##two)                                                            \
  __ROSEHIP_RELATION(Type, >=, __h##both##ge##two)                                                           \
  __ROSEHIP_HD Type operator+(const Type& a) { return a; }                                                   \
  __ROSEHIP_HD Type operator-(const Type& a) { return __hneg##two(a); }
__ROSEHIP_DEFINE(__ROSEHIP_ONE, , , __ROSEHIP_ONE(1.f))
__ROSEHIP_DEFINE(__ROSEHIP_TWO, b, 2, __ROSEHIP_NAME(__float2, 2_rn)(1.f))
#undef __ROSEHIP_DEFINE
__ROSEHIP_RELATION(__ROSEHIP_ONE, !=, __hneu)
// CUDA asks whether both halves differ, HIP whether either does.
__ROSEHIP_HD bool operator!=(const __ROSEHIP_TWO& a, const __ROSEHIP_TWO& b) {
  return __ROSEHIP_IS_CUDA ? __hbneu2(a, b) : !__hbeq2(a, b);
}
} // namespace narrow_operators
} // namespace __rosehip
#endif

// Maths and atomics.

#ifdef __ROSEHIP_KERNELS__
#define __ROSEHIP_DEFINE(name, function)                                                                     \
  __ROSEHIP_YIELDING __ROSEHIP_D __ROSEHIP_ONE h##name(__ROSEHIP_ONE a) {                                    \
    return __ROSEHIP_ONE(function(__ROSEHIP_FLOAT(a)));                                                      \
  }                                                                                                          \
  __ROSEHIP_YIELDING __ROSEHIP_D __ROSEHIP_TWO h2##name(__ROSEHIP_TWO a) {                                   \
    return {h##name(a.x), h##name(a.y)};                                                                     \
  }
__ROSEHIP_DEFINE(ceil, ceilf)
__ROSEHIP_DEFINE(cos, cosf)
__ROSEHIP_DEFINE(exp, expf)
__ROSEHIP_DEFINE(exp10, exp10f)
__ROSEHIP_DEFINE(exp2, exp2f)
__ROSEHIP_DEFINE(floor, floorf)
__ROSEHIP_DEFINE(log, logf)
__ROSEHIP_DEFINE(log10, log10f)
__ROSEHIP_DEFINE(log2, log2f)
__ROSEHIP_DEFINE(rcp, __frcp_rn)
__ROSEHIP_DEFINE(rint, rintf)
__ROSEHIP_DEFINE(rsqrt, rsqrtf)
__ROSEHIP_DEFINE(sin, sinf)
__ROSEHIP_DEFINE(sqrt, sqrtf)
__ROSEHIP_DEFINE(tanh, tanhf)
__ROSEHIP_DEFINE(tanh_approx, tanhf)
__ROSEHIP_DEFINE(trunc, truncf)
#undef __ROSEHIP_DEFINE

#define __ROSEHIP_DEFINE(Type, add)                                                                          \
  __ROSEHIP_YIELDING __ROSEHIP_D Type atomicAdd(Type* address, Type value) {                                 \
    return __rosehip::atomic_update<__HIP_MEMORY_SCOPE_AGENT>(address,                                       \
                                                              [=](Type old) { return add(old, value); });    \
  }                                                                                                          \
  __ROSEHIP_YIELDING __ROSEHIP_D Type unsafeAtomicAdd(Type* address, Type value) {                           \
    return atomicAdd(address, value);                                                                        \
  }
__ROSEHIP_DEFINE(__ROSEHIP_ONE, __hadd)
__ROSEHIP_DEFINE(__ROSEHIP_TWO, __hadd2)
#undef __ROSEHIP_DEFINE
#endif

#undef __ROSEHIP_CODEC
#undef __ROSEHIP_TYPE
#undef __ROSEHIP_NAME
#undef __ROSEHIP_EXPLICIT
#undef __ROSEHIP_OPERATORS
#undef __ROSEHIP_ONE_EXTRAS
#undef __ROSEHIP_TWO_EXTRAS
#undef __ROSEHIP_HALVES
