#include "pipeline/half_conversion.h"

#include "passes/expand/expand.h"

namespace onnxsmith {
namespace {

/// The norm that holds its sum keeps squares in fp16, and the plain norm does not.
bool unfuse_hot_norms(Rewriter& rewriter, const Ranges& ranges) {
  const size_t edits_before = rewriter.log().size();
  apply_rules(rewriter, {expansion_rule([&](const Node& node) {
                const auto stored = ranges.stored_peaks.find(&node);
                return node.kind().ends_with("LayerNormalization") && stored != ranges.stored_peaks.end() &&
                       stored->second > safe_half_peak;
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

}  // namespace onnxsmith
