// Prefix sums, and one pass of a radix sort. src/sort.rs launches them.
#pragma once

#include "grid.h"

constexpr int CHUNK = 256, DIGITS = 64;

INLINE i64 chunks_of(i64 count) { return (count + CHUNK - 1) / CHUNK; }

#define FOR_CHUNK(i, chunk, count) for (i64 i = (chunk) * CHUNK; i < min(((chunk) + 1) * CHUNK, count); i++)

struct Scan {
  i64 *numbers, *sums, count;
};

INLINE void add_up(const Scan& it) {
  FOR_THREADS(chunk, chunks_of(it.count)) {
    i64 sum = 0;
    FOR_CHUNK(i, chunk, it.count) sum += it.numbers[i];
    it.sums[chunk] = sum;
  }
}

INLINE void scan(const Scan& it) {
  FOR_THREADS(chunk, chunks_of(it.count)) {
    i64 sum = it.sums ? it.sums[chunk] : 0;
    FOR_CHUNK(i, chunk, it.count) {
      const i64 number = it.numbers[i];
      it.numbers[i] = sum;
      sum += number;
    }
  }
}

struct Pass {
  i64 *keys, *places, *new_keys, *new_places, *counts, count, shift;

  // The last digit of a column leaves the bits of the row alone.
  INLINE i64& counter(i64 key, i64 chunk) const {
    const unsigned half = unsigned(key >> (shift & 32));
    return counts[(half >> (shift & 31)) % DIGITS * chunks_of(count) + chunk];
  }
};

INLINE void count_keys(const Pass& it) {
  FOR_THREADS(chunk, chunks_of(it.count)) {
    for (int digit = 0; digit < DIGITS; digit++) it.counts[digit * chunks_of(it.count) + chunk] = 0;
    FOR_CHUNK(i, chunk, it.count) it.counter(it.keys[i], chunk)++;
  }
}

INLINE void move_keys(const Pass& it) {
  FOR_THREADS(chunk, chunks_of(it.count)) {
    FOR_CHUNK(i, chunk, it.count) {
      const i64 key = it.keys[i], place = it.counter(key, chunk)++;
      it.new_keys[place] = key, it.new_places[place] = it.places ? it.places[i] : i;
    }
  }
}

DEFINE(add_up_chunks, Scan, add_up)
DEFINE(scan_chunks, Scan, scan)
DEFINE(count_digits, Pass, count_keys)
DEFINE(move_by_digit, Pass, move_keys)
