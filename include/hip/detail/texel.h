// hipCreateChannelDesc<T>(): the texel format that a scalar or vector type stands for.
#pragma once

#ifdef __cplusplus
extern "C++" {

namespace __rosehip {

// The element type and the number of channels of a texel type. Other types have no channels.
template <class T> struct Texel {
  using Element = T;
  static constexpr int channels = 0;
  static constexpr hipChannelFormatKind kind = hipChannelFormatKindNone;
};

#define __ROSEHIP_TEXEL_OF(Type, Scalar, count, numbers)                                                     \
  template <> struct Texel<Type> {                                                                           \
    using Element = Scalar;                                                                                  \
    static constexpr int channels = count;                                                                   \
    static constexpr hipChannelFormatKind kind = numbers;                                                    \
  };
#define __ROSEHIP_TEXEL(Type, Scalar, count)                                                                 \
  __ROSEHIP_TEXEL_OF(Type, Scalar, count,                                                                    \
                     Element(0.5) > 0           ? hipChannelFormatKindFloat                                  \
                     : IsSigned<Element>::value ? hipChannelFormatKindSigned                                 \
                                                : hipChannelFormatKindUnsigned)
#define __ROSEHIP_DEFINE(name, Scalar)                                                                       \
  __ROSEHIP_TEXEL(Scalar, Scalar, 1)                                                                         \
  __ROSEHIP_TEXEL(name##1, Scalar, 1)                                                                        \
  __ROSEHIP_TEXEL(name##2, Scalar, 2)                                                                        \
  __ROSEHIP_TEXEL(name##3, Scalar, 3)                                                                        \
  __ROSEHIP_TEXEL(name##4, Scalar, 4)
__ROSEHIP_TEXEL(char, signed char, 1)
__ROSEHIP_DEFINE(char, signed char)
__ROSEHIP_DEFINE(uchar, unsigned char)
__ROSEHIP_DEFINE(short, short)
__ROSEHIP_DEFINE(ushort, unsigned short)
__ROSEHIP_DEFINE(int, int)
__ROSEHIP_DEFINE(uint, unsigned)
__ROSEHIP_DEFINE(float, float)
#undef __ROSEHIP_DEFINE

inline hipChannelFormatDesc channel_format(int bits, int channels, hipChannelFormatKind kind) {
  return {channels > 0 ? bits : 0, channels > 1 ? bits : 0, channels > 2 ? bits : 0, channels > 3 ? bits : 0,
          kind};
}

} // namespace __rosehip

template <class T> inline hipChannelFormatDesc hipCreateChannelDesc() {
  using Texel = __rosehip::Texel<T>;
  return __rosehip::channel_format(8 * sizeof(typename Texel::Element), Texel::channels, Texel::kind);
}

inline hipChannelFormatDesc hipCreateChannelDescHalf() {
  return __rosehip::channel_format(16, 1, hipChannelFormatKindFloat);
}
inline hipChannelFormatDesc hipCreateChannelDescHalf1() { return hipCreateChannelDescHalf(); }
inline hipChannelFormatDesc hipCreateChannelDescHalf2() {
  return __rosehip::channel_format(16, 2, hipChannelFormatKindFloat);
}
inline hipChannelFormatDesc hipCreateChannelDescHalf4() {
  return __rosehip::channel_format(16, 4, hipChannelFormatKindFloat);
}
}
#endif
