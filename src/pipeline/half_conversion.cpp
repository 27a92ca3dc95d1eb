#include "pipeline/half_conversion.h"

#include "passes/expand/expand.h"

namespace onnxsmith {
namespace {

bool is_skip_norm(const Node& node) { return stores_inner_values(node) && node.kind().ends_with("LayerNormalization"); }

/// The norm that holds its sum keeps squares in fp16, and the plain norm does not.
bool unfuse_hot_norms(Rewriter& rewriter, const Ranges& ranges) {
  const size_t edits_before = rewriter.log().size();
  apply_rules(rewriter, {expansion_rule([&](const Node& node) {
                const auto stored = ranges.stored_peaks.find(&node);
                return is_skip_norm(node) && stored != ranges.stored_peaks.end() && stored->second > safe_half_peak;
              })});
  return rewriter.log().size() > edits_before;
}

}  // namespace

HalfConversion convert_to_half(Rewriter& rewriter, const Target& target, const HalfOptions& options,
                               const Calibrator& calibrate) {
  Ranges ranges = calibrate ? calibrate() : Ranges{};
  auto rescaled = rescale_hot_streams(rewriter, ranges);
  if (!rescaled.empty()) ranges = calibrate();
  if (unfuse_hot_norms(rewriter, ranges)) ranges = calibrate();
  HalfConversion conversion{narrow(rewriter, target, options, ranges), calibrate && ranges.failure.empty(),
                            ranges.failure};
  conversion.report.rescaled = std::move(rescaled);
  return conversion;
}

void unfuse_hot_half_norms(Rewriter& rewriter, const Calibrator& calibrate) {
  bool has_any = false;
  for_each_node(rewriter.model(), [&](const Node& node) {
    has_any = has_any || (is_skip_norm(node) && node.output()->type() == ElementType::Float16);
  });
  if (has_any && calibrate) unfuse_hot_norms(rewriter, calibrate());
}

}  // namespace onnxsmith
