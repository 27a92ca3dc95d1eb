#include "passes/lower/group_experts.h"

#include <ranges>

#include "passes/lower/lower.h"
#include "rewrite/builder.h"

namespace onnxsmith {
namespace {

/// With the whole, as many buffers as every device can bind.
constexpr int64_t most_parts = 7;

bool join_in_groups(Node& concat, Rewriter& rewriter) {
  if (std::ssize(concat.inputs()) <= most_parts || concat.int_or("axis", 0) != 0) return false;
  const Builder b(rewriter);
  Values groups;
  for (const auto& group : concat.inputs() | std::views::chunk(most_parts))
    groups.push_back(b.concat(group | std::ranges::to<Values>(), 0));
  return rewriter.replace(concat.output(), b.concat(groups, 0));
}

bool split_in_groups(Node& split, Rewriter& rewriter) {
  const int64_t count = std::ssize(split.outputs());
  if (count <= most_parts || split.int_or("axis", 0) != 0 || !split.input(1)) return false;
  const Builder b(rewriter);
  Values lengths;
  Values totals;
  for (int64_t first = 0; first < count; first += most_parts) {
    lengths.push_back(b.slice(split.input(1), 0, first, first + most_parts));
    totals.push_back(b("ReduceSum", {lengths.back()}));
  }
  const Values groups = rewriter.emit_node("Split", {split.input(0), b.concat(totals, 0)}, {}, totals.size()).outputs();
  Values parts;
  for (const auto& [rows, own] : std::views::zip(groups, lengths))
    parts.append_range(
        rewriter.emit_node("Split", {rows, own}, {}, std::min(most_parts, count - std::ssize(parts))).outputs());
  return rewriter.replace(split, parts);
}

}  // namespace

Rules group_experts() {
  return {{lowering_rule, {"Concat"}, Exactness::Exact, join_in_groups},
          {lowering_rule, {"Split"}, Exactness::Exact, split_in_groups}};
}

}  // namespace onnxsmith
