// Texture fetches, sampled in software by the rules of CUDA's programming guide.
#pragma once

#include <hip/detail/image.h>
#include <hip/detail/math.h>

namespace __rosehip {

// A texel being computed: floats, or integers, which are never filtered.
template <class T> struct Sample {
  static constexpr int count = Texel<T>::channels;
  static constexpr bool real = Texel<T>::kind == hipChannelFormatKindFloat;
  static_assert(count > 0, "textures hold integers of up to 32 bits, half or float");
  using Number = choose<real, float, int>;

  Number at[count];

  __ROSEHIP_D T result() const {
    struct {
      typename Texel<T>::Element at[count];
    } elements;
    for (int i = 0; i < count; ++i) elements.at[i] = static_cast<typename Texel<T>::Element>(at[i]);
    return bit_cast<T>(elements);
  }

  __ROSEHIP_D void add(const Sample& other, float weight) {
    for (int i = 0; i < count; ++i) at[i] += Number(weight) * other.at[i];
  }
};

// A channel narrower than a word, as an integer and as a float.
__ROSEHIP_D void read_channel(const Image& image, const char* texel, int channel, int& value) {
  const bool with_sign = image.kind == hipChannelFormatKindSigned;
  if (image.channel_size == 1) {
    value = with_sign ? static_cast<signed char>(texel[channel]) : u8(texel[channel]);
  } else {
    const u16 bits = reinterpret_cast<const u16*>(texel)[channel];
    value = with_sign ? short(bits) : bits;
  }
}

__ROSEHIP_LONG void read_channel(const Image& image, const char* texel, int channel, float& value) {
  int integer;
  read_channel(image, texel, channel, integer);
  value = image.kind == hipChannelFormatKindFloat ? __rosehip_f16_to_f32(u16(integer)) : float(integer);
  if (!image.normalized_values) return;
  const u32 bits = 8 * image.channel_size - (image.kind == hipChannelFormatKindSigned);
  value = fmax(value / float((1 << bits) - 1), -1.f);
  if (image.srgb && channel < 3)
    value = value <= 0.04045f ? value / 12.92f : pow((value + 0.055f) / 1.055f, 2.4f);
}

// Channels that the image lacks are zero.
template <class T> __ROSEHIP_D Sample<T> read_texel(const Image& image, const char* row, int x) {
  using Number = typename Sample<T>::Number;
  const char* texel = row + usize(x) * image.channel_size * image.channels;
  Sample<T> sample = {};
#pragma unroll
  for (int i = 0; i < Sample<T>::count; ++i) {
    if (i > 0 && u32(i) >= image.channels) break;
    if (image.channel_size == 4) {
      sample.at[i] = reinterpret_cast<const Number*>(texel)[i];
    } else {
      Number value;
      read_channel(image, texel, i, value);
      sample.at[i] = value;
    }
  }
  return sample;
}

// The texels are already a `Sample<T>` each.
template <class T> __ROSEHIP_D bool is_plain(const Image& image) {
  return image.channel_size == 4 && image.channels == Sample<T>::count;
}

// Brings an index inside, or gives -1 for the border. Here and below, what is the same for all threads is
// tested first, since a CPU's vector code runs both sides of every branch within one that threads may differ
// on.
__ROSEHIP_D int address_index(int index, int size, hipTextureAddressMode mode) {
  if (mode == hipAddressModeClamp) return clamp(index, 0, size - 1);
  const bool inside = u32(index) < u32(size);
  if (mode == hipAddressModeBorder) return inside ? index : -1;
  if (inside) return index;
  const int period = mode == hipAddressModeWrap ? size : 2 * size, rest = index % period;
  const int place = rest < 0 ? rest + period : rest;
  return place < size ? place : period - 1 - place;
}

// A place in an image of `Axes` filtered axes.
template <int Axes> struct Place {
  float at[Axes];
  int layer;
};

// The texels around a place: the lowest one, and how far the place is towards the next on each axis.
template <int Axes> class Footprint {
public:
  __ROSEHIP_D Footprint(const Image& source, u32 index, const Place<Axes>& place, bool linear)
      : image(source), level(source.level(index)), layer(clamp(place.layer, 0, level.size[2] - 1)) {
#pragma unroll
    for (int axis = 0; axis < Axes; ++axis) {
#pragma clang fp contract(off)
      float x = image.normalized_coordinates ? place.at[axis] * float(level.size[axis]) : place.at[axis];
      // A GPU keeps eight bits of the fraction, and takes NaN as zero.
      x = is_nan(x) ? 0 : clamp(x, -1e9f, 1e9f);
      if (linear) x = round((x - 0.5f) * 256) / 256;
      first[axis] = address_index(int(floor(x)), level.size[axis], image.address[axis]);
      next[axis] = linear ? address_index(int(floor(x)) + 1, level.size[axis], image.address[axis]) : 0;
      fraction[axis] = x - floor(x);
    }
  }

  // Bit `axis` of `corner` chooses the next texel on that axis.
  template <class T, bool plain = false> __ROSEHIP_D Sample<T> texel(int corner) const {
    int index[3] = {0, 0, layer}, signs = 0;
#pragma unroll
    for (int axis = 0; axis < Axes; ++axis) {
      const int place = corner >> axis & 1 ? next[axis] : first[axis];
      signs |= place, index[axis] = place < 0 ? 0 : place;
    }
    const char* row = level.row(index[1], index[2]);
    Sample<T> sample =
        plain ? reinterpret_cast<const Sample<T>*>(row)[index[0]] : read_texel<T>(image, row, index[0]);
#pragma unroll
    for (int i = 0; i < Sample<T>::count; ++i) {
      const auto border = typename Sample<T>::Number(image.border[i]);
      sample.at[i] = signs < 0 ? border : sample.at[i];
    }
    return sample;
  }

  // A texel of no weight does not count, even if it is infinite.
  template <class T, bool plain> __ROSEHIP_D Sample<T> blend() const {
    Sample<T> sum = {};
#pragma unroll plain ? 1 << Axes : 1
    for (int corner = 0; corner < 1 << Axes; ++corner) {
      const Sample<T> sample = texel<T, plain>(corner);
      if (const float share = weight(corner)) sum.add(sample, share);
    }
    return sum;
  }

  __ROSEHIP_D float weight(int corner) const {
    float product = 1;
#pragma unroll
    for (int axis = 0; axis < Axes; ++axis)
      product *= corner >> axis & 1 ? fraction[axis] : 1 - fraction[axis];
    return product;
  }

private:
  const Image& image;
  const ImageLevel& level;
  int layer, first[Axes], next[Axes];
  float fraction[Axes];
};

template <class T, int Axes>
__ROSEHIP_D Sample<T> sample_level(const Image& image, u32 level, const Place<Axes>& place) {
  const bool linear = Sample<T>::real && image.linear;
  const Footprint<Axes> footprint(image, level, place, linear);
  if (!linear) return footprint.template texel<T>(0);
  return is_plain<T>(image) ? footprint.template blend<T, true>() : footprint.template blend<T, false>();
}

template <class T, int Axes> __ROSEHIP_D T sample(const Image& image, const Place<Axes>& place) {
  return sample_level<T>(image, 0, place).result();
}

template <class T, int Axes>
__ROSEHIP_LONG T sample(const Image& image, const Place<Axes>& place, float detail) {
  detail = fmin(fmax(detail + image.level_bias, image.lowest_level), image.highest_level);
  detail = Sample<T>::real && image.linear_between_levels ? round(detail * 256) / 256 : ceil(detail - 0.5f);
  Sample<T> sum = {};
#pragma nounroll
  for (float level = floor(detail); level <= ceil(detail); ++level)
    sum.add(sample_level<T>(image, u32(level), place), 1 - fabs(detail - level));
  return sum.result();
}

// The level of detail for the faster of two steps across the image.
template <int Axes, class Step> __ROSEHIP_D float detail_of(const Image& image, Step across, Step down) {
  float lengths[2] = {};
  for (int axis = 0; axis < Axes; ++axis) {
    const float scale = image.normalized_coordinates ? float(image.level().size[axis]) : 1;
    const float a = reinterpret_cast<const float*>(&across)[axis] * scale,
                b = reinterpret_cast<const float*>(&down)[axis] * scale;
    lengths[0] += a * a, lengths[1] += b * b;
  }
  return log2(fmax(lengths[0], lengths[1])) / 2;
}

// Where a direction meets a cube. The faces are +x, -x, +y, -y, +z and -z.
class Cube {
public:
  __ROSEHIP_D Cube(float x, float y, float z)
      : face(fabs(x) > fabs(y) && fabs(x) > fabs(z) ? x < 0
             : fabs(y) > fabs(z)                    ? 2 + (y < 0)
                                                    : 4 + (z < 0)),
        point(turned(x, y, z)) {}

