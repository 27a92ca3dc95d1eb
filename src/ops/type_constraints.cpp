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
  for (int number = 1; own.GetTypes().size() == 1 && number <= static_cast<int>(ElementType::Bfloat16); ++number) {
    const auto type = static_cast<ElementType>(number);
    if (**own.GetTypes().begin() == text("tensor({})", name_of(type))) return type;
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
