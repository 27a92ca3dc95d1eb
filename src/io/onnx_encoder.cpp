#include "io/onnx_encoder.h"

#include <unordered_set>

#include "base/error.h"
#include "io/onnx_fields.h"

namespace onnxsmith {
namespace {

Message type_message(const DeclaredType& type) {
  Message result;
  if (type.is_tensor) {
    Message tensor;
    tensor.add_integer(fields::type::element, static_cast<int>(type.element));
    if (type.shape) {
      Message shape;
      for (const DeclaredDim& declared : *type.shape) {
        Message dim;
        if (declared.size) dim.add_integer(fields::type::dim_value, *declared.size);
        if (!declared.size) dim.add_string_if_any(fields::type::dim_param, declared.name);
        dim.add_encoded(declared.extras);
        shape.add_message(fields::type::dim, dim);
      }
      tensor.add_message(fields::type::shape, shape);
    }
    result.add_message(fields::type::tensor_type, tensor);
  }
  result.add_encoded(type.extras);
  return result;
}

Message value_info_message(const std::string& name, const Declaration& declaration) {
  Message result;
  result.add_string(fields::value_info::name, name);
  if (declaration.type) result.add_message(fields::value_info::type, type_message(*declaration.type));
  result.add_encoded(declaration.extras);
  return result;
}

void add_opsets(Message& message, int number, const Opsets& opsets) {
  for (const auto& [domain, version] : opsets.entries()) {
    Message opset;
    opset.add_string(fields::opset::domain, domain);
    opset.add_integer(fields::opset::version, version);
    message.add_message(number, opset);
  }
}

class Encoder {
 public:
  explicit Encoder(ExternalData* external, bool signature_only = false)
      : external_(external), signature_only_(signature_only) {}

  Message tensor_message(const Tensor& tensor, const std::string& tensor_name, const Extras& extras,
                         bool may_move = true) {
    using namespace fields::tensor;
    Message result;
    for (const int64_t dim : tensor.dims()) result.add_integer(dims, dim);
    result.add_integer(data_type, static_cast<int>(tensor.type()));
    result.add_string_if_any(name, tensor_name);
    // Small tensors stay inline: shape inference in other tools cannot read external ones.
    constexpr uint64_t smallest_external = 1024;
    if (tensor.type() == ElementType::String) {
      for (const std::string& each : tensor.strings()) result.add_string(string_data, each);
    } else if (external_ && may_move && tensor.byte_size() >= smallest_external) {
      place(tensor, result);
    } else {
      result.add_tensor_bytes(raw_data, tensor);
    }
    result.add_encoded(extras);
    return result;
  }

  Message node_message(const Node& node) {
    using namespace fields::node;
    Message result;
    add_names(result, input, node.inputs(), "i");
    add_names(result, output, node.outputs(), "o");
    if (!signature_only_) result.add_string_if_any(name, node.name);
    result.add_string(op_type, op_type_of(node.kind()));
    for (const Attribute& each : node.attributes) result.add_message(attribute, attribute_message(each));
    result.add_string_if_any(domain, domain_of(node.kind()));
    result.add_string_if_any(overload, node.overload);
    if (!signature_only_) result.add_encoded(node.extras);
    return result;
  }

  Message graph_message(const Graph& graph) {
    using namespace fields::graph;
    Message result;
    for (const Node& each : graph) result.add_message(node, node_message(each));
    result.add_string(name, graph.name.empty() ? "graph" : graph.name);
    for (const Value* value : graph.initializers()) {
      if (const auto& dense = value->initializer) {
        result.add_message(initializer, tensor_message(dense->tensor, value->name, dense->extras));
      } else {
        result.add_message(sparse_initializer, sparse_message(*value->sparse_initializer, value->name));
      }
    }
    for (const Value* value : graph.inputs()) {
      result.add_message(input, value_info_message(value->name, value->declaration.value_or(Declaration{})));
    }
    for (const Port& port : graph.ports) result.add_message(output, value_info_message(port.name, port.declaration));
    std::unordered_set<const Value*> declared(graph.inputs().begin(), graph.inputs().end());
    declared.insert_range(graph.outputs());
    add_annotations(result, value_info, graph, declared);
    result.add_encoded(graph.extras);
    return result;
  }

  Message function_message(const Function& function) {
    using namespace fields::function;
    Message result;
    result.add_string(name, op_type_of(function.kind));
    add_names(result, input, function.body->inputs(), "");
    add_names(result, output, function.body->outputs(), "");
    for (const Node& each : *function.body) result.add_message(node, node_message(each));
    add_opsets(result, opset_import, function.opsets);
    result.add_string(domain, domain_of(function.kind));
    for (const Attribute& each : function.defaults) result.add_message(defaults, attribute_message(each));
    add_annotations(result, value_info, *function.body, {});
    result.add_string_if_any(overload, function.overload);
    result.add_encoded(function.extras);
    return result;
  }

