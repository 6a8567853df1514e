// Writes random kernels, each with the results that a model of a GPU gives: random_kernels FILE
// SEED[-LAST]... The model runs all the threads of a block in step, under a mask.
#include <array>
#include <bitset>
#include <fstream>
#include <functional>
#include <random>
#include <string>
#include <vector>

using std::string;
using std::to_string;
using Mask = std::bitset<128>;
constexpr unsigned BLOCKS = 2, VARIABLES = 4, MOST_DEPTH = 4;

struct Thread {
  unsigned id, block;
  std::array<unsigned, VARIABLES> v;
  std::array<unsigned, 8> own;
  std::array<unsigned, MOST_DEPTH> counters;
};

struct Block {
  std::vector<Thread> threads;
  std::vector<unsigned> shared;
  Mask broken, continued;

  void each(const Mask& active, const std::function<void(Thread&)>& step) {
    for (Thread& thread : threads)
      if (active[thread.id]) step(thread);
  }
};

struct Expression {
  string text;
  std::function<unsigned(const Thread&)> value;

  Mask holds(Block& block, const Mask& active) const {
    Mask mask;
    block.each(active, [&](Thread& thread) { mask[thread.id] = value(thread) != 0; });
    return mask;
  }
};

// `run` takes the threads that leave early out of the mask.
struct Statement {
  string text;
  std::function<void(Block&, Mask&)> run;
};

struct Place {
  unsigned depth = 0;
  // Every thread that has not returned gets here, so there may be barriers.
  bool uniform = true;
  bool may_break = false;
  // The source's expression for the lanes that get here.
  string lanes = "0xffffffffu";
  std::vector<unsigned> counters, uniform_counters;
};

class Generator {
  std::mt19937 random;

  unsigned below(size_t bound) { return random() % bound; }

  Expression leaf(const Place& place, bool uniform) {
    const auto& counters = uniform ? place.uniform_counters : place.counters;
    const unsigned choice = below(uniform ? 3 : 8), number = random() >> below(32), index = below(VARIABLES);
    if (choice == 0 && !counters.empty()) {
      const unsigned depth = counters[below(counters.size())];
      return {"i" + to_string(depth), [=](auto& thread) { return thread.counters[depth]; }};
    }
    if (choice <= 1) return {to_string(number) + "u", [=](auto&) { return number; }};
    if (choice == 2) return {"blockIdx.x", [](auto& thread) { return thread.block; }};
    if (choice == 3) return {"t", [](auto& thread) { return thread.id; }};
    return {"v" + to_string(index), [=](auto& thread) { return thread.v[index]; }};
  }

  Expression expression(const Place& place, bool uniform = false, unsigned depth = 2) {
    if (depth == 0) return leaf(place, uniform);
    const Expression a = expression(place, uniform, depth - 1), b = expression(place, uniform, below(depth));
    const auto join = [&](string before, string between, string after, auto op) -> Expression {
      return {before + a.text + between + b.text + after,
              [=](auto& t) { return op(a.value(t), b.value(t)); }};
    };
    switch (below(uniform ? 6 : 7)) {
    case 0: return join("(", " + ", ")", std::plus());
    case 1: return join("(", " * (", " | 1))", [](unsigned x, unsigned y) { return x * (y | 1); });
    case 2: return join("(", " ^ ", ")", std::bit_xor());
    case 3: return join("(", " - ", ")", std::minus());
    case 4: return join("(", " >> (", " & 7))", [](unsigned x, unsigned y) { return x >> (y & 7); });
    case 5: return join("(", " / (", " % 5 + 1))", [](unsigned x, unsigned y) { return x / (y % 5 + 1); });
    default:
      return {"own[" + a.text + " % 8]", [=](auto& thread) { return thread.own[a.value(thread) % 8]; }};
    }
  }

  Expression remainder(const Place& place, unsigned divisor, bool uniform = false) {
    const Expression e = expression(place, uniform);
    return {"(" + e.text + " % " + to_string(divisor) + ")", [=](auto& t) { return e.value(t) % divisor; }};
  }

