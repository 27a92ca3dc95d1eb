#include "ir/type.h"

#include <algorithm>

#include "algebra/size_names.h"
#include "base/text.h"

namespace onnxsmith {

bool names_a_size(std::string_view name) {
  return !name.empty() && name != "?" && name != "*" && name != "-1" && name != "None";
}

Facts facts_of(const Tensor& tensor) {
  Facts facts{tensor.type(), Dims(tensor.dims().begin(), tensor.dims().end())};
  const bool whole = is_integer(tensor.type()) || tensor.type() == ElementType::Bool;
  if (whole && tensor.count() <= Facts::most_contents) {
    const Ints values = tensor.integers();
    if (std::ranges::all_of(values, [&](int64_t value) { return can_hold(tensor.type(), value); })) {
      facts.contents.emplace(values.begin(), values.end());
    }
  }
  return facts;
}

DeclaredType declare_tensor(ElementType element, const std::optional<Dims>& shape) {
  DeclaredType type{.element = element};
  if (!shape) return type;
  type.shape.emplace();
  for (const Dim dim : *shape) type.shape->push_back({dim.constant(), declared_name(dim)});
  return type;
}

std::string to_string(const DeclaredType& type) {
  if (!type.is_tensor) return "not a plain tensor";
  if (!type.shape) return text("{}[...]", name_of(type.element));
  std::vector<std::string> dims;
  for (const DeclaredDim& dim : *type.shape) {
    const std::string name = dim.name.empty() ? "?" : dim.name;
    dims.push_back(dim.size.value_or(-1) >= 0 ? std::to_string(*dim.size) : name);
  }
  return text("{}[{}]", name_of(type.element), join(dims, ", "));
}

}  // namespace onnxsmith
