#include "verify/verdict.h"

#include <algorithm>

#include "base/packer.h"

namespace onnxsmith {

void Verdict::worsen(const Verdict& other) {
  if (other.status() > status() || (differs() && other.cause > cause)) *this = other;
}

Verdict Verification::verdict() const {
  // Of outputs that fail alike, the message should name the one that is furthest off.
  std::vector<CheckedOutput> sorted = outputs;
  std::ranges::stable_sort(sorted, std::greater{}, [](const CheckedOutput& each) {
    return std::pair(!each.difference.fault.empty(), each.difference.relative_error);
  });
  Verdict worst = whole;
  for (const CheckedOutput& each : sorted) worst.worsen(each.verdict);
  if (!parts_unchecked.is_same())
    worst.reason += "; and it could not be checked part by part: " + parts_unchecked.reason;
  return worst;
}

bool Verification::is_short_of_memory() const {
  constexpr auto lack = Verdict::Cause::OutOfMemory;
  return whole.cause == lack || parts_unchecked.cause == lack ||
         std::ranges::contains(outputs, lack, [](const CheckedOutput& each) { return each.verdict.cause; });
}

bool may_publish(const Verification& verification, bool must_be_verified) {
  const Verdict verdict = verification.verdict();
  return verdict.is_same() || (verdict.is_unchecked() && !must_be_verified);
}

static void pack(Packer& packer, Verdict& each) { packer(each.cause, each.reason); }

static void pack(Packer& packer, Difference& each) {
  packer(each.output, each.error, each.relative_error, each.fault, each.is_decision);
}

static void pack(Packer& packer, CheckedOutput& each) {
  packer(each.difference, each.verdict, each.tolerance, each.amplifies_rounding, each.is_judged_by_parts);
}

static void pack(Packer& packer, OutputLoss& loss) {
  packer(loss.output, loss.cosine, loss.relative_error, loss.logits, loss.correlation, loss.count);
}
static void pack(Packer& packer, LayerLoss& loss) { packer(loss.layer, loss.relative_error); }
void pack(Packer& packer, LayerEffect& effect) { packer(effect.layer, effect.excess, effect.cost); }

void pack(Packer& packer, Verification& result) {
  packer(result.whole, result.outputs, result.parts, result.parts_unchecked, result.runtime_version, result.input_sets,
         result.worst_set, result.tolerance, result.warnings, result.provider, result.fallbacks, result.losses,
         result.worst_layers, result.suspects);
}

}  // namespace onnxsmith
