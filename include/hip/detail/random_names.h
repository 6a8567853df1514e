// The generators under the names of cuRAND or hipRAND, which `__ROSEHIP_RAND` makes. It is included once for
// each.

#include <hip/detail/random.h>

extern "C++" {

#define __ROSEHIP_DEFINE(name, Engine)                                                                       \
  struct __ROSEHIP_RAND(name) : __rosehip::Engine {};                                                        \
  typedef __ROSEHIP_RAND(name) __ROSEHIP_RAND(name##_t);
__ROSEHIP_DEFINE(StateXORWOW, Xorwow)
__ROSEHIP_DEFINE(StateMRG32k3a, Mrg32k3a)
__ROSEHIP_DEFINE(StatePhilox4_32_10, Philox)
__ROSEHIP_DEFINE(StateSobol32, Sobol<unsigned>)
__ROSEHIP_DEFINE(StateSobol64, Sobol<unsigned long long>)
#undef __ROSEHIP_DEFINE

typedef __ROSEHIP_RAND(StateXORWOW) __ROSEHIP_RAND(State), __ROSEHIP_RAND(State_t);

template <class State>
__ROSEHIP_HD void __ROSEHIP_RAND(_init)(unsigned long long seed, unsigned long long subsequence,
                                        unsigned long long offset, State* state) {
  state->start(seed, subsequence, offset);
}

template <class Word, class State>
__ROSEHIP_HD void __ROSEHIP_RAND(_init)(const Word* directions, unsigned long long offset, State* state) {
  state->start(directions, offset);
}

template <class State> __ROSEHIP_HD auto __ROSEHIP_RAND()(State* state) -> decltype(state->next()) {
  return state->next();
}

template <class State> __ROSEHIP_HD unsigned __ROSEHIP_RAND(_poisson)(State* state, double lambda) {
  return __rosehip::poisson(*state, lambda);
}

#define __ROSEHIP_DEFINE(Result, name, ...)                                                                  \
  template <class State> __ROSEHIP_HD Result __ROSEHIP_RAND(name)(State * state) { return __VA_ARGS__; }
__ROSEHIP_DEFINE(uint4, 4, __rosehip::four<uint4>([&] { return state->next(); }))
__ROSEHIP_DEFINE(float, _uniform, state->uniform(0.f))
__ROSEHIP_DEFINE(float4, _uniform4, __rosehip::four<float4>([&] { return state->uniform(0.f); }))
__ROSEHIP_DEFINE(double, _uniform_double, state->uniform(0.))
__ROSEHIP_DEFINE(double2, _uniform2_double,
                 __rosehip::two<double2>([&] { return __rosehip::fine_uniform(*state); }))
__ROSEHIP_DEFINE(double4, _uniform4_double,
                 __rosehip::four<double4>([&] { return __rosehip::fine_uniform(*state); }))
#undef __ROSEHIP_DEFINE

// Each normal distribution, and the log-normal one that is made from it.
#define __ROSEHIP_DEFINE(Result, Real, name, ...)                                                            \
  template <class State> __ROSEHIP_HD Result __ROSEHIP_RAND(_##name)(State * state) {                        \
    [[maybe_unused]] const auto use = __rosehip::FOR_NORMAL;                                                 \
    return __VA_ARGS__;                                                                                      \
  }                                                                                                          \
  template <class State>                                                                                     \
  __ROSEHIP_HD Result __ROSEHIP_RAND(_log_##name)(State * state, Real mean, Real deviation) {                \
    [[maybe_unused]] const auto use = __rosehip::FOR_LOG_NORMAL;                                             \
    return __rosehip::log_normal(__VA_ARGS__, mean, deviation);                                              \
  }
__ROSEHIP_DEFINE(float, float, normal, __rosehip::normal(*state, 0.f, use))
__ROSEHIP_DEFINE(float2, float, normal2, state->normals(0.f))
__ROSEHIP_DEFINE(float4, float, normal4, __rosehip::four_normals<float4>(*state, 0.f))
__ROSEHIP_DEFINE(double, double, normal_double, __rosehip::normal(*state, 0., use))
__ROSEHIP_DEFINE(double2, double, normal2_double, state->normals(0.))
__ROSEHIP_DEFINE(double4, double, normal4_double, __rosehip::four_normals<double4>(*state, 0.))
#undef __ROSEHIP_DEFINE
}
