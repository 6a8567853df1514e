// Timing for the benchmarks. Each prints one row a line: its name, a tab and a figure.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <fstream>
#include <string>
#include <vector>

constexpr size_t large_copy = size_t(256) << 20;

template <class Work> double microseconds(Work work) {
  auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count();
}

inline double median(std::vector<double> times) {
  std::sort(times.begin(), times.end());
  return times[times.size() / 2];
}

// The median time of one call, over batches that each end with `finish`. The first batch only warms up.
template <class Call, class Finish> double each(int calls, Call call, Finish finish, int batches = 7) {
  std::vector<double> times;
  for (int batch = 0; batch <= batches; batch++) {
    double time = microseconds([&] {
      for (int i = 0; i < calls; i++) call();
      finish();
    });
    if (batch > 0) times.push_back(time / calls);
  }
  return median(times);
}

template <class Call> double each(int calls, Call call) {
  return each(calls, call, [] {});
}

template <class Copy> double gigabytes_per_second(Copy copy) {
  return large_copy / each(1, copy, [] {}, 3) / 1e3;
}

inline double resident_mebibytes() {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != "VmRSS:") {
  }
  double kibibytes = 0;
  status >> kibibytes;
  return kibibytes / 1024;
}

inline void row(const std::string& name, double figure) { std::printf("%s\t%g\n", name.c_str(), figure); }
