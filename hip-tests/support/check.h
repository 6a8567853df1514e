/* Checks for the test programs, in C and C++ host code. A failed check says where and exits with status 1. */
#pragma once

#include <stdio.h>
#include <stdlib.h>

/* Ends the test without exit handlers, so that it may be used inside one and from any thread. */
#define CHECK_FAIL(...)                                                                                      \
  do {                                                                                                       \
    fprintf(stderr, "%s:%d: ", __FILE__, __LINE__);                                                          \
    fprintf(stderr, __VA_ARGS__);                                                                            \
    fputc('\n', stderr);                                                                                     \
    fflush(NULL);                                                                                            \
    _Exit(1);                                                                                                \
  } while (0)

#define CHECK(...)                                                                                           \
  do {                                                                                                       \
    if (!(__VA_ARGS__)) CHECK_FAIL("%s is false", #__VA_ARGS__);                                             \
  } while (0)

/* The HIP or CUDA call returns `code`. */
#define CHECK_ERROR(call, code)                                                                              \
  do {                                                                                                       \
    int check_status = (int)(call);                                                                          \
    if (check_status != (int)(code))                                                                         \
      CHECK_FAIL("%s returned %d, not %s (%d)", #call, check_status, #code, (int)(code));                    \
  } while (0)

/* The HIP or CUDA call succeeds. */
#define CHECK_HIP(...)                                                                                       \
  do {                                                                                                       \
    int check_status = (int)(__VA_ARGS__);                                                                   \
    if (check_status != 0) CHECK_FAIL("%s returned %d", #__VA_ARGS__, check_status);                         \
  } while (0)

#ifdef __cplusplus
#include <type_traits>

namespace check {

struct Text {
  char chars[128];
};

template <class T> Text show(const T& value) {
  Text text = {"(not printable)"};
  const size_t size = sizeof text.chars;
  if constexpr (std::is_floating_point_v<T>)
    snprintf(text.chars, size, "%.17g", (double)value);
  else if constexpr (std::is_unsigned_v<T>)
    snprintf(text.chars, size, "%llu", (unsigned long long)value);
  else if constexpr (std::is_integral_v<T> || std::is_enum_v<T>)
    snprintf(text.chars, size, "%lld", (long long)value);
  else if constexpr (std::is_pointer_v<T>)
    snprintf(text.chars, size, "%p", (const void*)value);
  return text;
}

template <class A, class B> void equal(const A& a, const B& b, const char* what, const char* file, int line) {
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wsign-compare"
  if (a == b) return;
#pragma GCC diagnostic pop
  fprintf(stderr, "%s:%d: %s is false: %s against %s\n", file, line, what, show(a).chars, show(b).chars);
  fflush(nullptr);
  _Exit(1);
}

} // namespace check

#define CHECK_EQ(a, ...) check::equal((a), (__VA_ARGS__), #a " == " #__VA_ARGS__, __FILE__, __LINE__)
#else
/* In C, for integers and pointers. */
#define CHECK_EQ(a, b)                                                                                       \
  do {                                                                                                       \
    long long check_a = (long long)(a), check_b = (long long)(b);                                            \
    if (check_a != check_b) CHECK_FAIL("%s == %s is false: %lld against %lld", #a, #b, check_a, check_b);    \
  } while (0)
#endif
