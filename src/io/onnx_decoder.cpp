#include "io/onnx_decoder.h"

#include <array>
#include <unordered_map>

#include "io/onnx_fields.h"
#include "io/tensor_decoder.h"

namespace onnxsmith {
namespace {

constexpr int deepest_nesting = 64;

DeclaredDim read_dim(const Field& message) {
  DeclaredDim dim;
  message.for_each([&](const Field& field) {
    if (field.number == fields::type::dim_value) {
      dim.size = field.integer();
    } else if (field.number == fields::type::dim_param) {
      dim.name = field.string();
    } else {
      field.keep_in(dim.extras);
    }
  });
  return dim;
}

DeclaredType read_type(const Field& message) {
  DeclaredType type{.is_tensor = false};
  message.for_each([&](const Field& kind) {
    if (kind.number != fields::type::tensor_type) return kind.keep_in(type.extras);
    type.is_tensor = true;
    kind.for_each([&](const Field& field) {
      if (field.number == fields::type::element) type.element = static_cast<ElementType>(field.integer());
      if (field.number != fields::type::shape) return;
      auto& shape = type.shape.emplace();
      field.for_each([&](const Field& dim) { shape.push_back(read_dim(dim)); });
    });
  });
  return type;
}

Port read_value_info(const Field& message) {
  Port port;
  message.for_each([&](const Field& field) {
    if (field.number == fields::value_info::name) {
      port.name = field.string();
    } else if (field.number == fields::value_info::type) {
      port.declaration.type = read_type(field);
    } else {
      field.keep_in(port.declaration.extras);
    }
  });
  return port;
}

void read_opset(const Field& message, Opsets& opsets) {
  std::string domain;
  int64_t version = 0;
  message.for_each([&](const Field& field) {
    if (field.number == fields::opset::domain) domain = field.string();
    if (field.number == fields::opset::version) version = field.integer();
  });
  opsets.set(domain, version);
}

/// Builds one graph or function body. Names are bound only once all are known, as files may be unsorted.
class GraphDecoder {
 public:
  GraphDecoder(Graph& graph, const GraphDecoder* outer, ExternalFiles* external)
      : graph_(graph), outer_(outer), external_(external), depth_(outer ? outer->depth_ + 1 : 0) {
    if (depth_ > deepest_nesting) refuse("subgraphs are nested more than {} deep", deepest_nesting);
  }

  void read_graph(const Field& message) {
    using namespace fields::graph;
    std::vector<Field> tensors;
    message.for_each([&](const Field& field) {
      switch (field.number) {
        case node:
          return read_node(field);
        case name:
          graph_.name = field.string();
          break;
        case input:
          return add_input(read_value_info(field));
        case output:
          return outputs_.push_back(read_value_info(field));
        case value_info:
          return annotations_.push_back(read_value_info(field));
        case initializer:
        case sparse_initializer:
          return tensors.push_back(field);
        default:
          field.keep_in(graph_.extras);
      }
    });
    for (const Field& field : tensors) read_initializer(field);
    bind_names();
  }

  void read_function(const Field& message, Function& function) {
    using namespace fields::function;
    std::string function_name;
    std::string function_domain;
    message.for_each([&](const Field& field) {
      switch (field.number) {
        case node:
          return read_node(field);
        case name:
        case domain:
          (field.number == name ? function_name : function_domain) = field.string();
          break;
        case overload:
          function.overload = field.string();
          break;
        case input:
          return add_input({field.string()});
        case output:
          return outputs_.push_back({field.string()});
        case value_info:
          return annotations_.push_back(read_value_info(field));
        case opset_import:
          return read_opset(field, function.opsets);
        case defaults:
          return function.defaults.push_back(read_attribute(field, nullptr));
        default:
          field.keep_in(function.extras);
      }
    });
    function.kind = make_kind(function_domain, function_name);
    bind_names();
  }

 private:
  struct Unbound {
    Node* node;
    std::vector<std::string> inputs;
    std::vector<Field> attributes;
  };

  void define(Value* value, std::string name) {
    if (!values_.emplace(name, value).second) refuse("the name '{}' is defined twice", name);
    value->name = std::move(name);
  }

  Value* find(const std::string& name) const {
    const auto found = values_.find(name);
    if (found != values_.end()) return found->second;
    return outer_ ? outer_->find(name) : nullptr;
  }

  void add_input(Port port) {
    Value* value = graph_.add_input("");
    define(value, std::move(port.name));
    if (port.declaration.type || !port.declaration.extras.empty()) value->declaration = std::move(port.declaration);
  }

  Value* add_initializer(const std::string& name) {
    const auto found = values_.find(name);
    Value* known = found == values_.end() ? nullptr : found->second;
    if (known && known->is_input() && !known->initializer && !known->sparse_initializer) {
      return graph_.add_initializer(known);
    }
    Value* value = graph_.add_initializer();
    define(value, name);
    return value;
  }

  void read_initializer(const Field& field) {
    if (field.number == fields::graph::initializer) {
      auto tensor = std::make_unique<NamedTensor>(decode_tensor(field, external_));
      Value* value = add_initializer(tensor->name);
      value->initializer = std::move(tensor);
    } else {
      auto tensor = std::make_unique<SparseTensor>(decode_sparse_tensor(field, external_));
      Value* value = add_initializer(tensor->values.name);
      value->sparse_initializer = std::move(tensor);
    }
  }

