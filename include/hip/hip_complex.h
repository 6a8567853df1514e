// Complex numbers as float2 and double2, for C and C++ on either side.
#pragma once

#include <hip/detail/hide_macros.h>

#include <hip/hip_runtime.h>

typedef float2 hipFloatComplex;
typedef double2 hipDoubleComplex;
typedef hipFloatComplex hipComplex;

#define __ROSEHIP_COMPLEX static __host__ __device__ __inline__ __attribute__((always_inline, unused))

#define __ROSEHIP_DEFINE(Complex, Real, f, smallest)                                                         \
  __ROSEHIP_COMPLEX Complex make_##Complex(Real real, Real imaginary) {                                      \
    return make_##Real##2(real, imaginary);                                                                  \
  }                                                                                                          \
  __ROSEHIP_COMPLEX Real hipCreal##f(Complex z) { return z.x; }                                              \
  __ROSEHIP_COMPLEX Real hipCimag##f(Complex z) { return z.y; }                                              \
  __ROSEHIP_COMPLEX Real hipCsqabs##f(Complex z) { return z.x * z.x + z.y * z.y; }                           \
  __ROSEHIP_COMPLEX Real hipCabs##f(Complex z) { return hypot##f(z.x, z.y); }                                \
  __ROSEHIP_COMPLEX Complex hipConj##f(Complex z) { return make_##Complex(z.x, -z.y); }                      \
  __ROSEHIP_COMPLEX Complex hipCadd##f(Complex a, Complex b) {                                               \
    return make_##Complex(a.x + b.x, a.y + b.y);                                                             \
  }                                                                                                          \
  __ROSEHIP_COMPLEX Complex hipCsub##f(Complex a, Complex b) {                                               \
    return make_##Complex(a.x - b.x, a.y - b.y);                                                             \
  }                                                                                                          \
  __ROSEHIP_COMPLEX Complex hipCmul##f(Complex a, Complex b) {                                               \
    return make_##Complex(a.x * b.x - a.y * b.y, a.y * b.x + a.x * b.y);                                     \
  }                                                                                                          \
  __ROSEHIP_COMPLEX Complex hipCfma##f(Complex a, Complex b, Complex c) {                                    \
    return make_##Complex(a.x * b.x + c.x - a.y * b.y, b.x * a.y + c.y + a.x * b.y);                         \
  }                                                                                                          \
  /* Scaling both operands keeps the divisor's square in range. */                                           \
  __ROSEHIP_COMPLEX Complex hipCdiv##f(Complex a, Complex b) {                                               \
    const Real size = fmax##f(fabs##f(b.x), fabs##f(b.y));                                                   \
    const Real scale = size > (Real)1e15 || size < (Real)1e-15 ? 1 / fmax##f(size, smallest) : 1;            \
    const Complex top = make_##Complex(a.x * scale, a.y * scale);                                            \
    const Complex bottom = make_##Complex(b.x * scale, -b.y * scale);                                        \
    const Complex product = hipCmul##f(top, bottom);                                                         \
    return make_##Complex(product.x / hipCsqabs##f(bottom), product.y / hipCsqabs##f(bottom));               \
  }
__ROSEHIP_DEFINE(hipFloatComplex, float, f, __FLT_MIN__)
__ROSEHIP_DEFINE(hipDoubleComplex, double, , __DBL_MIN__)
#undef __ROSEHIP_DEFINE

__ROSEHIP_COMPLEX hipComplex make_hipComplex(float real, float imaginary) {
  return make_float2(real, imaginary);
}
__ROSEHIP_COMPLEX hipFloatComplex hipComplexDoubleToFloat(hipDoubleComplex z) {
  return make_float2((float)z.x, (float)z.y);
}
__ROSEHIP_COMPLEX hipDoubleComplex hipComplexFloatToDouble(hipFloatComplex z) {
  return make_double2(z.x, z.y);
}

#include <hip/detail/restore_macros.h>
