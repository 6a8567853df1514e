// Recursion, virtual calls, function pointers and irreducible loops.
// OPT: -O0 -O3
#include "parts/outputs.h"

#define BOTH __host__ __device__

BOTH unsigned fibonacci(unsigned n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }

struct Pair {
  double real;
  bool odd;
};
BOTH Pair down(unsigned n, const int* above);
// Each level has its own array, which the next one reads.
BOTH Pair across(unsigned n, const int* above) {
  int own[4] = {above[n % 4], int(n), above[3], 1};
  if (n == 0) return {double(own[0]), false};
  const Pair below = down(n - 1, own);
  return {below.real * 2 + own[n % 3], !below.odd};
}
BOTH Pair down(unsigned n, const int* above) { return n % 5 == 4 ? across(n / 2, above) : across(n, above); }

BOTH unsigned long long recursion(unsigned thread) {
  const int top[4] = {1, 2, 3, 4};
  const Pair pair = down(thread % 11, top);
  return fibonacci(thread % 15) * 1000000ull + (unsigned long long)pair.real * 2 + pair.odd;
}

struct Shape {
  BOTH virtual ~Shape() {}
  BOTH virtual int area() const = 0;
  BOTH int twice() const { return 2 * area(); }
};
struct Named {
  int id = 3;
  BOTH virtual int name() const { return id; }
};
struct Square : Named, Shape {
  int side;
  BOTH explicit Square(int side) : side(side) {}
  BOTH int area() const override { return side * side + name(); }
};
struct Both : Shape {
  const Shape *left, *right;
  BOTH Both(const Shape* left, const Shape* right) : left(left), right(right) {}
  BOTH int area() const override { return left->area() + right->twice(); }
};
BOTH int negated(int x) { return -x; }
BOTH int squared(int x) { return x * x; }

BOTH unsigned long long indirect(unsigned thread) {
  const Square small(thread % 7), large(thread);
  const Both pair(&small, &large), nest(&pair, thread % 2 ? (const Shape*)&small : &pair);
  const Shape* const shapes[] = {&small, &large, &pair, &nest};
  int (Shape::* const members[])() const = {&Shape::area, &Shape::twice};
  int (*const functions[])(int) = {negated, squared, [](int x) { return x + 1; }};
  return functions[thread % 3]((shapes[thread % 4]->*members[thread / 4 % 2])() % 10000);
}

BOTH unsigned long long irreducible(unsigned thread) {
  unsigned long long value = thread;
  unsigned steps = thread % 9;
  if (thread % 3 == 0) goto middle;
start:
  value = value * 3 + 1;
middle:
  value ^= value << 7;
  if (steps-- > 0) goto start;
  return value;
}

int main() {
  CHECK_LIKE_HOST(recursion);
  CHECK_LIKE_HOST(indirect);
  CHECK_LIKE_HOST(irreducible);
}
