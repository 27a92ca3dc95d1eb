#include "io/text_format.h"

#include <onnx/defs/parser.h>
#include <onnx/defs/printer.h>

#include <cstring>
#include <limits>
#include <sstream>

#include <algorithm>
#include "base/error.h"
#include "tensor/element_type.h"

namespace onnxsmith {
namespace {

template <class Stored, class Add>
void unpack(const std::string& raw, Add add) {
  for (size_t at = 0; at < raw.size(); at += sizeof(Stored)) {
    Stored value{};
    std::memcpy(&value, &raw[at], sizeof value);
    add(value);
  }
}

/// Moves raw bytes to the typed fields, since the printer shows raw bytes of most types as "...".
class Unpacker {
 public:
  bool saw_doubles = false;

  void visit(onnx::GraphProto& graph) {
    if (graph.sparse_initializer_size() > 0) refuse("ONNX text has no syntax for sparse tensors");
    for (auto& tensor : *graph.mutable_initializer()) visit(tensor);
    for (auto& node : *graph.mutable_node()) visit(node);
  }

  void visit(onnx::NodeProto& node) {
    for (auto& attribute : *node.mutable_attribute()) visit(attribute);
  }

  void visit(onnx::AttributeProto& attribute) {
    if (attribute.has_sparse_tensor()) refuse("ONNX text has no syntax for sparse tensors");
    if (attribute.has_t()) visit(*attribute.mutable_t());
    if (attribute.has_g()) visit(*attribute.mutable_g());
    for (auto& tensor : *attribute.mutable_tensors()) visit(tensor);
    for (auto& graph : *attribute.mutable_graphs()) visit(graph);
  }

  void visit(onnx::TensorProto& tensor) {
    using enum ElementType;
    const auto type = static_cast<ElementType>(tensor.data_type());
    const std::string raw = tensor.raw_data();
    const auto add_int32 = [&](int32_t value) { tensor.add_int32_data(value); };
    const auto add_uint64 = [&](uint64_t value) { tensor.add_uint64_data(value); };
    tensor.clear_raw_data();
    if (type == Float || type == Complex64) return unpack<float>(raw, [&](float x) { tensor.add_float_data(x); });
    if (type == Int64) return unpack<int64_t>(raw, [&](int64_t x) { tensor.add_int64_data(x); });
    if (type == Uint64) return unpack<uint64_t>(raw, add_uint64);
    if (type == Uint32) return unpack<uint32_t>(raw, add_uint64);
    if (type == Int32) return unpack<int32_t>(raw, add_int32);
    if (type == Int16) return unpack<int16_t>(raw, add_int32);
    if (type == Int8) return unpack<int8_t>(raw, add_int32);
    if (bits_of(type) == 16) return unpack<uint16_t>(raw, add_int32);
    if (bits_of(type) <= 8) return unpack<uint8_t>(raw, add_int32);
    saw_doubles = true;
    unpack<double>(raw, [&](double x) { tensor.add_double_data(x); });
  }
};

/// libonnx's parser recurses once for each open bracket, without a limit.
void check_nesting(const std::string& source) {
  constexpr int deepest = 256;
  int depth = 0;
  for (size_t at = 0; at < source.size(); ++at) {
    const char letter = source[at];
    if (letter == '#') at = std::min(source.find('\n', at), source.size());
    if (letter == '"') {
      for (++at; at < source.size() && source[at] != '"'; ++at) at += source[at] == '\\' ? 1 : 0;
    }
    if (letter == '(' || letter == '{' || letter == '<') ++depth;
    if (letter == ')' || letter == '}' || (letter == '>' && at > 0 && source[at - 1] != '=')) --depth;
    if (depth > deepest) refuse("its brackets nest more than {} deep", deepest);
  }
}

onnx::ModelProto parse(const std::string& source) {
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  check_nesting(source);
  onnx::ModelProto model;
  try {
    onnx::OnnxParser parser(source.c_str() + (source.starts_with(byte_order_mark) ? byte_order_mark.size() : 0));
    const auto status = parser.Parse(model);
    if (!status.IsOK()) throw std::runtime_error(status.ErrorMessage());
  } catch (const std::exception& error) {
    refuse("not valid ONNX text: {}", std::string_view(error.what()).substr(0, 400));
  }
  return model;
}

std::string print(const onnx::ModelProto& model, bool has_doubles) {
  std::ostringstream stream;
  stream.precision(has_doubles ? std::numeric_limits<double>::max_digits10 : std::numeric_limits<float>::max_digits10);
  stream << model << '\n';
  return std::move(stream).str();
}

}  // namespace

std::string binary_from_text(const std::string& source) { return parse(source).SerializeAsString(); }

std::string text_from_binary(const std::string& encoded) {
  onnx::ModelProto model;
  if (!model.ParseFromString(encoded)) refuse("the model is too large or too deeply nested for ONNX text");
  Unpacker unpacker;
  unpacker.visit(*model.mutable_graph());
  for (auto& function : *model.mutable_functions()) {
    for (auto& node : *function.mutable_node()) unpacker.visit(node);
    for (auto& attribute : *function.mutable_attribute_proto()) unpacker.visit(attribute);
  }
  return print(model, unpacker.saw_doubles);
}

}  // namespace onnxsmith
