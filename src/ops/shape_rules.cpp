#include "ops/shape_rules.h"

#include "base/text.h"

namespace onnxsmith {

const Dims* ShapeContext::shape(size_t input) const {
  const Value* value = node.input(input);
  return value && value->facts.shape ? &*value->facts.shape : nullptr;
}

const Dims* ShapeContext::contents(size_t input) const {
  const Value* value = node.input(input);
  return value && value->facts.contents ? &*value->facts.contents : nullptr;
}

void ShapeContext::require_equal(Dim a, Dim b) {
  if (relations.require(Constraint::Kind::Equal, a, b)) return;
  contradiction = text("needs the sizes {} and {} to be equal", a.to_string(), b.to_string());
}

Dims ShapeContext::broadcast_shapes(const Dims& a, const Dims& b) {
  const Dims& shorter = a.size() < b.size() ? a : b;
  Dims result = a.size() < b.size() ? b : a;
  for (size_t i = 0; i < shorter.size(); ++i) {
    Dim& dim = result[result.size() - shorter.size() + i];
    if (!relations.require(Constraint::Kind::Broadcasts, dim, shorter[i])) {
      contradiction = text("cannot broadcast {} with {}", to_string(a), to_string(b));
    }
    dim = broadcast(dim, shorter[i]);
  }
  return result;
}

ShapeRule find_shape_rule(const std::string& kind) {
  static const ShapeRules rules = [] {
    ShapeRules all;
    add_elementwise_rules(all);
    add_layout_rules(all);
    add_indexing_rules(all);
    add_network_rules(all);
    add_attention_rules(all);
    add_quantized_rules(all);
    return all;
  }();
  const auto found = rules.find(kind);
  return found == rules.end() ? nullptr : found->second;
}

std::optional<Dims> tabulate(const Dims& shape, const std::function<Dim(const Ints&)>& element) {
  const auto sizes = constants(shape);
  const auto count = sizes ? element_count(*sizes) : std::nullopt;
  if (!count || *count > Facts::most_contents) return std::nullopt;
  Dims contents;
  Ints index(shape.size(), 0);
  while (std::ssize(contents) < *count) {
    contents.push_back(element(index));
    for (size_t axis = index.size(); axis-- > 0 && ++index[axis] == (*sizes)[axis];) index[axis] = 0;
  }
  return contents;
}

Dim element_at(const Facts& facts, const Ints& index) {
  int64_t position = 0;
  for (size_t axis = 0; axis < facts.shape->size(); ++axis) {
    const int64_t size = (*facts.shape)[axis].constant().value();
    position = position * size + (size == 1 ? 0 : index.at(index.size() - facts.shape->size() + axis));
  }
  return facts.contents->at(position);
}

}  // namespace onnxsmith
