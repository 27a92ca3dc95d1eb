#include "tensor/tensor.h"

#include <algorithm>
#include <cstring>

#include <hwy/base.h>

#include "base/error.h"
#include "base/hash.h"

namespace onnxsmith {
namespace {

class MemorySource final : public TensorSource {
 public:
  explicit MemorySource(Bytes bytes) : bytes_(std::move(bytes)) {}
  void read(uint64_t offset, std::span<std::byte> out) const override {
    std::ranges::copy(std::span(bytes_).subspan(offset, out.size()), out.begin());
  }

 private:
  Bytes bytes_;
};

class FileSource final : public TensorSource {
 public:
  explicit FileSource(FileRange range) : range_(std::move(range)) {}
  void read(uint64_t offset, std::span<std::byte> out) const override {
    range_.file->read(range_.offset + offset, out);
  }
  const FileRange* file_range() const override { return &range_; }

 private:
  FileRange range_;
};

/// Calls `use` with a value of the C++ type that stores `type`.
template <class Use>
void with_storage(ElementType type, Use use) {
  using enum ElementType;
  // clang-format off
  switch (type) {
    case Float: return use(float{});
    case Double: return use(double{});
    case Float16: return use(_Float16{});
    case Bfloat16: return use(hwy::bfloat16_t{});
    case Int8: return use(int8_t{});
    case Int16: return use(int16_t{});
    case Int32: return use(int32_t{});
    case Int64: return use(int64_t{});
    case Bool: case Uint8: return use(uint8_t{});
    case Uint16: return use(uint16_t{});
    case Uint32: return use(uint32_t{});
    case Uint64: return use(uint64_t{});
    default: ensure(false, "the element type is not numeric");
  }
  // clang-format on
}

template <class Number>
std::vector<Number> decode(const Tensor& tensor) {
  std::vector<Number> values(tensor.count());
  with_storage(tensor.type(), [&]<class Stored>(Stored) {
    std::vector<Stored> stored(values.size());
    tensor.read(0, std::as_writable_bytes(std::span(stored)));
    std::ranges::transform(stored, values.begin(), [](Stored x) { return hwy::ConvertScalarTo<Number>(x); });
  });
  return values;
}

template <class Number>
Tensor encode(ElementType type, Ints dims, std::span<const Number> values) {
  Bytes bytes(packed_size(type, std::ssize(values)));
  with_storage(type, [&]<class Stored>(Stored) {
    for (size_t i = 0; i < values.size(); ++i) {
      const auto stored = hwy::ConvertScalarTo<Stored>(values[i]);
      std::memcpy(&bytes[i * sizeof stored], &stored, sizeof stored);
    }
  });
  return Tensor::from_bytes(type, std::move(dims), std::move(bytes));
}

}  // namespace

std::optional<int64_t> element_count(std::span<const int64_t> dims) {
  constexpr int64_t most = int64_t{1} << 55;  // leaves room to count bits
  int64_t count = 1;
  for (const int64_t dim : dims) {
    if (dim < 0 || __builtin_mul_overflow(count, std::max<int64_t>(dim, 1), &count) || count > most)
      return std::nullopt;
  }
  return std::ranges::contains(dims, 0) ? 0 : count;
}

uint64_t packed_size(ElementType type, int64_t count) { return (count * bits_of(type) + 7) / 8; }

std::string dims_text(std::span<const int64_t> dims) {
  std::vector<std::string> parts;
  for (const int64_t dim : dims) parts.push_back(std::to_string(dim));
  return dims.empty() ? "scalar" : join(parts, "x");
}

Tensor::Tensor(ElementType type, Ints dims, std::shared_ptr<const TensorSource> source)
    : type_(type), dims_(std::move(dims)), count_(element_count(dims_).value_or(-1)), source_(std::move(source)) {
  ensure(count_ >= 0, "a tensor's sizes are out of range");
}

Tensor Tensor::from_bytes(ElementType type, Ints dims, Bytes bytes) {
  const size_t size = bytes.size();
  Tensor tensor(type, std::move(dims), std::make_shared<MemorySource>(std::move(bytes)));
  ensure(size == packed_size(type, tensor.count()), "a tensor's sizes disagree with its bytes");
  return tensor;
}

Tensor Tensor::from_file(ElementType type, Ints dims, FileRange range) {
  return {type, std::move(dims), std::make_shared<FileSource>(std::move(range))};
}

Tensor Tensor::from_strings(Ints dims, std::vector<std::string> strings) {
  Tensor tensor = from_bytes(ElementType::String, std::move(dims), {});
  ensure(std::ssize(strings) == tensor.count(), "a tensor's sizes disagree with its strings");
  tensor.strings_ = std::make_shared<std::vector<std::string>>(std::move(strings));
  return tensor;
}

Tensor Tensor::from_integers(ElementType type, Ints dims, std::span<const int64_t> values) {
  return encode(type, std::move(dims), values);
}

Tensor Tensor::from_doubles(ElementType type, Ints dims, std::span<const double> values) {
  return encode(type, std::move(dims), values);
}

Tensor Tensor::filled(ElementType type, Ints dims, double value) {
  const std::vector<double> values(element_count(dims).value(), value);
  return from_doubles(type, std::move(dims), values);
}

uint64_t Tensor::byte_size() const {
  if (!strings_) return packed_size(type_, count_);
  return std::ranges::fold_left(*strings_, uint64_t{0}, [](uint64_t sum, const auto& s) { return sum + s.size() + 1; });
}

Bytes Tensor::bytes() const {
  Bytes all(packed_size(type_, count_));
  if (!all.empty()) read(0, all);
  return all;
}

Ints Tensor::integers() const { return decode<int64_t>(*this); }
std::vector<double> Tensor::doubles() const { return decode<double>(*this); }

std::vector<Tensor> TensorSource::inputs() const { return {}; }
std::optional<Tensor> TensorSource::transposed_form(const Ints& /*dims*/) const { return std::nullopt; }
std::optional<Tensor> TensorSource::before_narrowing() const { return std::nullopt; }

Tensor Tensor::reshaped(Ints dims) const {
  ensure(element_count(dims) == count_, "a reshape changes the number of elements");
  Tensor result = *this;
  result.dims_ = std::move(dims);
  return result;
}

Tensor Tensor::loaded() const { return strings_ ? *this : from_bytes(type_, dims_, bytes()); }

uint64_t Tensor::hash(uint64_t most_bytes) const {
  constexpr uint64_t chunk = uint64_t{1} << 20U;
  uint64_t hash = hash_bytes(std::as_bytes(std::span(dims_)), static_cast<uint64_t>(type_));
  if (strings_)
    return std::ranges::fold_left(*strings_, hash, [](uint64_t h, const auto& s) { return hash_text(s, h); });
  const uint64_t size = std::min(byte_size(), most_bytes);
  Bytes buffer;
  for (uint64_t at = 0; at < size; at += buffer.size()) {
    buffer.resize(std::min(chunk, size - at));
    read(at, buffer);
    hash = hash_bytes(buffer, hash);
  }
  return hash;
}

bool Tensor::operator==(const Tensor& other) const {
  if (type_ != other.type_ || dims_ != other.dims_) return false;
  if (strings_) return *strings_ == *other.strings_;
  if (source_ == other.source_) return true;
  Bytes mine;
  Bytes theirs;
  for (uint64_t at = 0; at < byte_size(); at += mine.size()) {
    mine.resize(std::min(source_->chunk_bytes(), byte_size() - at));
    theirs.resize(mine.size());
    read(at, mine);
    other.read(at, theirs);
    if (std::memcmp(mine.data(), theirs.data(), mine.size()) != 0) return false;
  }
  return true;
}

}  // namespace onnxsmith