  Statement assignment(const Place& place) {
    const Expression value = expression(place), index = remainder(place, 8);
    const unsigned target = below(VARIABLES + 1);
    const bool to_array = target == VARIABLES;
    return {(to_array ? "own[" + index.text + "]" : "v" + to_string(target)) + " += " + value.text + ";\n",
            [=](Block& block, Mask& active) {
              block.each(active, [&](Thread& t) {
                (to_array ? t.own[index.value(t)] : t.v[target]) += value.value(t);
              });
            }};
  }

  string ballot(const Place& place, const string& predicate) const {
    return "unsigned(" + (masked ? "__ballot_sync(" + place.lanes + ", " : "__ballot(") + predicate +
           " != 0))";
  }

  // A lane that does not take part has no defined value, so the kernel reads it as 0.
  Statement shuffle(const Place& place) {
    const Expression value = expression(place), lane = remainder(place, 32);
    const unsigned target = below(VARIABLES), width = 4 << below(4);
    const string call = (masked ? "__shfl_sync(" + place.lanes + ", " : "__shfl(") + value.text + ", from, " +
                        to_string(width) + ")";
    return {"{ const unsigned from = " + lane.text + " % " + to_string(width) + ", got = " + call +
                ", live = " + ballot(place, "1") + "; v" + to_string(target) +
                " += got * (live >> (t % 32 / " + to_string(width) + " * " + to_string(width) +
                " + from) & 1); }\n",
            [=](Block& block, Mask& active) {
              const std::vector<Thread> before = block.threads;
              block.each(active, [&](Thread& t) {
                const unsigned source = t.id / width * width + lane.value(t) % width;
                t.v[target] += active[source] ? value.value(before[source]) : 0;
              });
            }};
  }

  Statement vote(const Place& place, bool whole_block) {
    const Expression predicate = remainder(place, 3);
    const unsigned target = below(VARIABLES);
    const string call =
        whole_block ? "__syncthreads_count(" + predicate.text + ")" : ballot(place, predicate.text);
    return {"v" + to_string(target) + " += " + call + ";\n", [=](Block& block, Mask& active) {
              const Mask votes = predicate.holds(block, active);
              block.each(active, [&](Thread& t) {
                t.v[target] +=
                    whole_block ? votes.count() : (votes >> t.id / 32 * 32 & Mask(0xffffffff)).to_ulong();
              });
            }};
  }

  Statement exchange(const Place& place) {
    const Expression value = expression(place), source = remainder(place, size());
    const unsigned target = below(VARIABLES);
    return {"shared[t] = " + value.text + "; __syncthreads(); v" + to_string(target) + " += shared[" +
                source.text + "]; __syncthreads();\n",
            [=](Block& block, Mask& active) {
              block.each(active, [&](Thread& t) { block.shared[t.id] = value.value(t); });
              block.each(active, [&](Thread& t) { t.v[target] += block.shared[source.value(t)]; });
            }};
  }

  Statement leave(const Place& place) {
    const unsigned how = place.may_break ? below(3) : 0;
    const Expression stays = remainder(place, how == 0 ? 11 : 3);
    const char* const ways[] = {"return finish();\n", "break;\n", "continue;\n"};
    return {"if (" + stays.text + " == 0) " + ways[how], [=](Block& block, Mask& active) {
              const Mask leaving = active & ~stays.holds(block, active);
              if (how != 0) (how == 1 ? block.broken : block.continued) |= leaving;
              active &= ~leaving;
            }};
  }

  Statement branch(Place place) {
    const bool uniform = below(3) == 0;
    const Expression condition = remainder(place, 2 + below(2), uniform);
    const string name = to_string(place.depth++), outer = place.lanes;
    const string head = "{ const unsigned c" + name + " = " + condition.text +
                        (masked ? ", m" + name + " = " + ballot(place, "c" + name) : "");
    place.uniform &= uniform;
    place.lanes = "m" + name;
    const Statement yes = sequence(place, 1 + below(3));
    place.lanes = "(" + outer + " & ~m" + name + ")";
    const Statement no = sequence(place, below(3));
    return {head + "; if (c" + name + ") {\n" + yes.text + "} else {\n" + no.text + "} }\n",
            [=](Block& block, Mask& active) {
              Mask taken = condition.holds(block, active), others = active & ~taken;
              yes.run(block, taken), no.run(block, others);
              active = taken | others;
            }};
  }

