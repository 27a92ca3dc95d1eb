#include "ops/schema.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <utility>

#include "base/error.h"
#include "ops/libonnx.h"
#include "ops/private_ops.h"

namespace onnxsmith {
namespace {

/// ONNX Runtime's operators that our rules read, with the number of inputs that they need.
const std::map<std::string, size_t, std::less<>>& runtime_operators() {
  static const std::map<std::string, size_t, std::less<>> table{
      {"SimplifiedLayerNormalization", 2},
      {"com.microsoft::Attention", 2},
      {"com.microsoft::BiasAdd", 3},
      {"com.microsoft::BiasGelu", 2},
      {"com.microsoft::BiasSplitGelu", 2},
      {"com.microsoft::FusedConv", 2},
      {"com.microsoft::FusedGemm", 2},
      {"com.microsoft::FusedMatMul", 2},
      {"com.microsoft::GemmFastGelu", 2},
      {"com.microsoft::GatherBlockQuantized", 3},
      {"com.microsoft::GroupNorm", 3},
      {"com.microsoft::SkipGroupNorm", 4},
      {"com.microsoft::NhwcConv", 2},
      {"com.microsoft::EmbedLayerNormalization", 1},
      {"com.microsoft::GroupQueryAttention", 1},
      {"com.microsoft::MultiHeadAttention", 1},
      {"com.microsoft::RotaryEmbedding", 4},
      {"com.microsoft::FastGelu", 1},
      {"com.microsoft::Gelu", 1},
      {"com.microsoft::MatMulNBits", 3},
      {"com.microsoft::QuickGelu", 1},
      {"com.microsoft::SkipLayerNormalization", 3},
      {"com.microsoft::SkipSimplifiedLayerNormalization", 3},
  };
  return table;
}

std::string operand_violation(const Values& values, const std::vector<onnx::OpSchema::FormalParameter>& formal,
                              int least, int most, std::string_view noun) {
  if (std::ssize(values) > most) return text("has {} {}s, but takes at most {}", values.size(), noun, most);
  if (std::ssize(values) < least) return text("has {} {}s, but needs at least {}", values.size(), noun, least);
  for (size_t i = 0; i < values.size(); ++i) {
    const auto& parameter = formal[std::min(i, formal.size() - 1)];
    const bool may_be_omitted = parameter.GetOption() == onnx::OpSchema::Optional ||
                                (noun == "output" && parameter.GetOption() == onnx::OpSchema::Variadic);
    if (!values[i] && !may_be_omitted) return text("lacks its {} '{}'", noun, parameter.GetName());
  }
  return "";
}

std::string violation(const Node& node, const Opsets& opsets) {
  const std::string_view domain = domain_of(node.kind());
  if (domain == op::private_domain) return "is in a domain reserved for onnxsmith";
  if (const auto known = runtime_operators().find(node.kind()); known != runtime_operators().end()) {
    const auto given = std::ranges::find(node.inputs(), nullptr) - node.inputs().begin();
    return std::cmp_less(given, known->second) || !node.output() ? "lacks an input or an output" : "";
  }
  int64_t version = opsets.version(domain);
  if (version == 0) return domain.empty() ? "needs the standard opset, which is not imported" : "";
  if (domain.empty() && (version < oldest_understood_opset || version > newest_opset())) return "";
  const onnx::OpSchema* schema = find_schema(node.kind(), version);
  // The experimental operator had other attributes.
  if (!schema && node.is("MeanVarianceNormalization"))
    return node.input(0) && node.output() ? "" : "lacks an input or an output";
  // Runtimes take some operators in opsets older than the one that made them standard.
  while (!schema && domain.empty() && version < newest_opset()) schema = find_schema(node.kind(), ++version);
  return schema ? schema_violation(node, node.attributes, *schema) : "";
}

}  // namespace

const onnx::OpSchema* find_schema(const std::string& kind, int64_t version) {
  const auto bounded = static_cast<int>(std::clamp<int64_t>(version, 0, INT32_MAX));
  return onnx::OpSchemaRegistry::Instance()->GetSchema(std::string(op_type_of(kind)), bounded,
                                                       std::string(domain_of(kind)));
}

std::string schema_violation(const Node& node, const Attributes& attributes, const onnx::OpSchema& schema) {
  std::string problem =
      operand_violation(node.inputs(), schema.inputs(), schema.min_input(), schema.max_input(), "input");
  if (!problem.empty()) return problem;
  problem = operand_violation(node.outputs(), schema.outputs(), schema.min_output(), schema.max_output(), "output");
  if (!problem.empty()) return problem;
  for (const Attribute& attribute : attributes) {
    const auto formal = schema.attributes().find(attribute.name);
    if (formal == schema.attributes().end()) {
      if (attribute.name.starts_with("__") || node.is("LayerNormalization")) continue;  // as ONNX's checker allows
      return text("has the attribute '{}', which its operator lacks", attribute.name);
    }
    if (!attribute.reference.empty()) continue;
    const bool is_empty = (attribute.type == Attribute::Type::Graph && attribute.graphs.size() != 1) ||
                          (attribute.type == Attribute::Type::Tensor && attribute.tensors.size() != 1) ||
                          (attribute.type == Attribute::Type::Sparse && attribute.sparse.size() != 1);
    if (is_empty || static_cast<int>(attribute.type) != formal->second.type) {
      return text("has the wrong type of value in its attribute '{}'", attribute.name);
    }
  }
  for (const auto& [name, formal] : schema.attributes()) {
    if (formal.required && !std::ranges::contains(attributes, name, &Attribute::name))
      return text("lacks its attribute '{}'", name);
  }
  return "";
}

int64_t newest_opset() { return onnx::OpSchemaRegistry::DomainToVersionRange::Instance().Map().at("").second; }

int64_t ir_version_for_opset(int64_t opset) {
  constexpr std::array first_opset_of_ir{9, 10, 11, 12, 15, 19, 21, 23, 24, 25};  // from IR 4 on
  return 3 + std::ranges::count_if(first_opset_of_ir, [&](int first) { return opset >= first; });
}

int64_t opset_of_ir_version(int64_t ir_version) {
  int64_t opset = 13;
  while (opset > oldest_understood_opset && ir_version_for_opset(opset) > ir_version) --opset;
  return opset;
}

std::optional<int64_t> since_version(const std::string& kind, const Opsets& opsets) {
  const onnx::OpSchema* schema = find_schema(kind, opsets.version(domain_of(kind)));
  return schema ? std::optional<int64_t>(schema->since_version()) : std::nullopt;
}

void check_nodes(const Model& model) {
  const auto check = [&](Graph& graph, const Opsets& opsets) {
    for_each_node(graph, [&](const Node& node) {
      const std::string problem = violation(node, opsets);
      if (!problem.empty()) refuse("the {} {}", node.describe(), problem);
    });
  };
  check(*model.graph, model.opsets);
  for (const Function& function : model.functions) check(*function.body, function.opsets);
}

std::vector<std::string> standard_operators() {
  static const auto names = [] {
    std::set<std::string> all;
    for (const onnx::OpSchema& schema : onnx::OpSchemaRegistry::get_all_schemas()) {
      if (schema.domain().empty()) all.insert(schema.Name());
    }
    return all;
  }();
  return {names.begin(), names.end()};
}

std::string node_violation(const Node& node, const Opsets& opsets) { return violation(node, opsets); }

std::optional<Attribute> formal_attribute(const std::string& kind, const std::string& name, const Opsets& opsets) {
  const onnx::OpSchema* schema = find_schema(kind, opsets.version(domain_of(kind)));
  if (!schema || !schema->attributes().contains(name)) return std::nullopt;
  const auto& formal = schema->attributes().at(name);
  const onnx::AttributeProto& value = formal.default_value;
  Attribute attribute{name,
                      static_cast<Attribute::Type>(formal.type),
                      {value.ints().begin(), value.ints().end()},
                      {value.floats().begin(), value.floats().end()},
                      {value.strings().begin(), value.strings().end()}};
  if (value.has_i()) attribute.ints.push_back(value.i());
  if (value.has_f()) attribute.floats.push_back(value.f());
  if (value.has_s()) attribute.strings.push_back(value.s());
  return attribute;
}

std::vector<size_t> inputs_of_same_type(const std::string& kind, size_t index, size_t count, const Opsets& opsets) {
  const onnx::OpSchema* schema = find_schema(kind, opsets.version(domain_of(kind)));
  const auto type_of = [&](size_t i) {
    return schema->inputs()[std::min(i, schema->inputs().size() - 1)].GetTypeStr();
  };
  std::vector<size_t> others;
  for (size_t i = 0; schema && !schema->inputs().empty() && i < count; ++i) {
    if (i != index && type_of(i) == type_of(index)) others.push_back(i);
  }
  return others;
}

bool is_runtime_operator(std::string_view kind) { return runtime_operators().contains(kind); }

bool is_random(const Node& node) {
  static const std::set<std::string, std::less<>> always{"Bernoulli",        "Multinomial",   "RandomNormal",
                                                         "RandomNormalLike", "RandomUniform", "RandomUniformLike"};
  if (!node.is("Dropout")) return always.contains(node.kind());
  const Value* training = node.input(2);
  return training != nullptr && training->facts.contents != Dims{0};
}

bool is_pure(const Node& node, const Opsets& opsets) {
  if (is_random(node) || !node.subgraphs().empty()) return false;
  return domain_of(node.kind()) == op::private_domain || runtime_operators().contains(node.kind()) ||
         since_version(node.kind(), opsets).has_value();
}

}  // namespace onnxsmith
