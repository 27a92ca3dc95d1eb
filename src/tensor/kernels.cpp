#include "tensor/kernels.h"

#include <algorithm>
#include <cstring>

// The scalar target has one lane, too few for the 4x4 tiles below; EMU128 stands in for it.
#define HWY_BROKEN_EMU128 0
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tensor/kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace onnxsmith::kernels::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

void transpose_tile(const uint32_t* in, size_t in_stride, uint32_t* out, size_t out_stride) {
  const hn::Full128<uint32_t> d;
  const auto a = hn::LoadU(d, in);
  const auto b = hn::LoadU(d, in + in_stride);
  const auto c = hn::LoadU(d, in + 2 * in_stride);
  const auto e = hn::LoadU(d, in + 3 * in_stride);
  const auto low_ac = hn::InterleaveLower(d, a, c);
  const auto low_be = hn::InterleaveLower(d, b, e);
  const auto high_ac = hn::InterleaveUpper(d, a, c);
  const auto high_be = hn::InterleaveUpper(d, b, e);
  hn::StoreU(hn::InterleaveLower(d, low_ac, low_be), d, out);
  hn::StoreU(hn::InterleaveUpper(d, low_ac, low_be), d, out + out_stride);
  hn::StoreU(hn::InterleaveLower(d, high_ac, high_be), d, out + 2 * out_stride);
  hn::StoreU(hn::InterleaveUpper(d, high_ac, high_be), d, out + 3 * out_stride);
}

/// Rows and columns are multiples of 4. Bands of 16 rows fill whole cache lines of the output.
void transpose_words(const uint32_t* in, size_t in_stride, uint32_t* out, size_t out_stride, size_t rows,
                     size_t columns) {
  for (size_t band = 0; band < rows; band += 16) {
    for (size_t c = 0; c < columns; c += 4) {
      for (size_t r = band; r < std::min(rows, band + 16); r += 4) {
        transpose_tile(in + r * in_stride + c, in_stride, out + c * out_stride + r, out_stride);
      }
    }
  }
}

/// Calls step(position, lanes) over `count` floats; only the last call has fewer lanes than a vector.
template <class Step>
HWY_INLINE void for_each_vector(size_t count, Step step) {
  const size_t lanes = hn::Lanes(hn::ScalableTag<float>());
  size_t i = 0;
  for (; i + lanes <= count; i += lanes) step(i, lanes);
  if (i < count) step(i, count - i);
}

void multiply_by_one(float* values, size_t count, float factor) {
  const hn::ScalableTag<float> d;
  for_each_vector(count, [&](size_t i, size_t n) HWY_ATTR {
    hn::StoreN(hn::Mul(hn::LoadN(d, values + i, n), hn::Set(d, factor)), d, values + i, n);
  });
}

void multiply_by_each(float* values, size_t count, const float* factors) {
  const hn::ScalableTag<float> d;
  for_each_vector(count, [&](size_t i, size_t n) HWY_ATTR {
    hn::StoreN(hn::Mul(hn::LoadN(d, values + i, n), hn::LoadN(d, factors + i, n)), d, values + i, n);
  });
}

void add_rows(float* values, size_t count, const float* factors, const float* rows, size_t terms, size_t stride) {
  const hn::ScalableTag<float> d;
  for_each_vector(count, [&](size_t i, size_t n) HWY_ATTR {
    auto sum = hn::Zero(d);
    for (size_t k = 0; k < terms; ++k)
      sum = hn::Add(sum, hn::Mul(hn::Set(d, factors[k]), hn::LoadN(d, rows + k * stride + i, n)));
    hn::StoreN(hn::Add(hn::LoadN(d, values + i, n), sum), d, values + i, n);
  });
}

// Without an instruction for it, Highway's float16 conversions lose infinities and NaNs.
constexpr bool has_float16_instructions = (HWY_ARCH_X86 != 0 && HWY_TARGET < HWY_SSE4) ||
                                          (HWY_ARCH_ARM_A64 != 0 && (HWY_TARGET & (HWY_ALL_NEON | HWY_ALL_SVE)) != 0);

void narrow_to_float16(const float* in, hwy::float16_t* out, size_t count) {
  if constexpr (!has_float16_instructions) {
    std::transform(in, in + count, reinterpret_cast<_Float16*>(out), [](float x) { return static_cast<_Float16>(x); });
    return;
  }
  const hn::ScalableTag<float> d;
  const hn::Rebind<hwy::float16_t, decltype(d)> half;
  for_each_vector(count, [&](size_t i, size_t n)
                             HWY_ATTR { hn::StoreN(hn::DemoteTo(half, hn::LoadN(d, in + i, n)), half, out + i, n); });
}

