#include "compile/half_conversion.h"

#include "passes/expand/expand.h"

namespace onnxsmith {
namespace {

bool is_skip_norm(const Node& node) { return stores_inner_values(node) && node.kind().ends_with("LayerNormalization"); }

/// The norm that holds its sum keeps squares in fp16, and the plain norm does not.
bool unfuse_hot_norms(Rewriter& rewriter, const Ranges& ranges) {
  const size_t edits_before = rewriter.log().size();
  apply_rules(rewriter, {expansion_rule([&](const Node& node) {
                const auto stored = ranges.stored_peaks.find(&node);
                return is_skip_norm(node) && stored != ranges.stored_peaks.end() && stored->second > safe_fp16_peak;
              })});
  return rewriter.log().size() > edits_before;
}

}  // namespace

Fp16Conversion convert_to_fp16(Rewriter& rewriter, const Target& target, const Fp16Options& options,
                               const RangeMeter& calibrate) {
  Ranges ranges = calibrate ? calibrate() : Ranges{};
  auto rescaled = rescale_hot_streams(rewriter, ranges);
  if (!rescaled.empty()) ranges = calibrate();
  if (unfuse_hot_norms(rewriter, ranges)) ranges = calibrate();
  Fp16Conversion conversion{narrow(rewriter, target, options, ranges), calibrate && ranges.failure.empty(),
                            ranges.failure};
  conversion.report.rescaled = std::move(rescaled);
  return conversion;
}

void unfuse_hot_half_norms(Rewriter& rewriter, const RangeMeter& calibrate) {
  bool has_any = false;
  for_each_node(rewriter.model(), [&](const Node& node) {
    has_any = has_any || (is_skip_norm(node) && node.output()->type() == ElementType::Float16);
  });
  if (has_any && calibrate) unfuse_hot_norms(rewriter, calibrate());
}

}  // namespace onnxsmith
