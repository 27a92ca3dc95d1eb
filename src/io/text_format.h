#pragma once

#include <string>

namespace onnxsmith {

/// ONNX's text syntax to an encoded ModelProto. Syntax errors give the line and column.
std::string binary_from_text(const std::string& source);
/// An encoded ModelProto to text with every digit kept. Refuses what the syntax cannot express.
std::string text_from_binary(const std::string& encoded);

}  // namespace onnxsmith