 private:
  void place(const Tensor& tensor, Message& message) {
    // Runtimes map large tensors, at a granularity of up to 64 KiB; small ones only need aligned vector loads.
    const uint64_t alignment = tensor.byte_size() >= (uint64_t{1} << 20U) ? 65536 : 64;
    Layout& layout = external_->layout;
    const uint64_t offset = (layout.size + alignment - 1) / alignment * alignment;
    layout.placements.push_back({offset, tensor});
    layout.size = offset + tensor.byte_size();
    const auto add_entry = [&](std::string_view key, const std::string& value) {
      Message entry;
      entry.add_string(fields::entry::key, key);
      entry.add_string(fields::entry::value, value);
      message.add_message(fields::tensor::external_data, entry);
    };
    add_entry("location", external_->location);
    add_entry("offset", std::to_string(offset));
    add_entry("length", std::to_string(tensor.byte_size()));
    message.add_integer(fields::tensor::data_location, 1);
  }

  void add_names(Message& message, int number, const Values& values, std::string_view stem) const {
    for (size_t i = 0; i < values.size(); ++i) {
      if (values[i] == nullptr) {
        message.add_string(number, "");
      } else {
        ensure(signature_only_ || !values[i]->name.empty(), "a value has no name");
        message.add_string(number, signature_only_ ? text("{}{}", stem, i) : values[i]->name);
      }
    }
  }

  static void add_annotations(Message& message, int number, const Graph& graph,
                              std::unordered_set<const Value*> declared) {
    const auto add = [&](const Values& values) {
      for (const Value* value : values) {
        if (!value || !value->declaration || !declared.insert(value).second) continue;
        message.add_message(number, value_info_message(value->name, *value->declaration));
      }
    };
    add(graph.inputs());
    add(graph.initializers());
    for (const Node& node : graph) add(node.outputs());
  }

  Message sparse_message(const SparseTensor& sparse, const std::string& name) {
    Message result;
    result.add_message(fields::sparse::values, tensor_message(sparse.values.tensor, name, sparse.values.extras, false));
    result.add_message(fields::sparse::indices,
                       tensor_message(sparse.indices.tensor, sparse.indices.name, sparse.indices.extras, false));
    for (const int64_t dim : sparse.dims) result.add_integer(fields::sparse::dims, dim);
    return result;
  }

  Message attribute_message(const Attribute& attribute) {
    using namespace fields::attribute;
    using Type = Attribute::Type;
    const auto pick = [&](Type single, int single_number, int list_number) {
      return attribute.type == single ? single_number : list_number;
    };
    const bool holds_types = attribute.type == Type::TypeProto || attribute.type == Type::TypeProtos;
    Message result;
    result.add_string(name, attribute.name);
    for (const float each : attribute.floats) result.add_float(pick(Type::Float, f, floats), each);
    for (const int64_t each : attribute.ints) result.add_integer(pick(Type::Int, i, ints), each);
    for (const std::string& each : attribute.strings) {
      result.add_string(holds_types ? pick(Type::TypeProto, tp, type_protos) : pick(Type::String, s, strings), each);
    }
    for (const NamedTensor& each : attribute.tensors) {
      result.add_message(pick(Type::Tensor, t, tensors), tensor_message(each.tensor, each.name, each.extras));
    }
    for (const SparseTensor& each : attribute.sparse) {
      result.add_message(pick(Type::Sparse, sparse_tensor, sparse_tensors), sparse_message(each, each.values.name));
    }
    for (const auto& each : attribute.graphs) {
      result.add_message(pick(Type::Graph, g, graphs), signature_only_ ? Message{} : graph_message(*each));
    }
    if (attribute.type != Type::Undefined) result.add_integer(type, static_cast<int>(attribute.type));
    result.add_string_if_any(reference, attribute.reference);
    result.add_encoded(attribute.extras);
    return result;
  }

  ExternalData* external_;
  bool signature_only_;
};

}  // namespace

Message encode_model(const Model& model, ExternalData* external) {
  Encoder encoder(external);
  Message result;
  result.add_integer(fields::model::ir_version, model.ir_version);
  result.add_encoded(model.extras);
  result.add_message(fields::model::graph, encoder.graph_message(*model.graph));
  add_opsets(result, fields::model::opset_import, model.opsets);
  for (const Function& each : model.functions)
    result.add_message(fields::model::functions, encoder.function_message(each));
  return result;
}

std::string encode_type(const DeclaredType& type) { return type_message(type).flatten(); }

Message tensor_message(const Tensor& tensor, const std::string& name) {
  return Encoder(nullptr).tensor_message(tensor, name, "");
}

std::string encode_tensor(const Tensor& tensor, const std::string& name) {
  return tensor_message(tensor, name).flatten();
}

std::string encode_signature(const Node& node) { return Encoder(nullptr, true).node_message(node).flatten(); }

}  // namespace onnxsmith
