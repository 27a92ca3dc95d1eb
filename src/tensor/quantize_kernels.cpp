#include "tensor/quantize_kernels.h"

#include <algorithm>
#include <array>

#define HWY_BROKEN_EMU128 0
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tensor/quantize_kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
#include <cmath>

HWY_BEFORE_NAMESPACE();
namespace onnxsmith::kernels::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Floats = hn::CappedTag<float, column_padding>;
using Words = hn::RebindToUnsigned<Floats>;
using V = hn::Vec<Floats>;
constexpr Floats d;
constexpr size_t lanes = hn::MaxLanes(d);
constexpr size_t largest_block = 256;

HWY_INLINE V all(double value) { return hn::Set(d, static_cast<float>(value)); }
HWY_INLINE V ratio_or_zero(V above, V below) {
  return hn::IfThenZeroElse(hn::Eq(below, hn::Zero(d)), hn::Div(above, below));
}

/// Halves go away from zero.
HWY_INLINE hn::Vec<Words> rounded_level(V value, V top) {
  const V raised = hn::Add(hn::Min(hn::Max(value, hn::Zero(d)), top), hn::Set(d, 0.49999997F));
  return hn::BitCast(Words(), hn::ConvertInRangeTo(hn::RebindToSigned<Floats>(), raised));
}

HWY_INLINE V as_stored(V scale, ElementType type) {
  if (type == ElementType::Float) return scale;
  const Words words;
  const int dropped = type == ElementType::Float16 ? 13 : 16;
  const auto bits = hn::BitCast(words, scale);
  const auto odd = hn::And(hn::ShiftRightSame(bits, dropped), hn::Set(words, 1));
  const auto raised = hn::Add(bits, hn::Add(odd, hn::Set(words, (1U << (dropped - 1)) - 1)));
  const V normal = hn::BitCast(d, hn::ShiftLeftSame(hn::ShiftRightSame(raised, dropped), dropped));
  if (type != ElementType::Float16) return normal;
  // Floats beside 0.5 are as far apart as the smallest halves.
  const V tiny = hn::CopySign(hn::Sub(hn::Add(hn::Abs(scale), all(0.5)), all(0.5)), scale);
  return hn::IfThenElse(hn::Lt(hn::Abs(scale), all(0x1p-14)), tiny, normal);
}

struct Grid {
  V scale;
  V zero;
};

/// One block of `lanes` columns.
struct Block {
  HWY_ALIGN std::array<float, largest_block * lanes> values;
  size_t rows;
  V low;
  V high;

  HWY_INLINE V row(size_t r) const { return hn::Load(d, &values[r * lanes]); }
  HWY_INLINE V extreme() const { return hn::IfThenElse(hn::Gt(high, hn::Neg(low)), high, low); }
};

HWY_INLINE Grid plain_grid(const Block& block, const BlockFormat& format) {
  if (format.symmetric) return {hn::Div(block.extreme(), all(-format.middle())), all(format.middle())};
  const V scale = hn::Div(hn::Sub(block.high, block.low), all(format.top()));
  const auto zero = rounded_level(ratio_or_zero(hn::Neg(block.low), scale), all(format.top()));
  return {scale, hn::ConvertTo(d, hn::BitCast(hn::RebindToSigned<Floats>(), zero))};
}

/// One candidate grid, and the sums that score it. With t = x / scale, q its level and e = t - q, the best scale for
/// those levels is scale * (1 + Σeq / Σqq) and leaves scale² (Σee - (Σeq)² / Σqq). Sums of residuals keep their digits
/// where sums of the values would not.
struct Trial {
  V inverse;
  V lowest;
  V highest;
  V ee;
  V eq;
  V qq;

  template <bool Weighted>
  HWY_INLINE void add(V value, V importance) {
    const V t = hn::Mul(value, inverse);
    const V q = hn::Round(hn::Min(hn::Max(t, lowest), highest));
    const V e = hn::Sub(t, q);
    const V weighted_e = Weighted ? hn::Mul(e, importance) : e;
    ee = hn::MulAdd(weighted_e, e, ee);
    eq = hn::MulAdd(weighted_e, q, eq);
    qq = hn::MulAdd(Weighted ? hn::Mul(q, importance) : q, q, qq);
  }
};

