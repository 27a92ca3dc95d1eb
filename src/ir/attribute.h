#pragma once

#include <memory>
#include <string>
#include <vector>

#include "ir/type.h"

namespace onnxsmith {

class Graph;

/// A tensor with what its TensorProto held besides the numbers.
struct NamedTensor {
  Tensor tensor;
  std::string name;
  Extras extras;
};

struct SparseTensor {
  NamedTensor values;
  NamedTensor indices;
  Ints dims;
};

/// One vector holds the value; a single value is a vector of one.
struct Attribute {
  /// Numbered as in ONNX's AttributeProto.
  enum class Type : uint8_t {
    Undefined,
    Float,
    Int,
    String,
    Tensor,
    Graph,
    Floats,
    Ints,
    Strings,
    Tensors,
    Graphs,
    Sparse,
    Sparses,
    TypeProto,
    TypeProtos
  };

  std::string name;
  Type type = Type::Undefined;
  Ints ints;
  std::vector<float> floats;
  std::vector<std::string> strings;  // also encoded TypeProtos
  std::vector<NamedTensor> tensors;
  std::vector<SparseTensor> sparse;
  std::vector<std::shared_ptr<Graph>> graphs;  // owned by one node; copy_nodes duplicates them
  /// Inside a function: the attribute of the call that supplies the value.
  std::string reference;
  Extras extras;

  static Attribute of_int(std::string name, int64_t value) { return {std::move(name), Type::Int, {value}}; }
  static Attribute of_ints(std::string name, Ints values) { return {std::move(name), Type::Ints, std::move(values)}; }
  static Attribute of_float(std::string name, float value) { return {std::move(name), Type::Float, {}, {value}}; }
  static Attribute of_string(std::string name, std::string value) {
    return {std::move(name), Type::String, {}, {}, {std::move(value)}};
  }
  static Attribute of_tensor(std::string name, Tensor value) {
    return {std::move(name), Type::Tensor, {}, {}, {}, {{std::move(value)}}};
  }
};

using Attributes = std::vector<Attribute>;

}  // namespace onnxsmith
