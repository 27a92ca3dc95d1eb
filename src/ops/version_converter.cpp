#include "ops/version_converter.h"

#include <onnx/version_converter/convert.h>

#include <algorithm>
#include <map>

#include "base/error.h"
#include "io/onnx_decoder.h"
#include "io/onnx_encoder.h"
#include "ir/copy.h"
#include "ir/names.h"
#include "ops/adapters.h"
#include "ops/libonnx.h"
#include "ops/operands.h"
#include "ops/schema.h"

namespace onnxsmith {
namespace {

bool crosses(int64_t version, int64_t from, int64_t to) { return (from < version) != (to < version); }

/// Whether the same spelling means something else on the other side.
bool changes_meaning(const Node& node, int64_t from, int64_t to) {
  static const std::multimap<std::string, int64_t> changes{
      {"DFT", 20},        {"GridSample", 20}, {"GroupNormalization", 21}, {"Hardmax", 13},
      {"LogSoftmax", 13}, {"Resize", 11},     {"RoiAlign", 16},           {"Scan", 9},
      {"Softmax", 13},    {"Upsample", 9}};
  if (crosses(oldest_understood_opset, from, to)) return node.attribute("broadcast") || node.attribute("is_test");
  if (node.is("Dropout") && node.has_used_extra_outputs()) return crosses(12, from, to);
  if (node.is("BatchNormalization") && node.outputs().size() > 1) return crosses(14, from, to);
  const bool has_negative_axis =
      node.int_or("axis", 0) < 0 || std::ranges::any_of(node.ints_or("axes"), [](auto a) { return a < 0; });
  if (has_negative_axis && to < 11 && from >= 11) return true;
  const auto [first, last] = changes.equal_range(node.kind());
  return std::any_of(first, last, [&](const auto& change) { return crosses(change.second, from, to); });
}

bool is_default(const Attribute& attribute, const onnx::OpSchema& schema) {
  const auto formal = schema.attributes().find(attribute.name);
  if (formal == schema.attributes().end()) return false;
  const onnx::AttributeProto& value = formal->second.default_value;
  return (value.has_i() && attribute.ints == Ints{value.i()}) ||
         (value.has_f() && attribute.floats == std::vector{value.f()}) ||
         (value.has_s() && attribute.strings == std::vector{value.s()}) ||
         (attribute.name == "dilations" && std::ranges::all_of(attribute.ints, [](int64_t d) { return d == 1; }));
}

/// The operand whose element type the schema does not take, if there is one.
const Value* mistyped(const Values& values, const std::vector<onnx::OpSchema::FormalParameter>& formal) {
  for (size_t i = 0; i < values.size() && !formal.empty(); ++i) {
    if (!values[i] || (!is_known(values[i]->type()) && values[i]->facts.other_type.empty())) continue;
    const std::string type = text("tensor({})", name_of(values[i]->type()));
    const auto& allowed = formal[std::min(i, formal.size() - 1)].GetTypes();
    const auto admits = [&](const std::string* each) {
      return is_known(values[i]->type()) ? *each == type : !each->starts_with("tensor");
    };
    if (std::ranges::none_of(allowed, admits)) return values[i];
  }
  return nullptr;
}

const Value* mistyped(const Node& node, const onnx::OpSchema& schema) {
  const Value* input = mistyped(node.inputs(), schema.inputs());
  return input ? input : mistyped(node.outputs(), schema.outputs());
}

/// Without those that the other schema lacks and that only state their defaults.
Attributes needed_attributes(const Node& node, const onnx::OpSchema& old, const onnx::OpSchema& next) {
  Attributes attributes = node.attributes;
  std::erase_if(attributes,
                [&](const Attribute& each) { return !next.attributes().contains(each.name) && is_default(each, old); });
  return attributes;
}

/// The attributes with which the node as it stands is right under the other schema, if any are.
std::optional<Attributes> carry_over(const Node& node, const onnx::OpSchema& old, const onnx::OpSchema& next,
                                     int64_t from, int64_t to) {
  Attributes attributes = needed_attributes(node, old, next);
  const auto drop = [&](std::string_view name) {
    std::erase_if(attributes, [&](auto& each) { return each.name == name; });
  };
  const auto rank = node.input(0) ? node.input(0)->rank() : -1;
  bool differs = changes_meaning(node, from, to);
  if ((node.is("Softmax") || node.is("LogSoftmax") || node.is("Hardmax")) && differs &&
      normalize_axis(node.int_or("axis", from < 13 ? 1 : -1), rank) == rank - 1) {
    drop("axis");  // on the last axis, flattening changes nothing
    attributes.push_back(Attribute::of_int("axis", rank - 1));
    differs = false;
  }
  if (node.is("Split") && crosses(18, from, to) && !node.input(1) && !node.attribute("split")) {
    const auto count = std::ssize(node.outputs());
    const auto axis = normalize_axis(node.int_or("axis", 0), rank);
    if (to >= 18) attributes.push_back(Attribute::of_int("num_outputs", count));
    if (to < 18 && axis && exact_div((*node.input(0)->facts.shape)[*axis], count)) drop("num_outputs");
  }
  const bool fits =
      !differs && !next.Deprecated() && schema_violation(node, attributes, next).empty() && !mistyped(node, next);
  return fits ? std::optional(std::move(attributes)) : std::nullopt;
}

/// A model of the node alone, whose small constant inputs are there for the converter to read.
Model isolate(const Node& node, Attributes attributes, int64_t opset) {
  constexpr uint64_t largest_shown = 1024;
  Model model{.ir_version = std::max<int64_t>(ir_version_for_opset(opset), 4)};
  model.opsets.set("", opset);
  Graph& graph = *model.graph;
  GraphCopier copier;
  Node& copy = copier.copy_node(node, graph.sink());
  copy.attributes = std::move(attributes);
  for (size_t i = 0; i < node.inputs().size(); ++i) {
    const Value* source = node.input(i);
    if (source == nullptr) continue;
    const bool is_shown = source->constant() && source->constant()->byte_size() <= largest_shown;
    Value* input =
        is_shown ? graph.add_constant(*source->constant(), text("constant{}", i)) : graph.add_input(text("input{}", i));
    if (!is_shown) input->declaration = {declare_tensor(source->type(), source->facts.shape)};
    copy.set_input(i, input);
  }
  for (size_t i = 0; i < node.outputs().size(); ++i) {
    const Value* source = node.output(i);
    if (source)
      graph.add_output(copy.output(i), {text("output{}", i), {declare_tensor(source->type(), source->facts.shape)}});
  }
  assign_names(model);
  return model;
}

/// Gives the graph one input for each input of the node that is present, as Respelling promises.
std::unique_ptr<Graph> with_all_inputs(const Node& node, const Graph& converted) {
  auto graph = std::make_unique<Graph>();
  GraphCopier copier;
  for (size_t i = 0; i < node.inputs().size(); ++i) {
    Value* input = node.input(i) ? graph->add_input("") : nullptr;
    const auto named = std::ranges::find(converted.inputs(), text("input{}", i), &Value::name);
    if (named != converted.inputs().end()) copier.values[*named] = input;
  }
  for (Value* output : copier.copy_before(converted, graph->sink())) graph->add_output(output, {});
  for (Value* constant : graph->initializers()) constant->name.clear();
  for (Node& each : *graph) {
    each.name.clear();
    each.draw = is_random(each) ? node.draw : 0;
    for (Value* output : each.outputs()) {
      if (output == nullptr) continue;
      output->name.clear();
      output->declaration.reset();
    }
  }
  return graph;
}

std::unique_ptr<Graph> adapt_with_libonnx(const Node& node, Attributes attributes, int64_t from, int64_t to) {
  if (!node.subgraphs().empty()) return nullptr;
  try {
    const auto alone =
        parse_proto<onnx::ModelProto>(encode_model(isolate(node, std::move(attributes), from)).flatten());
    const Model converted =
        decode_model(onnx::version_conversion::ConvertVersion(alone, static_cast<int>(to)).SerializeAsString());
    check_nodes(converted);
    return with_all_inputs(node, *converted.graph);
  } catch (const std::exception&) {
    return nullptr;  // libonnx has no adapter for this step
  }
}

/// The operator's own definition in simpler operators, where the standard gives one.
std::unique_ptr<Graph> expand_definition(const Node& node, const onnx::OpSchema& schema, int64_t from) {
  const auto proto = parse_proto<onnx::NodeProto>(encode_signature(node));
  onnx::FunctionProto body;
  if (!node.subgraphs().empty()) return nullptr;
  if (schema.HasContextDependentFunction()) {
    std::vector<onnx::TypeProto> types;
    for (const Value* input : node.inputs()) {
      types.push_back(
          parse_proto<onnx::TypeProto>(input ? encode_type(declare_tensor(input->type(), input->facts.shape)) : ""));
    }
    try {
      if (!schema.BuildContextDependentFunction(onnx::FunctionBodyBuildContextImpl(proto, types), body)) return nullptr;
    } catch (const std::exception&) {
      return nullptr;  // the definition depends on types that are not known
    }
  } else if (const onnx::FunctionProto* fixed = schema.GetFunction(static_cast<int>(from))) {
    body = *fixed;
  } else {
    return nullptr;
  }
  while (body.output_size() > std::ssize(node.outputs())) body.mutable_output()->RemoveLast();
  for (int i = body.output_size(); i-- > 0;) {
    if (!node.output(i)) body.mutable_output()->DeleteSubrange(i, 1);
  }
  for (const auto& [name, formal] : schema.attributes()) {
    if (formal.default_value.has_type()) *body.add_attribute_proto() = formal.default_value;
  }
  const Function function = decode_function(body.SerializeAsString());
  Graph bound;
  GraphCopier copier{.bind = [&](const std::string& name) { return function.attribute_for(node, name); }};
  for (size_t i = 0; i < function.body->inputs().size(); ++i) {
    copier.values[function.body->inputs()[i]] = bound.add_input(text("input{}", i));
  }
  for (Value* output : copier.copy_before(*function.body, bound.sink())) bound.add_output(output, {});
  return with_all_inputs(node, bound);
}

}  // namespace

bool is_portable(const Node& node, int64_t from, int64_t to) {
  const onnx::OpSchema* old = find_schema(node.kind(), from);
  const onnx::OpSchema* next = find_schema(node.kind(), to);
  return old == next || (old && next && !node.is("Split") && !changes_meaning(node, from, to) &&
                         schema_violation(node, node.attributes, *next).empty());
}

Respelling respell(const Node& node, int64_t from, int64_t to) {
  const onnx::OpSchema* old = domain_of(node.kind()).empty() ? find_schema(node.kind(), from) : nullptr;
  const onnx::OpSchema* next = find_schema(node.kind(), to);
  // ONNX Runtime keeps the experimental operators for the opsets that had them.
  const bool is_retired = domain_of(node.kind()).empty() && !old && !next && !is_runtime_operator(node.kind()) &&
                          !node.is("LayerNormalization") && from < 10 && to >= 10;
  if (auto graph = is_retired ? adapt(node, {}, from, to) : nullptr) return {.graph = std::move(graph)};
  if (is_retired) refuse("the {} has no equivalent in opset {}", node.describe(), to);
  if (old == nullptr || (old == next && !changes_meaning(node, from, to))) return {node.attributes};
  if (auto carried = next ? carry_over(node, *old, *next, from, to) : std::nullopt) return {*std::move(carried)};
  const Attributes attributes = next ? needed_attributes(node, *old, *next) : Attributes{};
  if (auto graph = next ? adapt(node, attributes, from, to) : nullptr) {
    const onnx::OpSchema* adapted = find_schema((*graph->begin()).kind(), to);
    if (!mistyped({node.input(0)}, adapted->inputs())) return {.graph = std::move(graph)};
  }
  // libonnx moves operands about reliably, but follows a change of meaning only for these.
  const bool is_trusted = !changes_meaning(node, from, to) || node.is("DFT") || node.is("GridSample") ||
                          node.is("RoiAlign") || from < oldest_understood_opset;
  if (auto graph = next && is_trusted ? adapt_with_libonnx(node, attributes, from, to) : nullptr)
    return {.graph = std::move(graph)};
  if (auto graph = expand_definition(node, *old, from)) return {.graph = std::move(graph), .is_in_old_opset = true};
  if (next == nullptr) refuse("the {} has no equivalent in opset {}", node.describe(), to);
  if (const Value* operand = mistyped(node, *next); operand && node.inputs().size() <= next->inputs().size()) {
    refuse("the {} cannot take {} in opset {}", node.describe(),
           is_known(operand->type()) ? name_of(operand->type()) : "a sequence or an optional", to);
  }
  const std::string violation = schema_violation(node, attributes, *next);
  refuse("the {} cannot be converted: in opset {} it {}", node.describe(), to,
         violation.empty() ? "would mean something else" : violation);
}

}  // namespace onnxsmith