  Statement loop(Place place) {
    const bool uniform = below(2) == 0;
    const Expression count = remainder(place, 4, uniform);
    const unsigned depth = place.depth++;
    const string name = to_string(depth), test = "(i" + name + " < n" + name + ")";
    const string head = "for (unsigned i" + name + " = 0, n" + name + " = " + count.text +
                        (masked ? ", m" + name + " = " + place.lanes : "");
    place.lanes = "m" + name;
    const string narrow = masked ? place.lanes + " = " + ballot(place, test) + ", " : "";
    place.uniform &= uniform;
    place.may_break = !place.uniform && !masked;
    place.counters.push_back(depth);
    if (place.uniform) place.uniform_counters.push_back(depth);
    const Statement body = sequence(place, 1 + below(3));
    return {head + "; " + narrow + test + "; i" + name + "++) {\n" + body.text + "}\n",
            [=](Block& block, Mask& active) {
              std::array<unsigned, 128> counts;
              block.each(active, [&](Thread& t) { counts[t.id] = count.value(t); });
              const Mask outer[] = {block.broken, block.continued};
              block.broken.reset();
              for (unsigned i = 0; active.any(); i++) {
                block.each(active,
                           [&](Thread& t) { t.counters[depth] = i, block.broken[t.id] = i >= counts[t.id]; });
                active &= ~block.broken;
                block.continued.reset();
                body.run(block, active);
                active |= block.continued;
              }
              active = block.broken;
              block.broken = outer[0], block.continued = outer[1];
            }};
  }

  Statement statement(const Place& place) {
    const unsigned choice = below(14);
    if (choice < 2 && place.depth < MOST_DEPTH) return branch(place);
    if (choice < 4 && place.depth < MOST_DEPTH) return loop(place);
    if (choice == 4 && leaves) return leave(place);
    if (choice == 5 && place.uniform) return vote(place, true);
    if (choice >= 6 && choice < 8 && place.uniform) return exchange(place);
    if (choice == 8 && warps) return vote(place, false);
    if (choice == 9 && warps) return shuffle(place);
    return assignment(place);
  }

  Statement sequence(const Place& place, unsigned count) {
    std::vector<Statement> parts;
    string text;
    while (parts.size() < count) parts.push_back(statement(place)), text += parts.back().text;
    return {text, [=](Block& block, Mask& active) {
              for (const Statement& part : parts) part.run(block, active);
            }};
  }

  const bool warps = below(4) != 0, masked = warps && below(2) == 0, leaves = below(3) != 0;
  const std::array<unsigned, 3> shape = std::vector<std::array<unsigned, 3>>{
      {64, 1, 1}, {45, 1, 1}, {8, 12, 1}, {5, 7, 2}, {128, 1, 1}}[below(5)];

  unsigned size() const { return shape[0] * shape[1] * shape[2]; }

public:
  explicit Generator(unsigned seed) : random(seed) {}

  void write(std::ostream& out, const string& name) {
    const Statement body = sequence({}, 7);
    out << "__global__ void " << name << "(unsigned* out) {\nBEGIN_KERNEL\n" << body.text << "finish();\n}\n";
    out << "const bool added_" << name << " = add({\"" << name << "\", " << name << ", " << BLOCKS
        << ", dim3(" << shape[0] << ", " << shape[1] << ", " << shape[2] << "), {";
    for (unsigned number = 0; number < BLOCKS; number++) {
      Block block;
      Mask active;
      for (unsigned t = 0; t < size(); t++) {
        block.threads.push_back(
            {t, number, {t, t * t + 1, 2654435761u * t, 7}, {1, 2, 3, 4, 5, 6, 7, t}, {}});
        block.shared.push_back(t);
        active[t] = true;
      }
      body.run(block, active);
      for (const Thread& t : block.threads)
        out << t.v[0] + 3 * t.v[1] + 5 * t.v[2] + 7 * t.v[3] + t.own[t.id % 8] << "u,";
    }
    out << "}});\n";
  }
};

int main(int argc, char** argv) {
  if (argc < 3) return 2;
  std::ofstream out(argv[1]);
  for (const string seeds : std::vector<const char*>(argv + 2, argv + argc))
    for (unsigned seed = std::stoul(seeds); seed <= std::stoul(seeds.substr(seeds.find('-') + 1)); seed++)
      Generator(seed).write(out, "seed" + to_string(seed));
  return !out.flush();
}
