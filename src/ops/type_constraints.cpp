#include "ops/type_constraints.h"

#include <algorithm>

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

}  // namespace onnxsmith
