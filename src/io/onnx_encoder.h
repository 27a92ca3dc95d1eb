#pragma once

#include "io/wire_writer.h"
#include "ir/model.h"

namespace onnxsmith {

/// Tensors and the offsets at which they go into one file.
struct Layout {
  struct Placement {
    uint64_t offset;
    Tensor tensor;
  };
  std::vector<Placement> placements;
  uint64_t size = 0;
};

struct ExternalData {
  std::string location;
  Layout layout;
};

/// Encodes a ModelProto whose names are assigned. With `external`, large tensors are placed there instead.
Message encode_model(const Model& model, ExternalData* external = nullptr);
std::string encode_type(const DeclaredType& type);
Message tensor_message(const Tensor& tensor, const std::string& name);
std::string encode_tensor(const Tensor& tensor, const std::string& name = "");
/// A NodeProto with inputs named i0, i1, ... and outputs o0, o1, ...; it has no name, and its subgraphs are left empty.
std::string encode_signature(const Node& node);

}  // namespace onnxsmith