// In integers, because the native instruction flushes subnormals to zero on the processors that have it.
void narrow_to_bfloat16(const float* in, uint16_t* out, size_t count) {
  const hn::ScalableTag<float> d;
  const hn::RebindToUnsigned<decltype(d)> words;
  const hn::Rebind<uint16_t, decltype(d)> half;
  for_each_vector(count, [&](size_t i, size_t n) HWY_ATTR {
    const auto value = hn::LoadN(d, in + i, n);
    const auto bits = hn::BitCast(words, value);
    const auto odd = hn::And(hn::ShiftRight<16>(bits), hn::Set(words, 1));
    const auto rounded = hn::Add(bits, hn::Add(odd, hn::Set(words, 0x7fff)));
    const auto quiet = hn::Or(bits, hn::Set(words, 0x400000));
    const auto result = hn::IfThenElse(hn::RebindMask(words, hn::IsNaN(value)), quiet, rounded);
    hn::StoreN(hn::TruncateTo(half, hn::ShiftRight<16>(result)), half, out + i, n);
  });
}

float peak_of(const float* values, size_t count, uint64_t& not_finite) {
  const hn::ScalableTag<float> d;
  auto highest = hn::Zero(d);
  uint64_t skipped = 0;
  for_each_vector(count, [&](size_t i, size_t n) HWY_ATTR {
    const auto value = hn::LoadN(d, values + i, n);
    const auto is_finite = hn::IsFinite(value);
    highest = hn::Max(highest, hn::IfThenElseZero(is_finite, hn::Abs(value)));
    skipped += hn::Lanes(d) - hn::CountTrue(d, is_finite);
  });
  not_finite += skipped;
  return hn::ReduceMax(d, highest);
}

template <class V>
HWY_INLINE V peak_of_pair(V first, V second, float pair_weight) {
  const auto sum = hn::Mul(hn::Abs(hn::Add(first, second)), hn::Set(hn::DFromV<V>(), pair_weight));
  // An overflow of the sum times a weight of zero is NaN.
  return hn::Max(hn::Max(hn::Abs(first), hn::Abs(second)), hn::IfThenZeroElse(hn::IsNaN(sum), sum));
}

float peak_of_pairs(const float* values, size_t count, float pair_weight) {
  const hn::ScalableTag<float> d;
  auto highest = hn::Zero(d);
  for_each_vector(count, [&](size_t i, size_t n) HWY_ATTR {
    const auto value = hn::LoadN(d, values + i, n);
    highest = hn::Max(highest, peak_of_pair(value, hn::Reverse2(d, value), pair_weight));
  });
  return hn::ReduceMax(d, highest);
}

void raise_to_pairs(const float* first, const float* second, size_t count, float pair_weight, float* peaks) {
  const hn::ScalableTag<float> d;
  for_each_vector(count, [&](size_t i, size_t n) HWY_ATTR {
    const auto own = peak_of_pair(hn::LoadN(d, first + i, n), hn::LoadN(d, second + i, n), pair_weight);
    hn::StoreN(hn::Max(hn::LoadN(d, peaks + i, n), own), d, peaks + i, n);
  });
}

void round_to_bytes(const float* in, int8_t* out, size_t count) {
  const hn::ScalableTag<float> d;
  const hn::Rebind<int8_t, decltype(d)> bytes;
  size_t i = 0;
  for (; i + hn::Lanes(d) <= count; i += hn::Lanes(d))
    hn::StoreU(hn::DemoteTo(bytes, hn::NearestInt(hn::LoadU(d, in + i))), bytes, out + i);
  hn::StoreN(hn::DemoteTo(bytes, hn::NearestInt(hn::LoadN(d, in + i, count - i))), bytes, out + i, count - i);
}

void narrow_to(const float* in, std::byte* out, size_t count, ElementType half) {
  if (half == ElementType::Float16) return narrow_to_float16(in, reinterpret_cast<hwy::float16_t*>(out), count);
  narrow_to_bfloat16(in, reinterpret_cast<uint16_t*>(out), count);
}

template <class Half>
void promote(const Half* in, float* out, size_t count) {
  const hn::ScalableTag<float> d;
  const hn::Rebind<Half, decltype(d)> half;
  for_each_vector(count, [&](size_t i, size_t n)
                             HWY_ATTR { hn::StoreN(hn::PromoteTo(d, hn::LoadN(half, in + i, n)), d, out + i, n); });
}

