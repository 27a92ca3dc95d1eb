#pragma once

#include "io/external_files.h"
#include "io/wire_reader.h"
#include "ir/model.h"

namespace onnxsmith {

/// Reads a ModelProto. Refuses undefined and twice defined names and cycles, and sorts the nodes.
Model decode_model(WireInput& input, ExternalFiles* external);
Model decode_model(std::string bytes);
Function decode_function(std::string bytes);
DeclaredType decode_type(std::string bytes);

}  // namespace onnxsmith