template <bool Weighted>
HWY_INLINE Grid searched_grid(const Block& block, const BlockFormat& format, std::span<const float> stretches,
                              const float* importance) {
  const Grid plain = plain_grid(block, format);
  const V top = all(format.top());
  const V unit = ratio_or_zero(all(1), plain.scale);
  const V centre = hn::Mul(hn::Add(block.low, block.high), all(0.5));
  const auto steps = static_cast<float>(format.symmetric ? format.middle() : format.top());
  const auto start = [&](float stretch) HWY_ATTR {
    const V inverse = hn::Mul(unit, all((steps + stretch) / steps));
    const V centred =
        hn::Min(hn::Max(hn::Round(hn::NegMulAdd(centre, inverse, all(0.5 * format.top()))), hn::Zero(d)), top);
    const V zero = format.symmetric || stretch == 0 ? plain.zero : centred;
    return Trial{inverse, hn::Neg(zero), hn::Sub(top, zero), hn::Zero(d), hn::Zero(d), hn::Zero(d)};
  };
  Grid best = plain;
  V least = hn::Inf(d);
  const auto score = [&](const Trial& trial, float stretch) HWY_ATTR {
    const float shrink = steps / (steps + stretch);
    const V correction = ratio_or_zero(trial.eq, trial.qq);
    const V error = hn::Mul(hn::NegMulAdd(correction, trial.eq, trial.ee), all(shrink * shrink));
    const V scale = hn::Mul(plain.scale, all(shrink));
    const auto is_better = hn::Lt(error, least);
    least = hn::IfThenElse(is_better, error, least);
    best = {hn::IfThenElse(is_better, hn::MulAdd(scale, correction, scale), best.scale),
            hn::IfThenElse(is_better, hn::Abs(trial.lowest), best.zero)};
  };
  // Two at a time, since one alone waits for its own sums.
  for (size_t i = 0; i < stretches.size(); i += 2) {
    const float next = stretches[std::min(i + 1, stretches.size() - 1)];
    Trial one = start(stretches[i]);
    Trial other = start(next);
    for (size_t r = 0; r < block.rows; ++r) {
      const V weight = Weighted ? hn::Set(d, importance[r]) : hn::Zero(d);
      one.add<Weighted>(block.row(r), weight);
      other.add<Weighted>(block.row(r), weight);
    }
    score(one, stretches[i]);
    score(other, next);
  }
  return best;
}

template <int Bits>
HWY_INLINE void pack_block(const Block& block, const Grid& grid, size_t slots, uint32_t* words, size_t stride) {
  constexpr size_t per_word = 32 / Bits;
  const V inverse = ratio_or_zero(all(1), grid.scale);
  const V top = all((1 << Bits) - 1);
  for (size_t first = 0; first < slots; first += per_word) {
    auto word = hn::Zero(Words());
    for (size_t r = std::min(first + per_word, block.rows); r-- > first;)
      word = hn::Or(hn::ShiftLeft<Bits>(word), rounded_level(hn::Add(hn::Mul(block.row(r), inverse), grid.zero), top));
    hn::StoreU(word, Words(), words + first / per_word * stride);
  }
}

bool quantize_columns(const BlockStrip& strip, const BlockFormat& format, std::span<const float> stretches,
                      float* scales, float* zeros, uint32_t* words, size_t word_stride) {
  Block block;  // NOLINT(cppcoreguidelines-pro-type-member-init): clearing it would cost as much as filling it
  block.rows = strip.rows;
  auto highest_bits = hn::Zero(hn::RebindToSigned<Floats>());
  for (size_t column = 0; column < strip.columns; column += lanes) {
    V low = hn::Zero(d);
    V high = hn::Zero(d);
    for (size_t r = 0; r < strip.rows; ++r) {
      const V value = hn::LoadU(d, strip.values + r * strip.stride + column);
      hn::Store(value, d, &block.values[r * lanes]);
      low = hn::Min(low, value);
      high = hn::Max(high, value);
      // As integers, NaNs and infinities lie above all numbers.
      highest_bits = hn::Max(highest_bits, hn::BitCast(hn::RebindToSigned<Floats>(), hn::Abs(value)));
    }
    block.low = low;
    block.high = high;
    Grid grid = stretches.empty()  ? plain_grid(block, format)
                : strip.importance ? searched_grid<true>(block, format, stretches, strip.importance)
                                   : searched_grid<false>(block, format, stretches, nullptr);
    grid.scale = as_stored(grid.scale, format.scale_type);
    highest_bits = hn::Max(highest_bits, hn::BitCast(hn::RebindToSigned<Floats>(), hn::Abs(grid.scale)));
    hn::StoreU(grid.scale, d, scales + column);
    hn::StoreU(grid.zero, d, zeros + column);
    if (words && format.bits == 4) pack_block<4>(block, grid, format.block, words + column, word_stride);
    if (words && format.bits == 8) pack_block<8>(block, grid, format.block, words + column, word_stride);
  }
  return hn::AllTrue(d, hn::IsFinite(hn::BitCast(d, highest_bits)));
}

// The product works on copies of its operands that lie in the order in which a tile of six by two vectors reads them.
constexpr size_t tile_rows = 6;
constexpr size_t band_rows = 16 * tile_rows;
constexpr size_t band_depth = 256;

