#include "ops/type_constraints.h"

#include <algorithm>

#include "base/text.h"
#include "ops/libonnx.h"

namespace onnxsmith {

ElementType required_type(const Node& node, size_t index, bool is_output, const Opsets& opsets) {
  const onnx::OpSchema* schema = find_schema(node.kind(), opsets.version(domain_of(node.kind())));
  if (!schema || (is_output ? schema->outputs() : schema->inputs()).empty()) return ElementType::Unknown;
  const auto formal = [](const auto& all, size_t at) -> const auto& { return all[std::min(at, all.size() - 1)]; };
  const auto& own = formal(is_output ? schema->outputs() : schema->inputs(), index);
  if (!own.GetIsHomogeneous()) return ElementType::Unknown;
  constexpr std::string_view prefix = "tensor(";
  if (own.GetTypes().size() == 1 && (*own.GetTypes().begin())->starts_with(prefix)) {
    const std::string& only = **own.GetTypes().begin();
    return element_type_named(only.substr(prefix.size(), only.size() - prefix.size() - 1))
        .value_or(ElementType::Unknown);
  }
  for (size_t i = 0; i < node.inputs().size() && !schema->inputs().empty(); ++i) {
    const auto& other = formal(schema->inputs(), i);
    if (node.input(i) && is_known(node.input(i)->type()) && other.GetIsHomogeneous() &&
        other.GetTypeStr() == own.GetTypeStr())
      return node.input(i)->type();
  }
  return ElementType::Unknown;
}

std::optional<BoundTypes> bound_types(const Node& node, int64_t opset, const std::function<bool(size_t)>& skips) {
  const onnx::OpSchema* schema = find_schema(node.kind(), opset);
  if (schema == nullptr) return std::nullopt;
  BoundTypes bound;
  const auto bind = [&](const Values& values, const std::vector<onnx::OpSchema::FormalParameter>& formals) {
    for (size_t i = 0; i < values.size() && !formals.empty(); ++i) {
      // In older opsets such operands are attributes.
      const bool is_attribute = i >= formals.size() && formals.back().GetOption() != onnx::OpSchema::Variadic;
      if (is_attribute || !values[i] || !is_known(values[i]->type())) continue;
      const auto& formal = formals[std::min(i, formals.size() - 1)];
      const std::string name = text("tensor({})", name_of(values[i]->type()));
      if (std::ranges::none_of(formal.GetTypes(), [&](const std::string* each) { return *each == name; })) return false;
      bound.emplace(formal.GetTypeStr(), values[i]->type());
    }
    return true;
  };
  Values inputs = node.inputs();
  for (size_t i = 0; skips && i < inputs.size(); ++i) inputs[i] = skips(i) ? nullptr : inputs[i];
  return bind(inputs, schema->inputs()) && bind(node.outputs(), schema->outputs()) ? std::optional(bound)
                                                                                   : std::nullopt;
}

}  // namespace onnxsmith
