#include "passes/precision/forced_operators.h"

#include <algorithm>

#include "ops/schema.h"
#include "ops/traits.h"

namespace onnxsmith {
namespace {

bool is_named(const Node& node, std::string_view forced) {
  const std::string_view op = op_type_of(node.kind());
  if (forced == "Attention" || forced == "MultiHeadAttention") return is_fused_attention(node);
  return op == forced || (is_runtime_operator(node.kind()) && op.ends_with(forced));
}

/// Types beyond the last bit share it.
uint64_t bit(size_t index) { return uint64_t{1} << std::min<size_t>(index, 63); }

}  // namespace

uint64_t ForcedOperators::bits_of(const Node& node) const {
  uint64_t bits = node.lineage;
  for (size_t i = 0; i < types_.size(); ++i) bits |= is_named(node, types_[i]) ? bit(i) : 0;
  return bits;
}

void ForcedOperators::add(std::string type, Model& original) {
  types_.push_back(std::move(type));
  for_each_node(original, [&](Node& node) {
    node.lineage = bits_of(node);
    in_original_ |= node.lineage;
  });
}

const std::string* ForcedOperators::type_of(const Node& node) const {
  const uint64_t bits = bits_of(node);
  for (size_t i = 0; i < types_.size(); ++i) {
    if ((bits & bit(i)) != 0) return &types_[i];
  }
  return nullptr;
}

std::vector<std::string> ForcedOperators::unmatched(const Model& model) const {
  uint64_t seen = in_original_;
  for_each_node(model, [&](const Node& node) { seen |= bits_of(node); });
  std::vector<std::string> types;
  for (size_t i = 0; i < types_.size(); ++i) {
    if ((seen & bit(i)) == 0) types.push_back(types_[i]);
  }
  return types;
}

}  // namespace onnxsmith
