#pragma once

// The bridge to libonnx. It brings in protobuf, so only source files of this folder include it.

#include <onnx/defs/schema.h>

#include "ir/model.h"

namespace onnxsmith {

/// Null when the operator does not exist at that version of its domain.
const onnx::OpSchema* find_schema(const std::string& kind, int64_t version);
/// Why the node does not fit the schema; empty when it does.
std::string schema_violation(const Node& node, const Attributes& attributes, const onnx::OpSchema& schema);

template <class Proto>
Proto parse_proto(const std::string& encoded) {
  Proto proto;
  if (!proto.ParseFromString(encoded)) throw std::runtime_error("protobuf cannot parse a message");
  return proto;
}

}  // namespace onnxsmith