  __ROSEHIP_D Place<2> place(const Image& image, int layer) const {
    const float half = image.normalized_coordinates ? 0.5f : 0.5f * float(image.level().size[0]);
    return {{(point.x / point.z + 1) * half, (point.y / point.z + 1) * half},
            6 * clamp(layer, 0, image.level().size[2] / 6 - 1) + face};
  }

  // A step of the direction as a step on the face.
  __ROSEHIP_D float2 step(float4 change) const {
    const float3 d = turned(change.x, change.y, change.z);
    return make_float2((d.x - point.x * d.z / point.z) / (2 * point.z),
                       (d.y - point.y * d.z / point.z) / (2 * point.z));
  }

private:
  int face;
  float3 point;

  // Right, down and outwards, as the face sees them.
  __ROSEHIP_D float3 turned(float x, float y, float z) const {
    const float sign = face % 2 ? -1 : 1;
    return face < 2   ? make_float3(-sign * z, -y, sign * x)
           : face < 4 ? make_float3(x, sign * z, sign * y)
                      : make_float3(sign * x, -y, sign * z);
  }
};

template <class T> __ROSEHIP_D T fetch(const Image& image, int x) {
  return (u32(x) < u32(image.level().size[0]) ? read_texel<T>(image, image.level().data, x) : Sample<T>())
      .result();
}

// One channel of each texel that linear filtering would use, from the lower left, anticlockwise.
template <class T> __ROSEHIP_LONG T gather(const Image& image, float x, float y, int channel) {
  const Footprint<2> footprint(image, 0, {{x, y}, 0}, true);
  Sample<T> corners;
#pragma nounroll
  for (int i = 0; i < Sample<T>::count; ++i)
    corners.at[i] = footprint.texel<T>(0x0132 >> 4 * i & 3).at[channel & 3];
  return corners.result();
}

// The types that a texture reference gives.
template <class Element> struct Widened;
#define __ROSEHIP_DEFINE(Element, name)                                                                      \
  template <> struct Widened<Element> {                                                                      \
    using type = name##4;                                                                                    \
  };
__ROSEHIP_DEFINE(signed char, char)
__ROSEHIP_DEFINE(unsigned char, uchar)
__ROSEHIP_DEFINE(short, short)
__ROSEHIP_DEFINE(unsigned short, ushort)
__ROSEHIP_DEFINE(int, int)
__ROSEHIP_DEFINE(unsigned, uint)
__ROSEHIP_DEFINE(float, float)
#undef __ROSEHIP_DEFINE

template <class T, int Count = Texel<T>::channels>
using as_floats =
    choose<!__is_class(T), float, choose<Count == 1, float1, choose<Count == 2, float2, float4>>>;
template <class T, __ROSEHIP_API(TextureReadMode) Mode>
using fetched = choose<Mode == __ROSEHIP_API(ReadModeElementType), T, as_floats<T>>;
template <class T, __ROSEHIP_API(TextureReadMode) Mode>
using gathered = typename Widened<typename Texel<fetched<T, Mode>>::Element>::type;

// In device code a texture reference, and any copy of it, starts with the address of its variable.
__ROSEHIP_D __ROSEHIP_API(TextureObject_t) bound_to(const void* reference) {
  const textureReference* variable;
  __builtin_memcpy(&variable, reference, sizeof variable);
  return variable->textureObject;
}

} // namespace __rosehip

