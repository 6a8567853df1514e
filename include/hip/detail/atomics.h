// The atomic functions. Each is relaxed, and exists for the device, the block (`_block`) and the system
// (`_system`).
#pragma once

#include <hip/detail/imports.h>
#include <hip/detail/real.h>

namespace __rosehip {

template <int Scope, class T> __ROSEHIP_D T atomic_load(const T* address) {
  return bit_cast<T>(
      __hip_atomic_load(reinterpret_cast<const word<sizeof(T)>*>(address), __ATOMIC_RELAXED, Scope));
}

template <int Scope, class T> __ROSEHIP_D T atomic_exchange(T* address, T value) {
  auto* bits = reinterpret_cast<word<sizeof(T)>*>(address);
  return bit_cast<T>(__hip_atomic_exchange(bits, bits_of(value), __ATOMIC_RELAXED, Scope));
}

// Compares bits, and returns what was there.
template <int Scope, class T>
__ROSEHIP_D enable_if<(sizeof(T) >= 4), T> atomic_cas(T* address, T expected, T desired) {
  auto seen = bits_of(expected);
  __hip_atomic_compare_exchange_strong(reinterpret_cast<word<sizeof(T)>*>(address), &seen, bits_of(desired),
                                       __ATOMIC_RELAXED, __ATOMIC_RELAXED, Scope);
  return bit_cast<T>(seen);
}

// Replaces the value with `change` of it, and returns the old one.
template <int Scope, class T, class Change>
__ROSEHIP_D enable_if<(sizeof(T) >= 4), T> atomic_update(T* address, Change change) {
  for (T old = atomic_load<Scope>(address);;) {
    const T next = change(old);
    if (bits_of(next) == bits_of(old)) return old;
    const T seen = atomic_cas<Scope>(address, old, next);
    if (bits_of(seen) == bits_of(old)) return old;
    old = seen;
  }
}

// Devices have no 16-bit atomics, so this updates the word around the value.
template <int Scope, class T, class Change>
__ROSEHIP_D enable_if<sizeof(T) == 2, T> atomic_update(T* address, Change change) {
  const u32 offset = reinterpret_cast<usize>(address) & 2, shift = 8 * offset;
  u32* around = reinterpret_cast<u32*>(reinterpret_cast<char*>(address) - offset);
  const u32 old = atomic_update<Scope>(around, [=](u32 both) {
    return (both & ~(0xffffu << shift)) | u32(bits_of(change(bit_cast<T>(u16(both >> shift))))) << shift;
  });
  return bit_cast<T>(u16(old >> shift));
}

template <int Scope, class T>
__ROSEHIP_D enable_if<sizeof(T) == 2, T> atomic_cas(T* address, T expected, T desired) {
  return atomic_update<Scope>(address,
                              [=](T old) { return bits_of(old) == bits_of(expected) ? desired : old; });
}

} // namespace __rosehip

#define __ROSEHIP_ATOMIC(name, suffix, Type, ...)                                                            \
  __ROSEHIP_YIELDING __ROSEHIP_D Type atomic##name##suffix(Type* address, Type value) { return __VA_ARGS__; }
#define __ROSEHIP_ATOMIC_FETCH(name, operation, suffix, Scope, Type)                                         \
  __ROSEHIP_ATOMIC(name, suffix, Type,                                                                       \
                   __hip_atomic_fetch_##operation(address, value, __ATOMIC_RELAXED, Scope))
#define __ROSEHIP_ATOMIC_CAS(suffix, Scope, Type)                                                            \
  __ROSEHIP_YIELDING __ROSEHIP_D Type atomicCAS##suffix(Type* address, Type expected, Type desired) {        \
    return __rosehip::atomic_cas<Scope>(address, expected, desired);                                         \
  }
#define __ROSEHIP_ATOMIC_ANY(suffix, Scope, Type)                                                            \
  __ROSEHIP_ATOMIC_FETCH(Add, add, suffix, Scope, Type)                                                      \
  __ROSEHIP_ATOMIC(Exch, suffix, Type, __rosehip::atomic_exchange<Scope>(address, value))                    \
  __ROSEHIP_ATOMIC_CAS(suffix, Scope, Type)
