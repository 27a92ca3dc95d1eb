#pragma once

#include <optional>
#include <string>
#include <vector>

#include "algebra/dim.h"
#include "tensor/tensor.h"

namespace onnxsmith {

/// Encoded fields of an ONNX message that we do not interpret (doc strings, metadata, fields from the
/// future). They are written back as they came.
using Extras = std::string;

struct DeclaredDim {
  std::optional<int64_t> size;
  std::string name;
  Extras extras;
};

/// A type as the file states it.
struct DeclaredType {
  bool is_tensor = true;  // otherwise `extras` holds the sequence, map, optional or sparse type
  ElementType element = ElementType::Unknown;
  std::optional<std::vector<DeclaredDim>> shape;
  Extras extras;
};

/// ONNX's ValueInfoProto without the name.
struct Declaration {
  std::optional<DeclaredType> type;
  Extras extras;
};

/// What inference has proven about a value, for every run in which the original model succeeds.
struct Facts {
  /// Tensors up to this size have their integer contents followed.
  static constexpr int64_t most_contents = 64;

  ElementType type = ElementType::Unknown;
  std::optional<Dims> shape;
  /// The elements of a small integer or boolean tensor.
  std::optional<Dims> contents;
  /// The encoded TypeProto of a value that is not a tensor.
  std::string other_type;

  bool operator==(const Facts&) const = default;
  /// -1 when unknown.
  int64_t rank() const { return shape ? std::ssize(*shape) : -1; }
  std::optional<Ints> static_shape() const { return shape ? constants(*shape) : std::nullopt; }
};

/// Whether a dim_param is a name, and not one of the placeholders that tools write for "unknown".
bool names_a_size(std::string_view name);
Facts facts_of(const Tensor& tensor);
DeclaredType declare_tensor(ElementType element, const std::optional<Dims>& shape);
/// "float[batch, 3]".
std::string to_string(const DeclaredType& type);

}  // namespace onnxsmith
