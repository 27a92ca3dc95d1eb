#include "tensor/block_codecs.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

namespace onnxsmith {
namespace {

using Block = const uint8_t*;
using Table = std::array<int8_t, 16>;

/// Twice the numbers of E2M1, which makes them integers.
constexpr Table fp4_levels{0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12};
constexpr Table nonlinear_levels{-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113};

float half_at(Block bytes) {
  _Float16 number{};
  std::memcpy(&number, bytes, sizeof number);
  return number;
}

/// Adds fields of `Bits` bits, moved up by `shift`, to `Count` levels. Each `Run` bytes hold that many neighbours in
/// their lowest bits, the next ones in the bits above, and so on.
template <int Bits, int Run, int Count>
void add_fields(Block __restrict bytes, int shift, int8_t* __restrict out) {
  constexpr int fields = 8 / Bits;
  for (int first = 0; first < Count; first += Run) {
    const int run = first / Run;
    for (int i = 0; i < Run; ++i) {
      const int field = bytes[run / fields * Run + i] >> (run % fields * Bits) & ((1 << Bits) - 1);
      out[first + i] = static_cast<int8_t>(out[first + i] + (field << shift));
    }
  }
}

template <int Bits, int Run, int Count>
void set_fields(Block bytes, int8_t lowest, int8_t* out) {
  std::fill_n(out, Count, lowest);
  add_fields<Bits, Run, Count>(bytes, 0, out);
}

template <int Count>
void look_up(Block bytes, const Table& table, int8_t* out) {
  set_fields<4, 16, Count>(bytes, 0, out);
  for (int i = 0; i < Count; ++i) out[i] = table[out[i]];
}

void five_bit_levels(Block high_bits, int8_t lowest, int8_t* out) {
  set_fields<4, 16, 32>(high_bits + 4, lowest, out);
  add_fields<1, 1, 32>(high_bits, 4, out);
}

void one_scale(Block block, float* scales, float* /*offsets*/) { *scales = half_at(block); }

void scale_and_offset(Block block, float* scales, float* offsets) {
  *scales = half_at(block);
  *offsets = half_at(block + 2);
}

void power_of_two(Block block, float* scales, float* /*offsets*/) {
  *scales = *block == UINT8_MAX ? NAN : std::ldexp(1.0F, *block - 128);
}

void q2_k_scales(Block block, float* scales, float* offsets) {
  const float unit = half_at(block + 80);
  const float offset_unit = -half_at(block + 82);
  for (int i = 0; i < 16; ++i) {
    scales[i] = unit * static_cast<float>(block[i] & 15);
    offsets[i] = offset_unit * static_cast<float>(block[i] >> 4);
  }
}

template <size_t Count>
void in_units(const std::array<int8_t, Count>& steps, float unit, float* scales) {
  std::ranges::transform(steps, scales, [&](int8_t step) { return unit * static_cast<float>(step); });
}

void q3_k_scales(Block block, float* scales, float* /*offsets*/) {
  std::array<int8_t, 16> steps{};
  set_fields<4, 8, 16>(block + 96, -32, steps.data());
  add_fields<2, 4, 16>(block + 104, 4, steps.data());
  in_units(steps, half_at(block + 108), scales);
}

/// Q4_K and Q5_K have six bits for each. Those of the last four groups are spread over the bits left by the first.
void six_bit_scales(Block block, float* scales, float* offsets) {
  const float unit = half_at(block);
  const float offset_unit = -half_at(block + 2);
  for (int i = 0; i < 4; ++i) {
    const int scale = block[4 + i];
    const int offset = block[8 + i];
    const int rest = block[12 + i];
    scales[i] = unit * static_cast<float>(scale & 63);
    offsets[i] = offset_unit * static_cast<float>(offset & 63);
    scales[4 + i] = unit * static_cast<float>((rest & 15) | scale >> 6 << 4);
    offsets[4 + i] = offset_unit * static_cast<float>(rest >> 4 | offset >> 6 << 4);
  }
}

void q6_k_scales(Block block, float* scales, float* /*offsets*/) {
  std::array<int8_t, 16> steps{};
  std::memcpy(steps.data(), block + 192, steps.size());
  in_units(steps, half_at(block + 208), scales);
}

void iq4_xs_scales(Block block, float* scales, float* /*offsets*/) {
  std::array<int8_t, 8> steps{};
  set_fields<4, 1, 8>(block + 4, -32, steps.data());
  add_fields<2, 1, 8>(block + 2, 4, steps.data());
  in_units(steps, half_at(block), scales);
}

void q3_k_levels(Block block, int8_t* out) {
  set_fields<2, 32, 256>(block + 32, -4, out);
  add_fields<1, 32, 256>(block, 2, out);
}

void q5_k_levels(Block block, int8_t* out) {
  set_fields<4, 32, 256>(block + 48, 0, out);
  add_fields<1, 32, 256>(block + 16, 4, out);
}

void q6_k_levels(Block block, int8_t* out) {
  set_fields<4, 64, 256>(block, -32, out);
  add_fields<2, 32, 256>(block + 128, 4, out);
}

void paired_fp4_levels(Block block, int8_t* out) {
  for (int i = 1; i <= 16; ++i) {
    *out++ = fp4_levels[block[i] & 15];
    *out++ = fp4_levels[block[i] >> 4];
  }
}

constexpr auto codecs = std::to_array<BlockCodec>({
    {"Q4_0", 32, 18, 32, 4, 4, [](Block b, int8_t* out) { set_fields<4, 16, 32>(b + 2, -8, out); }, one_scale},
    {"Q4_1", 32, 20, 32, 4, 0, [](Block b, int8_t* out) { set_fields<4, 16, 32>(b + 4, 0, out); }, scale_and_offset},
    {"Q5_0", 32, 22, 32, 5, 8, [](Block b, int8_t* out) { five_bit_levels(b + 2, -16, out); }, one_scale},
    {"Q5_1", 32, 24, 32, 5, 0, [](Block b, int8_t* out) { five_bit_levels(b + 4, 0, out); }, scale_and_offset},
    {"Q8_0", 32, 34, 32, 8, 8, [](Block b, int8_t* out) { std::memcpy(out, b + 2, 32); }, one_scale},
    {"Q2_K", 256, 84, 16, 2, 0, [](Block b, int8_t* out) { set_fields<2, 32, 256>(b + 16, 0, out); }, q2_k_scales},
    {"Q3_K", 256, 110, 16, 3, 4, q3_k_levels, q3_k_scales},
    {"Q4_K", 256, 144, 32, 4, 0, [](Block b, int8_t* out) { set_fields<4, 32, 256>(b + 16, 0, out); }, six_bit_scales},
    {"Q5_K", 256, 176, 32, 5, 0, q5_k_levels, six_bit_scales},
    {"Q6_K", 256, 210, 16, 6, 8, q6_k_levels, q6_k_scales},
    {"IQ4_NL", 32, 18, 32, 4, 8, [](Block b, int8_t* out) { look_up<32>(b + 2, nonlinear_levels, out); }, one_scale},
    {"IQ4_XS", 256, 136, 32, 4, 8, [](Block b, int8_t* out) { look_up<256>(b + 8, nonlinear_levels, out); },
     iq4_xs_scales},
    {"MXFP4", 32, 17, 32, 4, 8, [](Block b, int8_t* out) { look_up<32>(b + 1, fp4_levels, out); }, power_of_two},
});

}  // namespace

const BlockCodec* ggml_codec(std::string_view name) {
  const auto* found = std::ranges::find(codecs, name, &BlockCodec::name);
  return found == codecs.end() ? nullptr : found;
}

const BlockCodec& paired_mxfp4_codec() {
  static constexpr BlockCodec codec{"MXFP4", 32, 17, 32, 4, 8, paired_fp4_levels, power_of_two};
  return codec;
}

}  // namespace onnxsmith
