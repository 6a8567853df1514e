// A value is read either from a by-value argument or from memory, through one pointer.
// OPT: -O0 -O3
#include "parts/outputs.h"

struct Pair {
  int first, second;
};

struct Choice {
  const Pair* pointer;
  Pair own[2];
};

__global__ void chooses(Choice one, Choice other, int* seen) {
  const int t = threadIdx.x;
  const Pair* pair = t % 2 ? &one.own[1] : &other.own[0];
  if (t % 3 == 0) pair = (t % 2 ? one : other).pointer + t / 32;
  seen[t] = pair->first * 100 + pair->second;
}

// The choice is made before the argument changes.
__global__ void changes(Choice one, int* seen) {
  const int t = threadIdx.x;
  const Pair* pair = t % 2 ? &one.own[1] : one.pointer;
  one.own[t / 32].second = t;
  seen[t] = pair->second;
}

int main() {
  const Pair pairs[] = {{1, 2}, {3, 4}, {5, 6}};
  Pair* stored;
  CHECK_HIP(hipMalloc(&stored, sizeof pairs));
  CHECK_HIP(hipMemcpy(stored, pairs, sizeof pairs, hipMemcpyDefault));
  const Choice one = {stored, {{11, 12}, {13, 14}}}, other = {stored + 1, {{21, 22}, {23, 24}}};
  Outputs<int> chosen(64), changed(64);
  chooses<<<1, 64>>>(one, other, chosen.data);
  chosen.expect("chosen",
                [](int t) { return t % 3 ? (t % 2 ? 1314 : 2122) : 102 + 202 * (t / 32 + 1 - t % 2); });
  changes<<<1, 64>>>(one, changed.data);
  changed.expect("changed", [](int t) { return t % 2 ? (t < 32 ? 14 : t) : 2; });
  CHECK_HIP(hipFree(stored));
}