#define __ROSEHIP_ATOMIC_INTEGER(suffix, Scope, Type)                                                        \
  __ROSEHIP_ATOMIC_ANY(suffix, Scope, Type)                                                                  \
  __ROSEHIP_ATOMIC_FETCH(Sub, sub, suffix, Scope, Type)                                                      \
  __ROSEHIP_ATOMIC_FETCH(Min, min, suffix, Scope, Type)                                                      \
  __ROSEHIP_ATOMIC_FETCH(Max, max, suffix, Scope, Type)                                                      \
  __ROSEHIP_ATOMIC_FETCH(And, and, suffix, Scope, Type)                                                      \
  __ROSEHIP_ATOMIC_FETCH(Or, or, suffix, Scope, Type)                                                        \
  __ROSEHIP_ATOMIC_FETCH(Xor, xor, suffix, Scope, Type)
#define __ROSEHIP_ATOMIC_EXTREME(name, highest, suffix, Scope, Type)                                         \
  __ROSEHIP_ATOMIC(name, suffix, Type, __rosehip::atomic_update<Scope>(address, [=](Type old) {              \
                     return __rosehip::supersedes<highest>(value, old) ? value : old;                        \
                   }))
#define __ROSEHIP_ATOMIC_REAL(suffix, Scope, Type)                                                           \
  __ROSEHIP_ATOMIC_ANY(suffix, Scope, Type)                                                                  \
  __ROSEHIP_ATOMIC(Sub, suffix, Type, __hip_atomic_fetch_add(address, -value, __ATOMIC_RELAXED, Scope))      \
  __ROSEHIP_ATOMIC_EXTREME(Min, false, suffix, Scope, Type)                                                  \
  __ROSEHIP_ATOMIC_EXTREME(Max, true, suffix, Scope, Type)

#define __ROSEHIP_DEFINE(suffix, Scope)                                                                      \
  __ROSEHIP_ATOMIC_INTEGER(suffix, Scope, int)                                                               \
  __ROSEHIP_ATOMIC_INTEGER(suffix, Scope, unsigned)                                                          \
  __ROSEHIP_ATOMIC_INTEGER(suffix, Scope, long)                                                              \
  __ROSEHIP_ATOMIC_INTEGER(suffix, Scope, unsigned long)                                                     \
  __ROSEHIP_ATOMIC_INTEGER(suffix, Scope, long long)                                                         \
  __ROSEHIP_ATOMIC_INTEGER(suffix, Scope, unsigned long long)                                                \
  __ROSEHIP_ATOMIC_REAL(suffix, Scope, float)                                                                \
  __ROSEHIP_ATOMIC_REAL(suffix, Scope, double)                                                               \
  __ROSEHIP_ATOMIC_CAS(suffix, Scope, unsigned short)                                                        \
  __ROSEHIP_ATOMIC(Inc, suffix, unsigned, __rosehip_atomic_inc(address, value))                              \
  __ROSEHIP_ATOMIC(Dec, suffix, unsigned, __rosehip_atomic_dec(address, value))
__ROSEHIP_DEFINE(, __HIP_MEMORY_SCOPE_AGENT)
__ROSEHIP_DEFINE(_block, __HIP_MEMORY_SCOPE_WORKGROUP)
__ROSEHIP_DEFINE(_system, __HIP_MEMORY_SCOPE_SYSTEM)
#undef __ROSEHIP_DEFINE

// ROCm distinguishes instructions that fail on some memory. Here every atomic is safe.
#define __ROSEHIP_DEFINE(prefix, Type)                                                                       \
  __ROSEHIP_YIELDING __ROSEHIP_D Type prefix##AtomicAdd(Type* address, Type value) {                         \
    return atomicAdd(address, value);                                                                        \
  }                                                                                                          \
  __ROSEHIP_YIELDING __ROSEHIP_D Type prefix##AtomicMin(Type* address, Type value) {                         \
    return atomicMin(address, value);                                                                        \
  }                                                                                                          \
  __ROSEHIP_YIELDING __ROSEHIP_D Type prefix##AtomicMax(Type* address, Type value) {                         \
    return atomicMax(address, value);                                                                        \
  }
__ROSEHIP_DEFINE(safe, float)
__ROSEHIP_DEFINE(safe, double)
__ROSEHIP_DEFINE(unsafe, float)
__ROSEHIP_DEFINE(unsafe, double)
#undef __ROSEHIP_DEFINE

__ROSEHIP_YIELDING __ROSEHIP_D void atomicAddNoRet(float* address, float value) { atomicAdd(address, value); }
