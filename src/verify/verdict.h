#pragma once

#include "verify/comparison.h"
#include "verify/loss.h"

namespace onnxsmith {

class Packer;

/// What a check says of an output, or of a whole model.
struct Judgement {
  /// From the best to the worst.
  enum class Verdict : uint8_t { Same, Unchecked, Different };
  /// Of a difference, from the mildest to the gravest. It tells what can still be tried.
  enum class Cause : uint8_t {
    /// Quantizing costs more than is allowed.
    Loss,
    /// Mere rounding moves the original about as far, so the difference may be nobody's fault.
    Rounding,
    Mismatch,
    /// The target cannot run the result.
    Target,
  };

  Verdict verdict = Verdict::Unchecked;
  /// Why it is unchecked, or what differs.
  std::string reason;
  Cause cause = Cause::Mismatch;

  bool differs() const { return verdict == Verdict::Different; }
  /// Takes over the other if that is worse.
  void worsen(const Judgement& other);
};

/// An output's worst difference over all input sets, and what follows from it.
struct OutputVerdict : Difference, Judgement {
  double tolerance = 0;
  /// Set where it was found to differ, and mere rounding moves it too far in the original as well.
  bool amplifies_rounding = false;
  /// It passes all the same, because every part of the model does.
  bool is_judged_by_parts = false;
};

struct Verification {
  using Verdict = Judgement::Verdict;
  using Cause = Judgement::Cause;

  /// These three are the worst of `whole` and `differences`, once `settle` has been called.
  Verdict verdict = Verdict::Unchecked;
  std::string reason;
  Cause cause = Cause::Mismatch;

  /// What concerns no single output, such as a model that does not load.
  Judgement whole{Verdict::Same};
  std::vector<OutputVerdict> differences;
  /// For a model that amplifies rounding: each changed tensor, computed from the original's. The worst first.
  std::vector<Difference> parts;

  std::string runtime_version;
  std::vector<std::string> input_sets;
  /// The one on which the models differ most.
  size_t worst_set = 0;
  /// The highest of the outputs'.
  double tolerance = 0;
  std::vector<std::string> warnings;
  /// The GPU provider that the candidate ran on, besides the CPU.
  std::string provider;
  /// What quantizing costs as the candidate ships, and the layers that lose most.
  std::vector<OutputLoss> losses;
  std::vector<LayerLoss> worst_layers;
  /// When that is too much: each layer's share in it.
  std::vector<LayerEffect> layer_effects;

  static Verification skipped() { return {.reason = "--no-verify was given"}; }
  static Verification unfit_for_target(std::string why) { return {Verdict::Different, std::move(why), Cause::Target}; }

  bool differs_by(Cause wanted) const { return verdict == Verdict::Different && cause == wanted; }
  void settle();
};

void pack(Packer& packer, Verification& result);

}  // namespace onnxsmith
