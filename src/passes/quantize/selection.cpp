#include "passes/quantize/selection.h"

#include <algorithm>
#include <ranges>

#include "base/text.h"
#include "ops/operands.h"
#include "tensor/lazy_ops.h"

namespace onnxsmith {
namespace {

bool matches(std::string_view name, const std::string& pattern) {
  const auto parts = split(pattern, "*");
  if (parts.size() < 2) return name == pattern;
  if (!name.starts_with(parts.front())) return false;
  name.remove_prefix(parts.front().size());
  for (const std::string& part : std::span(parts).subspan(1, parts.size() - 2)) {
    const size_t at = name.find(part);
    if (at == std::string_view::npos) return false;
    name.remove_prefix(at + part.size());
  }
  return name.ends_with(parts.back());
}

bool is_made_from(const Tensor& tensor, const Tensor& stored) {
  return &tensor.source() == &stored.source() ||
         std::ranges::any_of(tensor.source().inputs(),
                             [&](const Tensor& input) { return is_made_from(input, stored); });
}

}  // namespace

std::optional<StoredMatrix> matrix_behind(const Value* value) {
  const auto found = weights_behind(value);
  return found && found->stored.rank() == 2 ? found : std::nullopt;
}

std::optional<StoredMatrix> weights_behind(const Value* value, int64_t least_rank) {
  bool is_transposed = false;
  for (; value && has_float_kernels(value->type()) && value->producer() &&
         value->producer()->is_any({"Transpose", "Cast", "Identity"});
       value = value->producer()->input(0)) {
    if (value->made_by("Transpose") && value->rank() != 2) return std::nullopt;
    if (value->made_by("Transpose") && transpose_permutation(*value->producer()) != Ints{0, 1})
      is_transposed = !is_transposed;
  }
  if (value == nullptr) return std::nullopt;
  const auto stored = value->initializer
                          ? value->initializer->tensor
                          : (value->made_by("Constant") ? constant_node_tensor(*value->producer()) : std::nullopt);
  if (!stored || !has_float_kernels(stored->type()) || stored->rank() < least_rank || stored->count() == 0)
    return std::nullopt;
  return StoredMatrix{value, *stored, is_transposed};
}

Selection::Selection(const Model& original, std::vector<std::string> included, std::vector<std::string> excluded,
                     bool takes_any_node, const std::vector<LayerBits>& bits)
    : included_{std::move(included)}, excluded_{std::move(excluded)} {
  for (List* list : {&included_, &excluded_}) unmatched_.append_range(list->look_up(original, takes_any_node));
  for (const LayerBits& each : bits) {
    const auto unmatched = bits_.emplace_back(List{each.patterns}, each.bits).first.look_up(original, false);
    if (!each.is_preset) unmatched_.append_range(unmatched);
  }
}

std::vector<std::string> Selection::List::look_up(const Model& original, bool takes_any_node) {
  std::vector<std::string> unmatched = patterns;
  if (patterns.empty()) return unmatched;
  for_each_node(original, [&](const Node& node) {
    const auto matrix =
        node.is("Transpose") || node.is("Cast") ? std::nullopt : weights_behind(node.input(node.is("Gather") ? 0 : 1));
    if (takes_any_node)
      std::erase_if(unmatched, [&](const std::string& pattern) { return matches(node.name, pattern); });
    if (!matrix) return;
    const auto names_it = [&](const std::string& pattern) {
      return matches(node.name, pattern) || matches(matrix->value->name, pattern);
    };
    std::erase_if(unmatched, names_it);
    if (std::ranges::any_of(patterns, names_it)) {
      weights.push_back(matrix->stored);
      if (!node.name.empty()) named.insert(node.name);
    } else if (!node.name.empty()) {
      others.insert(node.name);
    }
  });
  return unmatched;
}

bool Selection::List::names(const Node& node) const {
  return std::ranges::any_of(patterns, [&](const std::string& pattern) { return matches(node.name, pattern); });
}

bool Selection::List::covers(const Node& reader, const Tensor& tensor) const {
  if (names(reader) || named.contains(reader.name)) return true;
  return !others.contains(reader.name) &&
         std::ranges::any_of(weights, [&](const Tensor& stored) { return is_made_from(tensor, stored); });
}

bool Selection::selects(const Node& reader, const Tensor& weights) const {
  return (included_.patterns.empty() || included_.covers(reader, weights)) && !excluded_.covers(reader, weights);
}

std::optional<int> Selection::bits_for(const Node& reader, const Tensor& weights) const {
  for (const auto& [list, bits] : bits_ | std::views::reverse) {
    if (list.covers(reader, weights)) return bits;
  }
  return std::nullopt;
}

}  // namespace onnxsmith
