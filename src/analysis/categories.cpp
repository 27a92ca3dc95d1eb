#include "analysis/categories.h"

#include <algorithm>
#include <array>
#include <ranges>
#include <unordered_set>

#include "analysis/input_usage.h"
#include "ops/operands.h"
#include "ops/traits.h"

namespace onnxsmith {
namespace {

void add_tensor(const Tensor& listed, Categories& known) {
  if (listed.type() == ElementType::String) known.words.append_range(listed.strings());
  if (is_numeric(listed.type())) known.numbers.append_range(listed.doubles());
}

void add_lists(const Node& node, Categories& known) {
  for (const Attribute& list : node.attributes) {
    const std::string& name = list.name;
    if (!name.starts_with("cats_") && !name.starts_with("keys_") && !name.starts_with("pool_") &&
        !name.ends_with("_vocabulary") && name != "classes_strings")
      continue;
    known.words.append_range(list.strings);
    known.numbers.append_range(list.ints);
    known.numbers.append_range(list.floats);
    for (const NamedTensor& each : list.tensors) add_tensor(each.tensor, known);
  }
}

/// Which of the `columns` that it gets an output of the node has.
Ints picked_columns(const Node& node, size_t output, Ints columns) {
  const Value& x = *node.input(0);
  const int64_t width = x.rank() > 0 ? x.facts.shape->back().constant().value_or(0) : 0;
  const auto is_last = [&](int64_t axis) { return normalize_axis(axis, x.rank()) == x.rank() - 1; };
  if (width < 2) return columns;
  if (columns.empty()) columns = std::views::iota(int64_t{0}, width) | std::ranges::to<Ints>();
  if (std::ssize(columns) != width) return columns;
  Ints picks;
  const auto pick_run = [&](int64_t first, const Value* piece) {
    const int64_t count = piece && piece->rank() > 0 ? piece->facts.shape->back().constant().value_or(0) : 0;
    picks = std::views::iota(first, first + count) | std::ranges::to<Ints>();
  };
  if (node.is("ai.onnx.ml::ArrayFeatureExtractor") || (node.is("Gather") && is_last(node.int_or("axis", 0))))
    picks = constant_ints(node.input(1)).value_or(Ints{});
  for (const SliceAxis& each : node.is("Slice") ? slice_axes(node).value_or({}) : std::vector<SliceAxis>{}) {
    if (is_last(each.axis) && each.start.is_constant()) pick_run(*each.start.constant(), node.output());
  }
  for (size_t i = 0; node.is("Split") && is_last(node.int_or("axis", 0)) && i <= output; ++i)
    pick_run(picks.empty() ? 0 : picks.back() + 1, node.output(i));
  for (int64_t& pick : picks) pick = columns[normalize_axis(pick, width).value_or(0)];
  return picks.empty() ? columns : picks;
}

}  // namespace

std::vector<Categories> categories_of(const Value& input) {
  std::vector<Categories> all;
  std::unordered_set<const Value*> seen;
  for (std::vector pending{std::pair(&input, Categories{})}; !pending.empty();) {
    const auto [value, so_far] = pending.back();
    pending.pop_back();
    if (!value || !seen.insert(value).second) continue;
    for (const Use use : value->uses()) {
      const Node& node = *use.node;
      const std::string_view op = op_type_of(node.kind());
      Categories known = so_far;
      if (domain_of(node.kind()) == "ai.onnx.ml" || node.is("TfIdfVectorizer")) add_lists(node, known);
      // A single integer that is tested for equality is a setting, such as a sample rate.
      const bool is_setting = is_integer(input.type()) && input.facts.static_shape().and_then(element_count) == 1;
      if (node.is("Equal") && (is_setting || value->type() == ElementType::String)) {
        if (const Tensor* other = node.input(1 - use.index)->constant()) add_tensor(*other, known);
      }
      // One column of floats holds indices, as the first of a region of interest does.
      if (const auto extent = is_float(input.type()) && !known.columns.empty() ? indexed_extent(use) : std::nullopt) {
        constexpr int64_t most_listed = 64;
        const int64_t count = extent->constant().value_or(1);
        for (int64_t index = count - 1; index >= 0; index -= 1 + count / most_listed)
          known.numbers.push_back(static_cast<double>(index));
      }
      // Of an AffineGrid's size, the first is the batch. A side of 1 has no spacing.
      if (node.is("AffineGrid") && use.index == 1 && node.input(0)->rank() == 3 && value == &input) {
        const auto batch = static_cast<double>(node.input(0)->facts.shape->front().constant().value_or(1));
        all.append_range(std::array{Categories{{0}, {}, {batch}}, Categories{{1, 2, 3, 4}, {}, {2, 3, 5}}});
      }
      if (!known.words.empty() || !known.numbers.empty()) {
        all.push_back(std::move(known));
        continue;
      }
      const bool cuts_text = op == "Tokenizer" || op == "StringSplit";
      if (use.index != 0 || !(only_moves_data(node) || cuts_text || op == "Cast" || op == "StringNormalizer" ||
                              op == "ArrayFeatureExtractor" || op == "Imputer"))
        continue;
      for (size_t i = 0; i < node.outputs().size(); ++i) {
        pending.emplace_back(node.output(i), Categories{.columns = picked_columns(node, i, so_far.columns),
                                                        .are_tokens = so_far.are_tokens || cuts_text});
      }
    }
  }
  return all;
}

}  // namespace onnxsmith