  void read_node(const Field& message) {
    using namespace fields::node;
    Unbound unbound{};
    std::vector<std::string> outputs;
    std::array<std::string, overload + 1> strings;
    Extras extras;
    message.for_each([&](const Field& field) {
      switch (field.number) {
        case input:
          return unbound.inputs.push_back(field.string());
        case output:
          return outputs.push_back(field.string());
        case attribute:
          return unbound.attributes.push_back(field);
        case name:
        case op_type:
        case domain:
        case overload:
          strings[field.number] = field.string();
          break;
        default:
          field.keep_in(extras);
      }
    });
    if (strings[op_type].empty()) refuse("the node '{}' has no operator", strings[name]);
    Node& node = graph_.append(make_kind(strings[domain], strings[op_type]), {}, 0);
    node.name = std::move(strings[name]);
    node.overload = std::move(strings[overload]);
    node.extras = std::move(extras);
    for (std::string& output_name : outputs) {
      if (Value* value = node.add_output(!output_name.empty())) define(value, std::move(output_name));
    }
    unbound.node = &node;
    unbound_.push_back(std::move(unbound));
  }

  Attribute read_attribute(const Field& message, Node* owner) const {
    using namespace fields::attribute;
    using Type = Attribute::Type;
    Attribute result;
    message.for_each([&](const Field& field) {
      switch (field.number) {
        case name:
        case reference:
          (field.number == name ? result.name : result.reference) = field.string();
          break;
        case type:
          if (field.integer() < 0 || field.integer() > static_cast<int>(Type::TypeProtos)) throw WireError(false);
          result.type = static_cast<Type>(field.integer());
          break;
        case f:
        case floats:
          return field.append_to(result.floats);
        case i:
        case ints:
          return field.append_to(result.ints);
        case s:
        case strings:
        case tp:
        case type_protos:
          return result.strings.push_back(field.string());
        case t:
        case tensors:
          return result.tensors.push_back(decode_tensor(field, external_));
        case sparse_tensor:
        case sparse_tensors:
          return result.sparse.push_back(decode_sparse_tensor(field, external_));
        case g:
        case graphs:
          return GraphDecoder(*result.graphs.emplace_back(std::make_shared<Graph>(owner)), this, external_)
              .read_graph(field);
        default:
          field.keep_in(result.extras);
      }
    });
    if (result.type == Type::Undefined && result.reference.empty())
      refuse("the attribute '{}' has no type", result.name);
    // Writers that follow proto3 leave out a value that is zero or empty.
    if (result.reference.empty() && result.type == Type::Int) result.ints.resize(1);
    if (result.reference.empty() && result.type == Type::Float) result.floats.resize(1);
    if (result.reference.empty() && result.type == Type::String) result.strings.resize(1);
    return result;
  }

  void bind_names() {
    for (const auto& [node, inputs, attributes] : unbound_) {
      for (size_t i = 0; i < inputs.size(); ++i) {
        Value* value = inputs[i].empty() ? nullptr : find(inputs[i]);
        if (!value && !inputs[i].empty())
          refuse("the {} reads '{}', which nothing defines", node->describe(), inputs[i]);
        node->set_input(i, value);
      }
      for (const Field& field : attributes) node->attributes.push_back(read_attribute(field, node));
    }
    for (Port& port : outputs_) {
      Value* value = find(port.name);
      if (value == nullptr) refuse("nothing defines the output '{}'", port.name);
      graph_.add_output(value, std::move(port));
    }
    for (Port& annotation : annotations_) {
      const auto found = values_.find(annotation.name);
      if (found != values_.end() && !found->second->declaration)
        found->second->declaration = std::move(annotation.declaration);
    }
    sort_topologically(graph_);
  }

  Graph& graph_;
  const GraphDecoder* outer_;
  ExternalFiles* external_;
  int depth_;
  std::unordered_map<std::string, Value*> values_;
  std::vector<Unbound> unbound_;
  std::vector<Port> outputs_;
  std::vector<Port> annotations_;
};

Function read_function(const Field& message, ExternalFiles* external) {
  Function function;
  GraphDecoder(*function.body, nullptr, external).read_function(message, function);
  return function;
}

}  // namespace

Model decode_model(WireInput& input, ExternalFiles* external) {
  using namespace fields::model;
  Model model;
  std::optional<Field> main_graph;
  Field::whole(input).for_each([&](const Field& field) {
    switch (field.number) {
      case ir_version:
        model.ir_version = field.integer();
        break;
      case graph:
        main_graph = field;
        break;
      case opset_import:
        return read_opset(field, model.opsets);
      case functions:
        return model.functions.push_back(read_function(field, external));
      default:
        model.has_training_info |= field.number == training_info;
        field.keep_in(model.extras);
    }
  });
  if (!main_graph || model.ir_version <= 0)
    refuse("not an ONNX model: it has no {}", main_graph ? "IR version" : "graph");
  if (model.ir_version < 3) refuse("IR version {} is too old; 3 is the first that is supported", model.ir_version);
  if (model.opsets.entries().empty()) refuse("the model imports no opset; the file may be truncated");
  GraphDecoder(*model.graph, nullptr, external).read_graph(*main_graph);
  return model;
}

Model decode_model(std::string bytes) {
  WireInput input(std::move(bytes));
  return decode_model(input, nullptr);
}

Function decode_function(std::string bytes) {
  WireInput input(std::move(bytes));
  return read_function(Field::whole(input), nullptr);
}

DeclaredType decode_type(std::string bytes) {
  WireInput input(std::move(bytes));
  return read_type(Field::whole(input));
}

}  // namespace onnxsmith
