#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "base/error.h"
#include "base/parallel.h"
#include "tensor/kernels.h"
#include "tensor/lazy_ops.h"
#include "tensor/lazy_source.h"
#include "tensor/origin.h"
#include "tensor/sparse_ops.h"

namespace onnxsmith {
namespace {

float* as_floats(std::byte* bytes) { return reinterpret_cast<float*>(bytes); }

/// Float to a 16-bit type, or back.
class ConvertSource final : public LazySource {
 public:
  ConvertSource(Tensor input, ElementType type) : LazySource(std::move(input)), type_(type) {}

  void read(uint64_t offset, std::span<std::byte> out) const override {
    const bool widening = type_ == ElementType::Float;
    const Buffer source(widening ? out.size() / 2 : out.size() * 2);
    input().read(widening ? offset / 2 : offset * 2, source.span());
    if (widening) {
      kernels::widen(source.data(), as_floats(out.data()), out.size() / 4, input().type());
    } else {
      kernels::narrow(as_floats(source.data()), out.data(), out.size() / 2, type_);
    }
  }

  std::optional<Tensor> transposed_form(const Ints& dims) const override {
    return input().source().transposed_form(dims).transform([&](const Tensor& form) { return converted(form, type_); });
  }

  std::optional<Tensor> before_narrowing() const override {
    return type_ == ElementType::Float ? std::nullopt : std::optional(input());
  }

 private:
  ElementType type_;
};

/// Changes or looks at some floats as they are read. `first` is the index of the first of them.
using FloatEdit = std::function<void(uint64_t first, std::span<float> values)>;

class EditSource final : public LazySource, public Traceable {
 public:
  /// `factor` is for an edit that changes nothing but to multiply every number by that.
  EditSource(Tensor input, FloatEdit edit, std::optional<float> factor)
      : LazySource(std::move(input)), edit_(std::move(edit)), factor_(factor) {}

  void read(uint64_t offset, std::span<std::byte> out) const override {
    input().read(offset, out);
    edit_(offset / 4, {as_floats(out.data()), out.size() / 4});
  }

  std::optional<Tensor> transposed_form(const Ints& dims) const override {
    const auto form = factor_ ? input().source().transposed_form(dims) : std::nullopt;
    return form && factor_ != 1 ? scaled(*form, {*factor_}, 1) : form;
  }

  std::optional<ByteOrigin> origin(uint64_t offset) const override {
    return factor_.transform([&](float factor) { return ByteOrigin{&input(), offset, UINT64_MAX, factor}; });
  }

 private:
  FloatEdit edit_;
  std::optional<float> factor_;
};

Tensor edited(const Tensor& tensor, FloatEdit edit, std::optional<float> factor = {}) {
  return {ElementType::Float, tensor.dims(),
          std::make_shared<EditSource>(converted(tensor, ElementType::Float), std::move(edit), factor)};
}

template <class Level>
class GridSource final : public LazySource {
 public:
  GridSource(Tensor input, int zero) : LazySource(std::move(input)), zero_(zero) {}

  void read(uint64_t offset, std::span<std::byte> out) const override {
    std::vector<float> numbers(out.size() / sizeof(Level));
    input().read(offset / sizeof(Level) * sizeof(float), std::as_writable_bytes(std::span(numbers)));
    for (size_t i = 0; i < numbers.size(); ++i) {
      using Limits = std::numeric_limits<Level>;
      const auto level =
          static_cast<Level>(std::clamp<double>(std::nearbyint(numbers[i]) + zero_, Limits::min(), Limits::max()));
      std::memcpy(&out[i * sizeof(Level)], &level, sizeof(Level));
    }
  }

 private:
  double zero_;
};

class TableSource final : public TensorSource {
 public:
  TableSource(uint64_t columns, TableEntry entry) : columns_(columns), entry_(std::move(entry)) {}

  void read(uint64_t offset, std::span<std::byte> out) const override {
    for (uint64_t at = 0; at < out.size(); at += 4) {
      const uint64_t index = (offset + at) / 4;
      const float value = entry_(static_cast<int64_t>(index / columns_), static_cast<int64_t>(index % columns_));
      std::memcpy(&out[at], &value, sizeof value);
    }
  }