// Each fetch takes an object and returns its result or stores it, or takes a reference.
#define __ROSEHIP_FETCH(name, Shape, result_of, value, ...)                                                  \
  template <class T> __ROSEHIP_D T name(__ROSEHIP_API(TextureObject_t) object, __VA_ARGS__) {                \
    const __rosehip::Image& image = __rosehip::image_of(object);                                             \
    return value;                                                                                            \
  }                                                                                                          \
  template <class T> __ROSEHIP_D void name(T* result, __ROSEHIP_API(TextureObject_t) object, __VA_ARGS__) {  \
    const __rosehip::Image& image = __rosehip::image_of(object);                                             \
    *result = value;                                                                                         \
  }                                                                                                          \
  template <class Stored, __ROSEHIP_API(TextureReadMode) Mode, class T = __rosehip::result_of<Stored, Mode>> \
  __ROSEHIP_D T name(const texture<Stored, hipTextureType##Shape, Mode>& reference, __VA_ARGS__) {           \
    const __rosehip::Image& image = __rosehip::image_of(__rosehip::bound_to(&reference));                    \
    return value;                                                                                            \
  }
#define __ROSEHIP_SHAPE(Shape, Step, place, detail, ...)                                                     \
  __ROSEHIP_FETCH(tex##Shape, Shape, fetched, __rosehip::sample<T>(image, place), __VA_ARGS__)               \
  __ROSEHIP_FETCH(tex##Shape##Lod, Shape, fetched, __rosehip::sample<T>(image, place, level), __VA_ARGS__,   \
                  float level)                                                                               \
  __ROSEHIP_FETCH(tex##Shape##Grad, Shape, fetched, __rosehip::sample<T>(image, place, detail), __VA_ARGS__, \
                  Step across, Step down)
#define __ROSEHIP_FLAT(Shape, Axes, Step, place, ...)                                                        \
  __ROSEHIP_SHAPE(Shape, Step, (__rosehip::Place<Axes>{__ROSEHIP_LIST place}),                               \
                  __rosehip::detail_of<Axes>(image, across, down), __VA_ARGS__)
#define __ROSEHIP_CUBE(Shape, layer, ...)                                                                    \
  __ROSEHIP_SHAPE(Shape, float4, __rosehip::Cube(x, y, z).place(image, layer),                               \
                  __rosehip::detail_of<2>(image, __rosehip::Cube(x, y, z).step(across),                      \
                                          __rosehip::Cube(x, y, z).step(down)),                              \
                  __VA_ARGS__)
#define __ROSEHIP_LIST(...) __VA_ARGS__

__ROSEHIP_FLAT(1D, 1, float, ({x}, 0), float x)
__ROSEHIP_FLAT(2D, 2, float2, ({x, y}, 0), float x, float y)
__ROSEHIP_FLAT(3D, 3, float4, ({x, y, z}, 0), float x, float y, float z)
__ROSEHIP_FLAT(1DLayered, 1, float, ({x}, layer), float x, int layer)
__ROSEHIP_FLAT(2DLayered, 2, float2, ({x, y}, layer), float x, float y, int layer)
__ROSEHIP_CUBE(Cubemap, 0, float x, float y, float z)
__ROSEHIP_CUBE(CubemapLayered, layer, float x, float y, float z, int layer)
__ROSEHIP_FETCH(tex1Dfetch, 1D, fetched, __rosehip::fetch<T>(image, x), int x)
__ROSEHIP_FETCH(tex2Dgather, 2D, gathered, __rosehip::gather<T>(image, x, y, channel), float x, float y,
                int channel = 0)