void widen_from(const std::byte* in, float* out, size_t count, ElementType half) {
  if (half != ElementType::Float16) return promote(reinterpret_cast<const hwy::bfloat16_t*>(in), out, count);
  if constexpr (has_float16_instructions) return promote(reinterpret_cast<const hwy::float16_t*>(in), out, count);
  std::copy_n(reinterpret_cast<const _Float16*>(in), count, out);
}

}  // namespace
}  // namespace onnxsmith::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace onnxsmith::kernels {
namespace {

HWY_EXPORT(transpose_words);
HWY_EXPORT(peak_of);
HWY_EXPORT(peak_of_pairs);
HWY_EXPORT(raise_to_pairs);
HWY_EXPORT(round_to_bytes);
HWY_EXPORT(add_rows);
HWY_EXPORT(multiply_by_one);
HWY_EXPORT(multiply_by_each);
HWY_EXPORT(narrow_to);
HWY_EXPORT(widen_from);

template <size_t Width>
void transpose_elements(const std::byte* in, size_t in_stride, std::byte* out, size_t out_stride, size_t rows,
                        size_t columns) {
  constexpr size_t band_rows = 64 / Width;
  for (size_t band = 0; band < rows; band += band_rows) {
    for (size_t c = 0; c < columns; ++c) {
      for (size_t r = band; r < std::min(rows, band + band_rows); ++r) {
        std::memcpy(out + (c * out_stride + r) * Width, in + (r * in_stride + c) * Width, Width);
      }
    }
  }
}

}  // namespace

void transpose(const std::byte* in, size_t in_stride, std::byte* out, size_t out_stride, size_t rows, size_t columns,
               size_t width) {
  if (width == 1) return transpose_elements<1>(in, in_stride, out, out_stride, rows, columns);
  if (width == 2) return transpose_elements<2>(in, in_stride, out, out_stride, rows, columns);
  if (width == 8) return transpose_elements<8>(in, in_stride, out, out_stride, rows, columns);
  if (width == 16) return transpose_elements<16>(in, in_stride, out, out_stride, rows, columns);
  const size_t r = rows / 4 * 4;
  const size_t c = columns / 4 * 4;
  HWY_DYNAMIC_DISPATCH(transpose_words)(reinterpret_cast<const uint32_t*>(in), in_stride,
                                        reinterpret_cast<uint32_t*>(out), out_stride, r, c);
  if (c < columns) transpose_elements<4>(in + c * 4, in_stride, out + c * out_stride * 4, out_stride, r, columns - c);
  if (r < rows) transpose_elements<4>(in + r * in_stride * 4, in_stride, out + r * 4, out_stride, rows - r, columns);
}

void multiply(float* values, size_t count, float factor) {
  HWY_DYNAMIC_DISPATCH(multiply_by_one)(values, count, factor);
}

void multiply(float* values, size_t count, const float* factors) {
  HWY_DYNAMIC_DISPATCH(multiply_by_each)(values, count, factors);
}

void add_combination(float* values, size_t count, const float* factors, const float* rows, size_t terms,
                     size_t stride) {
  HWY_DYNAMIC_DISPATCH(add_rows)(values, count, factors, rows, terms, stride);
}

float peak(const float* values, size_t count, uint64_t& not_finite) {
  return HWY_DYNAMIC_DISPATCH(peak_of)(values, count, not_finite);
}

float pair_peak(const float* values, size_t count, float pair_weight) {
  return HWY_DYNAMIC_DISPATCH(peak_of_pairs)(values, count, pair_weight);
}

void raise_pair_peaks(const float* first, const float* second, size_t count, float pair_weight, float* peaks) {
  HWY_DYNAMIC_DISPATCH(raise_to_pairs)(first, second, count, pair_weight, peaks);
}

void round_to_int8(const float* in, int8_t* out, size_t count) { HWY_DYNAMIC_DISPATCH(round_to_bytes)(in, out, count); }

void narrow(const float* in, std::byte* out, size_t count, ElementType half) {
  HWY_DYNAMIC_DISPATCH(narrow_to)(in, out, count, half);
}

void widen(const std::byte* in, float* out, size_t count, ElementType half) {
  HWY_DYNAMIC_DISPATCH(widen_from)(in, out, count, half);
}

}  // namespace onnxsmith::kernels
#endif
