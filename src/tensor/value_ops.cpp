#include <algorithm>
#include <bit>
#include <cmath>

#include "base/error.h"
#include "base/parallel.h"
#include "tensor/kernels.h"
#include "tensor/lazy_ops.h"
#include "tensor/lazy_source.h"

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

class Fp16RangeGuard final : public LazySource {
 public:
  Fp16RangeGuard(Tensor input, std::string name) : LazySource(std::move(input)), name_(std::move(name)) {}

  void read(uint64_t offset, std::span<std::byte> out) const override {
    constexpr float first_overflowing = 65520;
    input().read(offset, out);
    uint64_t not_finite = 0;
    if (const float peak = kernels::peak(as_floats(out.data()), out.size() / 4, not_finite); peak >= first_overflowing)
      refuse("the weight '{}' holds {:.3g}, which is too large for fp16; calibration would keep it in fp32", name_,
             peak);
  }

  std::optional<Tensor> transposed_form(const Ints& dims) const override {
    return input().source().transposed_form(dims);
  }

 private:
  std::string name_;
};

class Fp16DigitsSource final : public LazySource {
 public:
  using LazySource::LazySource;

  void read(uint64_t offset, std::span<std::byte> out) const override {
    constexpr uint32_t dropped_bits = 0x1fff;
    input().read(offset, out);
    for (float& value : std::span(as_floats(out.data()), out.size() / 4)) {
      const auto rounded = std::bit_cast<float>((std::bit_cast<uint32_t>(value) + dropped_bits / 2) & ~dropped_bits);
      value = std::isfinite(value) && std::isfinite(rounded) ? rounded : value;
    }
  }
};

class ScaleSource final : public LazySource {
 public:
  ScaleSource(Tensor input, std::vector<float> factors, uint64_t run)
      : LazySource(std::move(input)), factors_(std::move(factors)), run_(run) {}

  void read(uint64_t offset, std::span<std::byte> out) const override {
    input().read(offset, out);
    float* values = as_floats(out.data());
    const uint64_t period = run_ == 1 ? factors_.size() : run_;
    for_each_period(offset / 4, out.size() / 4, period, [&](auto number, auto within, auto done, auto count) {
      if (run_ == 1) {
        kernels::multiply(values + done, count, &factors_[within]);
      } else {
        kernels::multiply(values + done, count, factors_[number % factors_.size()]);
      }
    });
  }

 private:
  std::vector<float> factors_;
  uint64_t run_;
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
  if (factors.size() == 1) run = std::max<int64_t>(tensor.count(), 1);
  const auto source = std::make_shared<ScaleSource>(converted(tensor, ElementType::Float), std::move(factors), run);
  return converted(Tensor(ElementType::Float, tensor.dims(), source), tensor.type());
}

Tensor narrowed_or_refused(const Tensor& tensor, std::string name) {
  const auto guard = std::make_shared<Fp16RangeGuard>(converted(tensor, ElementType::Float), std::move(name));
  return converted(Tensor(ElementType::Float, tensor.dims(), guard), ElementType::Float16);
}

Tensor with_fp16_digits(const Tensor& tensor) {
  return {ElementType::Float, tensor.dims(), std::make_shared<Fp16DigitsSource>(tensor)};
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
  constexpr uint64_t memory_budget = uint64_t{32} << 20U;
  if (tensor.byte_size() <= always_in_memory || tensor.type() == ElementType::String) return tensor;
  kept_in_memory_ += tensor.byte_size();
  if (kept_in_memory_ <= memory_budget) return tensor;
  if (!file_) file_ = File::scratch();
  file_->write(size_, tensor.bytes());
  size_ += tensor.byte_size();
  return Tensor::from_file(tensor.type(), tensor.dims(), {file_, size_ - tensor.byte_size()});
}

}  // namespace onnxsmith