 private:
  uint64_t columns_;
  TableEntry entry_;
};

}  // namespace

bool has_float_kernels(ElementType type) { return is_float(type) && type != ElementType::Double; }

Tensor converted(const Tensor& tensor, ElementType type) {
  ensure(has_float_kernels(tensor.type()) && has_float_kernels(type), "no kernel converts between these types");
  if (tensor.type() == type) return tensor;
  const Tensor source = type == ElementType::Float ? tensor : converted(tensor, ElementType::Float);
  return {type, tensor.dims(), std::make_shared<ConvertSource>(source, type)};
}

Tensor scaled(const Tensor& tensor, std::vector<float> factors, int64_t run) {
  const auto only_factor = factors.size() == 1 ? std::optional(factors[0]) : std::nullopt;
  if (only_factor) run = std::max<int64_t>(tensor.count(), 1);
  auto scale = [factors = std::move(factors), run](uint64_t first, std::span<float> values) {
    const uint64_t period = run == 1 ? factors.size() : run;
    for_each_period(first, values.size(), period, [&](auto number, auto within, auto done, auto count) {
      if (run == 1) return kernels::multiply(&values[done], count, &factors[within]);
      kernels::multiply(&values[done], count, factors[number % factors.size()]);
    });
  };
  return converted(edited(tensor, std::move(scale), only_factor), tensor.type());
}

Tensor narrowed_or_refused(const Tensor& tensor, std::string name) {
  if (const auto sparse = sparse_form(tensor))
    return densified(narrowed_or_refused(sparse->first, name), sparse->second, tensor.dims());
  const auto guard = [name = std::move(name)](uint64_t, std::span<float> values) {
    constexpr float first_overflowing = 65520;
    uint64_t not_finite = 0;
    if (const float peak = kernels::peak(values.data(), values.size(), not_finite); peak >= first_overflowing)
      refuse("the weight '{}' holds {:.3g}, which is too large for fp16; calibration would keep it in fp32", name,
             peak);
  };
  return converted(edited(tensor, guard, 1), ElementType::Float16);
}

Tensor with_fp16_digits(const Tensor& tensor) {
  return edited(tensor, [](uint64_t, std::span<float> values) {
    constexpr uint32_t dropped_bits = 0x1fff;
    for (float& value : values) {
      const auto rounded = std::bit_cast<float>((std::bit_cast<uint32_t>(value) + dropped_bits / 2) & ~dropped_bits);
      value = std::isfinite(value) && std::isfinite(rounded) ? rounded : value;
    }
  });
}

Tensor plus_product(const Tensor& matrix, const Tensor& left, const Tensor& right) {
  ensure(left.rank() == 2 && right.rank() == 2 && left.dims()[1] == right.dims()[0] &&
             matrix.dims() == Ints{left.dims()[0], right.dims()[1]},
         "the factors do not fit the matrix");
  const Tensor tall = converted(left, ElementType::Float);
  const Tensor wide = converted(right, ElementType::Float);
  return edited(matrix, [tall, wide](uint64_t first, std::span<float> values) {
    const uint64_t rank = wide.dims()[0];
    const uint64_t columns = wide.dims()[1];
    // Read anew each time, so that memory does not grow with the number of matrices.
    const Buffer rows(wide.byte_size());
    wide.read(0, rows.span());
    std::vector<float> factors(((first + values.size() + columns - 1) / columns - first / columns) * rank);
    tall.read(first / columns * rank * 4, std::as_writable_bytes(std::span(factors)));
    for_each_period(first, values.size(), columns, [&](auto row, auto within, auto done, auto length) {
      kernels::add_combination(&values[done], length, &factors[(row - first / columns) * rank],
                               as_floats(rows.data()) + within, rank, columns);
    });
  });
}

Tensor tabulated(int64_t rows, int64_t columns, TableEntry entry) {
  return {ElementType::Float, {rows, columns}, std::make_shared<TableSource>(columns, std::move(entry))};
}

Tensor shifted(const Tensor& tensor, float addend) {
  return edited(tensor, [addend](uint64_t /*first*/, std::span<float> values) {
    for (float& value : values) value += addend;
  });
}

Tensor on_grid(const Tensor& tensor, ElementType type, int zero) {
  const Tensor floats = converted(tensor, ElementType::Float);
  if (type == ElementType::Uint8) return {type, tensor.dims(), std::make_shared<GridSource<uint8_t>>(floats, zero)};
  if (type == ElementType::Uint16) return {type, tensor.dims(), std::make_shared<GridSource<uint16_t>>(floats, zero)};
  return {ElementType::Int32, tensor.dims(), std::make_shared<GridSource<int32_t>>(floats, zero)};
}

std::pair<float, float> extremes_of(const Tensor& tensor) {
  const Tensor floats = converted(tensor, ElementType::Float);
  const Buffer chunk(std::min(floats.source().chunk_bytes(), floats.byte_size()));
  std::pair<float, float> extremes{};
  for (uint64_t at = 0; at < floats.byte_size(); at += chunk.span().size()) {
    const auto piece = chunk.span().first(std::min<uint64_t>(chunk.span().size(), floats.byte_size() - at));
    floats.read(at, piece);
    const auto [low, high] = std::ranges::minmax(std::span(as_floats(piece.data()), piece.size() / 4));
    extremes = {std::min(extremes.first, low), std::max(extremes.second, high)};
  }
  return extremes;
}

Magnitude magnitude_of(const Tensor& tensor) {
  const Tensor floats = converted(tensor, ElementType::Float);
  const Buffer chunk(std::min(floats.source().chunk_bytes(), floats.byte_size()));
  Magnitude magnitude;
  for (uint64_t at = 0; at < floats.byte_size(); at += chunk.span().size()) {
    const auto piece = chunk.span().first(std::min<uint64_t>(chunk.span().size(), floats.byte_size() - at));
    floats.read(at, piece);
    magnitude.include({kernels::peak(as_floats(piece.data()), piece.size() / 4, magnitude.not_finite)});
  }
  return magnitude;
}

Tensor in_scratch_file(const Tensor& tensor) {
  const auto file = File::scratch();
  const uint64_t step = tensor.source().chunk_bytes();
  parallel_for((tensor.byte_size() + step - 1) / step, [&](size_t i) {
    const Buffer chunk(std::min(step, tensor.byte_size() - i * step));
    tensor.read(i * step, chunk.span());
    file->write(i * step, chunk.span());
  });
  return Tensor::from_file(tensor.type(), tensor.dims(), {file});
}

Tensor Spill::store(const Tensor& tensor) {
  constexpr uint64_t always_in_memory = 4096;
  if (tensor.byte_size() <= always_in_memory || tensor.type() == ElementType::String || tensor.source().file_range())
    return tensor;
  kept_in_memory_ += tensor.byte_size();
  if (kept_in_memory_ <= memory_budget_) return tensor;
  if (!file_) file_ = File::scratch();
  file_->write(size_, tensor.bytes());
  size_ += tensor.byte_size();
  return Tensor::from_file(tensor.type(), tensor.dims(), {file_, size_ - tensor.byte_size()});
}

}  // namespace onnxsmith
