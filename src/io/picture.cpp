#include "io/picture.h"

#include <png.h>
#include <turbojpeg.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/error.h"

namespace onnxsmith {
namespace {

/// Rows of red, green, blue and one byte that is ignored.
struct Pixels {
  static constexpr int64_t stride = 4;

  Pixels(int64_t rows, int64_t columns) : height(rows), width(columns) {
    constexpr int64_t most = 200'000'000;
    if (rows < 1 || columns < 1 || rows > most / columns)
      refuse("it has {}x{} pixels, and the limit is {}", columns, rows, human_count(most));
    bytes.resize(rows * columns * stride);
  }

  int64_t height;
  int64_t width;
  std::vector<unsigned char> bytes;
};

Pixels decode_png(const std::string& encoded) {
  png_image image{.version = PNG_IMAGE_VERSION};
  const std::unique_ptr<png_image, decltype(&png_image_free)> reading(&image, png_image_free);
  if (png_image_begin_read_from_memory(&image, encoded.data(), encoded.size()) == 0)
    refuse("the PNG is damaged: {}", std::string(image.message));
  Pixels pixels(image.height, image.width);
  image.format = PNG_FORMAT_RGBA;
  image.flags |= PNG_IMAGE_FLAG_16BIT_sRGB;
  if (png_image_finish_read(&image, nullptr, pixels.bytes.data(), 0, nullptr) == 0)
    refuse("the PNG is damaged: {}", std::string(image.message));
  return pixels;
}

Pixels decode_jpeg(const std::string& encoded) {
  const std::unique_ptr<void, decltype(&tj3Destroy)> decoder(tj3Init(TJINIT_DECOMPRESS), tj3Destroy);
  const auto* bytes = reinterpret_cast<const unsigned char*>(encoded.data());
  const auto check = [&](int status) {
    if (status != 0) refuse("the JPEG cannot be read: {}", tj3GetErrorStr(decoder.get()));
  };
  check(tj3DecompressHeader(decoder.get(), bytes, encoded.size()));
  if (tj3Get(decoder.get(), TJPARAM_COLORSPACE) >= TJCS_CMYK) refuse("the JPEG is in CMYK; save it in RGB");
  Pixels pixels(tj3Get(decoder.get(), TJPARAM_JPEGHEIGHT), tj3Get(decoder.get(), TJPARAM_JPEGWIDTH));
  check(tj3Decompress8(decoder.get(), bytes, encoded.size(), pixels.bytes.data(), 0, TJPF_RGBX));
  return pixels;
}

Pixels decode(const Path& file) {
  const std::string encoded = File::open(file)->read_all();
  if (encoded.starts_with("\x89PNG")) return decode_png(encoded);
  if (encoded.starts_with("\xFF\xD8")) return decode_jpeg(encoded);
  refuse("it is neither a PNG nor a JPEG");
}

/// The pixels along one axis that make up a new one.
struct Taps {
  int64_t first = 0;
  std::vector<double> weights;
};

/// Bilinear, and wider when shrinking, so that every pixel counts.
std::vector<Taps> taps_for(int64_t from, int64_t to) {
  const double scale = static_cast<double>(from) / static_cast<double>(to);
  const double reach = std::max(scale, 1.0);
  std::vector<Taps> all(to);
  for (int64_t i = 0; i < to; ++i) {
    const double centre = (static_cast<double>(i) + 0.5) * scale - 0.5;
    all[i].first = std::max<int64_t>(0, std::llround(std::ceil(centre - reach)));
    double sum = 0;
    for (int64_t at = all[i].first; at < from && static_cast<double>(at) <= centre + reach; ++at)
      sum += all[i].weights.emplace_back(1 - std::abs(static_cast<double>(at) - centre) / reach);
    for (double& weight : all[i].weights) weight /= sum;
  }
  return all;
}

std::array<double, 3> colour_at(const Pixels& pixels, const Taps& rows, const Taps& columns) {
  std::array<double, 3> colour{};
  for (int64_t y = 0; y < std::ssize(rows.weights); ++y) {
    for (int64_t x = 0; x < std::ssize(columns.weights); ++x) {
      const int64_t place = ((rows.first + y) * pixels.width + columns.first + x) * Pixels::stride;
      for (size_t i = 0; i < colour.size(); ++i)
        colour.at(i) += rows.weights[y] * columns.weights[x] * pixels.bytes[place + i];
    }
  }
  return colour;
}

Tensor fitted(const Pixels& pixels, const Normalization& given, ElementType type, Ints dims) {
  const auto is_colours = [](int64_t size) { return size == 1 || size == 3; };
  if ((dims.size() != 3 && dims.size() != 4) || (!is_float(type) && type != ElementType::Uint8))
    refuse("a picture is for an input of floats or bytes with 3 or 4 axes");
  const size_t first = dims.size() - 3;
  const bool is_planar = is_colours(dims[first]) || !is_colours(dims.back());
  int64_t& channels = dims[is_planar ? first : first + 2];
  int64_t& height = dims[is_planar ? first + 1 : first];
  int64_t& width = dims[is_planar ? first + 2 : first + 1];
  channels = channels < 0 ? 3 : channels;
  height = height < 0 ? pixels.height : height;
  width = width < 0 ? pixels.width : width;
  dims[0] = std::abs(dims[0]);
  if (!is_colours(channels)) refuse("the input has {} channels, and a picture has 1 or 3", channels);
  const auto for_channel = [&](const std::vector<double>& numbers, int64_t channel, double fallback) {
    if (numbers.size() > 1 && std::ssize(numbers) != channels)
      refuse("--mean and --std need one number, or one for each of {} channels", channels);
    return numbers.empty() ? fallback : numbers[numbers.size() == 1 ? 0 : channel];
  };
  constexpr int64_t most_elements = int64_t{1} << 28U;
  if (element_count(dims).value_or(INT64_MAX) > most_elements)
    refuse("an input of {} is too large for a picture", dims_text(dims));
  const bool is_scaled = is_float(type) && given.mean.empty();
  const auto rows = taps_for(pixels.height, height);
  const auto columns = taps_for(pixels.width, width);
  const int64_t area = height * width;
  std::vector<double> values(element_count(dims).value());
  for (int64_t i = 0; i < area && !values.empty(); ++i) {
    const auto colour = colour_at(pixels, rows[i / width], columns[i % width]);
    for (int64_t channel = 0; channel < channels; ++channel) {
      const double level =
          channels == 3 ? colour.at(channel) : 0.299 * colour[0] + 0.587 * colour[1] + 0.114 * colour[2];
      const double value =
          (level - for_channel(given.mean, channel, 0)) / for_channel(given.deviation, channel, is_scaled ? 255 : 1);
      values[is_planar ? channel * area + i : i * channels + channel] =
          is_float(type) ? value : std::clamp(std::round(value), 0.0, 255.0);
    }
  }
  for (size_t i = area * channels; i < values.size(); ++i) values[i] = values[i - area * channels];
  return Tensor::from_doubles(type, dims, values);
}

}  // namespace

Tensor Picture::for_input(ElementType type, Ints dims) const {
  return about_file(file, [&] { return fitted(decode(file), normalization, type, std::move(dims)); });
}

bool names_picture(const Path& path) {
  const std::string ending = in_lower_case(path.extension());
  return ending == ".png" || ending == ".jpg" || ending == ".jpeg";
}

}  // namespace onnxsmith