HWY_INLINE void add_tile(const float* a, const float* b, size_t depth, float* c, size_t c_stride, size_t m, size_t n) {
  std::array<V, 2 * tile_rows> sums;
  sums.fill(hn::Zero(d));
  for (size_t r = 0; r < depth; ++r) {
    const V left = hn::Load(d, b + r * 2 * lanes);
    const V right = hn::Load(d, b + r * 2 * lanes + lanes);
    HWY_UNROLL(6)
    for (size_t i = 0; i < tile_rows; ++i) {
      const V factor = hn::Set(d, a[r * tile_rows + i]);
      sums[2 * i] = hn::MulAdd(factor, left, sums[2 * i]);
      sums[2 * i + 1] = hn::MulAdd(factor, right, sums[2 * i + 1]);
    }
  }
  HWY_UNROLL(12)
  for (size_t i = 0; i < 2 * tile_rows; ++i) {
    const size_t start = i % 2 * lanes;
    if (i / 2 >= m || start >= n) continue;
    float* out = c + i / 2 * c_stride + start;
    hn::StoreN(hn::Add(hn::LoadN(d, out, n - start), sums[i]), d, out, n - start);
  }
}

void add_matrix_product(const float* a, size_t a_stride, const float* b, size_t b_stride, float* c, size_t c_stride,
                        size_t m, size_t n, size_t depth) {
  std::vector<float> band(band_rows * band_depth);
  HWY_ALIGN std::array<float, band_depth * 2 * lanes> panel{};
  for (size_t top = 0; top < depth; top += band_depth) {
    const size_t deep = std::min(band_depth, depth - top);
    for (size_t first = 0; first < m; first += band_rows) {
      const size_t rows = std::min(band_rows, m - first);
      for (size_t r = 0; r < deep; ++r) {
        for (size_t i = 0; i < rows; i += tile_rows)
          std::copy_n(a + (top + r) * a_stride + first + i, std::min(tile_rows, rows - i),
                      &band[i * band_depth + r * tile_rows]);
      }
      for (size_t j = 0; j < n; j += 2 * lanes) {
        for (size_t r = 0; r < deep; ++r) {
          const float* from = b + (top + r) * b_stride + j;
          hn::Store(hn::LoadN(d, from, n - j), d, &panel[r * 2 * lanes]);
          if (n - j > lanes) hn::Store(hn::LoadN(d, from + lanes, n - j - lanes), d, &panel[r * 2 * lanes + lanes]);
        }
        for (size_t i = 0; i < rows; i += tile_rows)
          add_tile(&band[i * band_depth], panel.data(), deep, c + (first + i) * c_stride + j, c_stride, rows - i,
                   n - j);
      }
    }
  }
}

void add_multiple(float* y, const float* x, float factor, size_t count) {
  for (size_t i = 0; i < count; i += lanes)
    hn::StoreN(hn::MulAdd(hn::LoadN(d, x + i, count - i), hn::Set(d, factor), hn::LoadN(d, y + i, count - i)), d, y + i,
               count - i);
}

}  // namespace
}  // namespace onnxsmith::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace onnxsmith::kernels {
namespace {

HWY_EXPORT(quantize_columns);
HWY_EXPORT(add_matrix_product);
HWY_EXPORT(add_multiple);

}  // namespace

// Tuned on Gaussian weights. Long blocks gain by clipping their extremes; with 8 bits that never pays, and the gain is
// in a grid that happens to lie close to the values.
std::vector<float> candidate_stretches(const BlockFormat& format) {
  constexpr int count = 8;
  const float for_block =
      format.block <= 32 ? -1.6F : (format.block == 64 ? -1.1F : (format.block == 128 ? -0.6F : 0.4F));
  const float first = format.bits == 8 ? -3.7F : for_block;
  const float step = format.bits == 8 ? 0.47F : (format.symmetric ? 0.35F : 0.5F);
  std::vector<float> stretches;
  for (int i = 0; i < count; ++i) stretches.push_back(first + step * static_cast<float>(i));
  // Plain rounding takes the place of its nearest neighbour, so that no block ends up worse.
  stretches.erase(std::ranges::min_element(stretches, {}, [](float stretch) { return std::abs(stretch); }));
  stretches.insert(stretches.begin(), 0);
  return stretches;
}

bool quantize_strip(const BlockStrip& strip, const BlockFormat& format, std::span<const float> stretches, float* scales,
                    float* zeros, uint32_t* words, size_t word_stride) {
  return HWY_DYNAMIC_DISPATCH(quantize_columns)(strip, format, stretches, scales, zeros, words, word_stride);
}

void add_product(const float* a, size_t a_stride, const float* b, size_t b_stride, float* c, size_t c_stride, size_t m,
                 size_t n, size_t depth) {
  HWY_DYNAMIC_DISPATCH(add_matrix_product)(a, a_stride, b, b_stride, c, c_stride, m, n, depth);
}

void add_scaled(float* y, const float* x, float factor, size_t count) {
  HWY_DYNAMIC_DISPATCH(add_multiple)(y, x, factor, count);
}

}  // namespace onnxsmith::kernels
#endif
