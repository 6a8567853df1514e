// The rows of a triangle, in an order in which each finds done the rows that it needs. src/levels.rs lays out
// the same struct, and describes its fields.
#pragma once

#include "grid.h"

struct Levels {
  const i64 *order, *starts;
  i64 first, end, shares, columns, columns_per_block;

  // Calls `action(row, column)` for each task.
  template <class Action> INLINE void for_each(Action action) const {
    FOR_BLOCKS(block, (columns + columns_per_block - 1) / columns_per_block * shares) {
      i64 group = block;
      const i64 share = split(group, shares);
      for (i64 level = first; level < end; level++) {
        const i64 tasks = (starts[level + 1] - starts[level]) * columns_per_block;
        for (i64 task = share * THREADS + threadIdx.x; task < tasks; task += shares * THREADS) {
          i64 nth = task;
          const i64 column = group * columns_per_block + split(nth, columns_per_block);
          if (column < columns) action(order[starts[level] + nth], column);
        }
        __syncthreads();
      }
    }
  }
};
