#include "verify/verdict.h"

#include <algorithm>

#include "base/packer.h"

namespace onnxsmith {

void Judgement::worsen(const Judgement& other) {
  if (other.verdict > verdict || (differs() && other.differs() && other.cause > cause)) *this = other;
}

void Verification::settle() {
  Judgement worst = whole;
  // Of outputs that fail alike, the message should name the one that is furthest off.
  std::vector<const OutputVerdict*> outputs;
  for (const OutputVerdict& each : differences) outputs.push_back(&each);
  std::ranges::stable_sort(outputs, std::greater{}, [](const OutputVerdict* each) {
    return std::pair(!each->fault.empty(), each->relative_error);
  });
  for (const OutputVerdict* each : outputs) {
    worst.worsen(*each);
    tolerance = std::max(tolerance, each->tolerance);
  }
  verdict = worst.verdict;
  reason = worst.reason;
  cause = worst.cause;
}

static void pack(Packer& packer, Judgement& each) { packer(each.verdict, each.reason, each.cause); }

static void pack(Packer& packer, Difference& each) {
  packer(each.output, each.error, each.relative_error, each.fault, each.is_decision);
}

static void pack(Packer& packer, OutputVerdict& each) {
  packer(static_cast<Difference&>(each), static_cast<Judgement&>(each), each.tolerance, each.amplifies_rounding,
         each.is_judged_by_parts);
}

static void pack(Packer& packer, OutputLoss& loss) {
  packer(loss.output, loss.cosine, loss.relative_error, loss.logits, loss.correlation);
}
static void pack(Packer& packer, LayerLoss& loss) { packer(loss.layer, loss.relative_error); }
static void pack(Packer& packer, LayerEffect& effect) { packer(effect.matrix, effect.excess); }

void pack(Packer& packer, Verification& result) {
  packer(result.verdict, result.reason, result.cause, result.whole, result.differences, result.parts,
         result.runtime_version, result.input_sets, result.worst_set, result.tolerance, result.warnings,
         result.provider, result.losses, result.worst_layers, result.layer_effects);
}

}  // namespace onnxsmith
