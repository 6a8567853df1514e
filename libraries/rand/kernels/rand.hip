// The kernels that fill arrays with random numbers, in cuRAND's order. src/generator.rs launches them.
#include <hip/detail/random.h>

#include <type_traits>

#include "grid.h"

using namespace __rosehip;

enum Distribution : int { BITS, UNIFORM, NORMAL, LOG_NORMAL, POISSON };

struct Request {
  void* output;
  u64 count;
  // The engines' states, or Sobol's direction vectors.
  void* states;
  // How many subsequences or dimensions there are.
  u64 streams;
  u64 seed, offset;
  // How far the generator has come since `offset`. Both count turns, or points.
  u64 position;
  // The numbers of the next turn that were given already.
  u64 taken;
  // The mean and the deviation, in the type of the output. Poisson's mean is a `double`.
  u64 parameters[2];
  Distribution distribution;

  template <class Real> __device__ Real parameter(int index) const {
    return bit_cast<Real>(word<sizeof(Real)>(parameters[index]));
  }

  template <class T> __device__ void put(u64 index, T value) const { static_cast<T*>(output)[index] = value; }

  template <class Real> __device__ void put_normal(u64 index, Real normal) const {
    const Real value = parameter<Real>(0) + parameter<Real>(1) * normal;
    put(index, distribution == LOG_NORMAL ? exponential(value) : value);
  }
};

// Starts `count` states. The subsequences take turns, so `offset` says both whose turn is first and how far
// each has come.
template <class Engine> __device__ void start(const Request& it) {
  FOR_THREADS(i, i64(it.count)) {
    const u64 turn = it.offset % it.streams + it.position + i;
    Engine engine;
    engine.start(it.seed, turn % it.streams,
                 (it.offset / it.streams + turn / it.streams) * (std::is_same_v<Engine, Philox> ? 4 : 1));
    static_cast<Engine*>(it.states)[it.position + i] = engine;
  }
}

// `count` is that of the turns, each of which gives one number or two normal ones. `Real` is `unsigned` for
// Poisson's.
template <class Engine, class Real> __device__ void from_states(const Request& it) {
  FOR_THREADS(first, i64(lesser(it.count, it.streams))) {
    Engine& kept = static_cast<Engine*>(it.states)[(it.position + first) % it.streams];
    Engine engine = kept;
    for (u64 turn = first; turn < it.count; turn += it.streams) {
      if constexpr (std::is_integral_v<Real>) {
        it.put(turn, poisson(engine, it.parameter<double>(0)));
      } else if (it.distribution == BITS) {
        it.put(turn, engine.next());
      } else if (it.distribution == UNIFORM) {
        it.put(turn, engine.uniform(Real()));
      } else {
        const auto pair = engine.normals(Real());
        it.put_normal<Real>(2 * turn, pair.x);
        it.put_normal<Real>(2 * turn + 1, pair.y);
      }
    }
    kept = engine;
  }
}

// A turn of Philox gives four numbers, and `count` is that of the numbers. A turn that is not used up is
// taken again.
template <class Real> __device__ void in_fours(const Request& it) {
  const u64 turns = (it.taken + it.count + 3) / 4;
  FOR_THREADS(first, i64(lesser(turns, it.streams))) {
    Philox& kept = static_cast<Philox*>(it.states)[(it.position + first) % it.streams];
    Philox engine = kept;
    for (u64 turn = first; turn < turns; turn += it.streams) {
      // An index before the first wraps around, and is past the last.
      u64 index = 4 * turn - it.taken;
      const auto put_both = [&](auto pair, auto put) {
        if (index < it.count) put(index, pair.x);
        if (index + 1 < it.count) put(index + 1, pair.y);
      };
      const auto as_it_is = [&](u64 at, auto value) { it.put(at, value); };
      for (int half = 0; half < 2; half++, index += 2) {
        if (it.distribution >= NORMAL)
          put_both(engine.normals(Real()), [&](u64 at, Real value) { it.put_normal(at, value); });
        else if constexpr (sizeof(Real) == 8)
          put_both(two<double2>([&] { return fine_uniform(engine); }), as_it_is);
        else if (it.distribution == UNIFORM)
          put_both(two<float2>([&] { return engine.uniform(0.f); }), as_it_is);
        else
          put_both(two<uint2>([&] { return engine.next(); }), as_it_is);
      }
      if (index <= it.count) kept = engine;
    }
  }
}

// All the points' first coordinates come first, then their second, and so on.
template <class Word, class Real> __device__ void from_directions(const Request& it) {
  using Engine = Sobol<Word>;
  const u64 points = it.count / it.streams;
  FOR_THREADS(i, i64(it.count)) {
    const Word* directions = static_cast<const Word*>(it.states) + i / points * Engine::BITS;
    const Word bits = Engine::point(directions, Word(it.offset + it.position + i % points));
    if (it.distribution == BITS)
      it.put(i, bits);
    else if (it.distribution == UNIFORM)
      it.put(i, Engine::to_uniform(bits, Real()));
    else
      it.put_normal(i, Engine::to_normal(bits, Real()));
  }
}

static_assert(sizeof(Xorwow) <= 64 && sizeof(Mrg32k3a) <= 64 && sizeof(Philox) <= 64,
              "the host allocates this much for each");

DEFINE(xorwow_start, Request, start<Xorwow>)
DEFINE(xorwow_float, Request, from_states<Xorwow, float>)
DEFINE(xorwow_double, Request, from_states<Xorwow, double>)
DEFINE(xorwow_poisson, Request, from_states<Xorwow, unsigned>)
DEFINE(mrg_start, Request, start<Mrg32k3a>)
DEFINE(mrg_float, Request, from_states<Mrg32k3a, float>)
DEFINE(mrg_double, Request, from_states<Mrg32k3a, double>)
DEFINE(mrg_poisson, Request, from_states<Mrg32k3a, unsigned>)
DEFINE(philox_start, Request, start<Philox>)
DEFINE(philox_float, Request, in_fours<float>)
DEFINE(philox_double, Request, in_fours<double>)
DEFINE(philox_poisson, Request, from_states<Philox, unsigned>)
DEFINE(sobol32_float, Request, from_directions<u32, float>)
DEFINE(sobol32_double, Request, from_directions<u32, double>)
DEFINE(sobol64_float, Request, from_directions<u64, float>)
DEFINE(sobol64_double, Request, from_directions<u64, double>)
