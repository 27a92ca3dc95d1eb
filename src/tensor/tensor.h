#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/file.h"
#include "tensor/element_type.h"

namespace onnxsmith {

using Ints = std::vector<int64_t>;
using Bytes = std::vector<std::byte>;

struct FileRange {
  std::shared_ptr<const File> file;
  uint64_t offset = 0;
};

class Tensor;

/// Lazy ops are put no deeper than this, or reading would be slow.
inline constexpr int deepest_op = 12;

/// Where a tensor's bytes come from: memory, a file, or a lazy op over other tensors. Immutable.
class TensorSource {
 public:
  TensorSource() = default;
  TensorSource(const TensorSource&) = delete;
  TensorSource& operator=(const TensorSource&) = delete;
  virtual ~TensorSource() = default;

  /// Fills `out` from byte `offset` on. Both cover whole elements. Threads may call this at the same time.
  virtual void read(uint64_t offset, std::span<std::byte> out) const = 0;
  /// Set when the bytes lie unchanged in a file.
  virtual const FileRange* file_range() const { return nullptr; }
  /// How many lazy ops deep the bytes are; 0 for stored ones.
  virtual int depth() const { return 0; }
  /// The size of read that is efficient, in bytes.
  virtual uint64_t chunk_bytes() const { return uint64_t{1} << 20U; }
  /// Whether its chunks come free once those of the tensor before it have been read.
  virtual bool is_byproduct() const { return false; }
  /// The tensors that a lazy op is over.
  virtual std::vector<Tensor> inputs() const;
  /// The transpose of these bytes as a matrix of `dims`, if that is the cheaper to read.
  virtual std::optional<Tensor> transposed_form(const Ints& dims) const;
  /// The same numbers with the digits that a conversion to 16 bits dropped.
  virtual std::optional<Tensor> before_narrowing() const;
};

/// A typed array whose bytes, row-major and little-endian, are produced only when read. Cheap to copy.
class Tensor {
 public:
  Tensor() = default;
  Tensor(ElementType type, Ints dims, std::shared_ptr<const TensorSource> source);

  static Tensor from_bytes(ElementType type, Ints dims, Bytes bytes);
  static Tensor from_file(ElementType type, Ints dims, FileRange range);
  static Tensor from_strings(Ints dims, std::vector<std::string> strings);
  /// Converts the values to a numeric `type`.
  static Tensor from_integers(ElementType type, Ints dims, std::span<const int64_t> values);
  static Tensor from_doubles(ElementType type, Ints dims, std::span<const double> values);
  /// A one-dimensional int64 tensor.
  static Tensor vector(const Ints& values) { return from_integers(ElementType::Int64, {std::ssize(values)}, values); }
  static Tensor filled(ElementType type, Ints dims, double value);

  ElementType type() const { return type_; }
  const Ints& dims() const { return dims_; }
  int64_t rank() const { return std::ssize(dims_); }
  int64_t count() const { return count_; }
  uint64_t byte_size() const;
  const TensorSource& source() const { return *source_; }

  void read(uint64_t offset, std::span<std::byte> out) const { source_->read(offset, out); }
  Bytes bytes() const;
  const std::vector<std::string>& strings() const { return *strings_; }
  /// The elements of a numeric tensor.
  Ints integers() const;
  std::vector<double> doubles() const;

  Tensor reshaped(Ints dims) const;
  /// The same tensor with its bytes held in memory.
  Tensor loaded() const;

  /// A hash of the type, the sizes and the first `most_bytes` bytes.
  uint64_t hash(uint64_t most_bytes = UINT64_MAX) const;
  /// Compares bit for bit, in constant memory.
  bool operator==(const Tensor& other) const;

 private:
  ElementType type_ = ElementType::Unknown;
  Ints dims_;
  int64_t count_ = 0;
  std::shared_ptr<const TensorSource> source_;
  std::shared_ptr<const std::vector<std::string>> strings_;
};

/// Empty when a size is negative or the product is absurdly large.
std::optional<int64_t> element_count(std::span<const int64_t> dims);
uint64_t packed_size(ElementType type, int64_t count);
/// "2x3", or "scalar".
std::string dims_text(std::span<const int64_t> dims);

}  // namespace onnxsmith
