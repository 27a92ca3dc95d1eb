#include "io/containers.h"

#include <onnx/onnx_pb.h>
// It needs the macros that the first defines.
#include <onnx/onnx-data.pb.h>

#include "base/text.h"
#include "io/onnx_decoder.h"
#include "io/onnx_encoder.h"
#include "io/tensor_decoder.h"

namespace onnxsmith {
namespace {

void add_parts(const onnx::TypeProto& type, const std::string& place, int length, ContainerParts& all) {
  const auto list_of = [](int element) {
    return DeclaredType{.element = static_cast<ElementType>(element), .shape = {{DeclaredDim{}}}};
  };
  if (type.has_tensor_type()) all.parts.push_back({place, decode_type(type.SerializeAsString())});
  if (type.has_optional_type()) add_parts(type.optional_type().elem_type(), place, length, all);
  for (int i = 0; type.has_sequence_type() && i < length; ++i)
    add_parts(type.sequence_type().elem_type(), text("{}[{}]", place, i), length, all);
  if (!type.has_map_type()) return;
  all.parts.push_back({place + "[keys]", list_of(type.map_type().key_type())});
  all.parts.push_back({place + "[values]", list_of(type.map_type().value_type().tensor_type().elem_type())});
}

Tensor tensor_of(const onnx::TensorProto& proto) {
  WireInput input(proto.SerializeAsString());
  return decode_tensor(Field::whole(input), nullptr).tensor;
}

void add_map(const onnx::MapProto& map, const std::string& place, std::vector<NamedTensor>& tensors) {
  const int64_t count = map.values().tensor_values_size();
  Bytes bytes;
  std::vector<std::string> words;
  ElementType type = ElementType::Float;
  for (const onnx::TensorProto& each : map.values().tensor_values()) {
    const Tensor value = tensor_of(each);
    if (value.count() != 1 || (type != value.type() && !(bytes.empty() && words.empty())))
      refuse("a map must hold single numbers or strings of one type");
    (type = value.type()) == ElementType::String ? words.append_range(value.strings())
                                                 : bytes.append_range(value.bytes());
  }
  if (map.keys_size() + map.string_keys_size() != count) refuse("a map must have a value for each key");
  tensors.push_back({map.string_keys().empty()
                         ? Tensor::vector({map.keys().begin(), map.keys().end()})
                         : Tensor::from_strings({count}, {map.string_keys().begin(), map.string_keys().end()}),
                     place + "[keys]"});
  tensors.push_back({words.empty() ? Tensor::from_bytes(type, {count}, bytes) : Tensor::from_strings({count}, words),
                     place + "[values]"});
}

}  // namespace

ContainerParts parts_of(const DeclaredType& type, int length) {
  onnx::TypeProto proto;
  ContainerParts all;
  if (proto.ParseFromString(encode_type(type))) add_parts(proto, "", length, all);
  all.is_optional = proto.has_optional_type();
  return all;
}

std::optional<std::vector<NamedTensor>> decode_container(const std::string& bytes) {
  std::vector<NamedTensor> tensors;
  const auto is_whole = [&](auto& proto) { return proto.ParseFromString(bytes) && proto.unknown_fields().empty(); };
  // An OptionalProto has the fields of a SequenceProto.
  if (onnx::SequenceProto sequence; is_whole(sequence) && sequence.has_elem_type()) {
    if (sequence.sequence_values_size() == 1) sequence = onnx::SequenceProto(sequence.sequence_values(0));
    for (const onnx::TensorProto& each : sequence.tensor_values())
      tensors.push_back({tensor_of(each), text("[{}]", tensors.size())});
    for (const onnx::MapProto& each : sequence.map_values()) add_map(each, text("[{}]", tensors.size() / 2), tensors);
    if (!tensors.empty() || sequence.ByteSizeLong() <= sequence.name().size() + 4) return tensors;
  }
  onnx::MapProto map;
  if (!is_whole(map) || !map.has_values()) return std::nullopt;
  add_map(map, "", tensors);
  return tensors;
}

}  // namespace onnxsmith
