#pragma once

#include "base/diagnostic.h"
#include "runtime/runtime.h"
#include "verify/comparison.h"
#include "verify/loss.h"

namespace onnxsmith {

class Packer;

/// What a check says of an output, or of a whole model.
struct Verdict {
  /// From the best to the worst.
  enum class Status : uint8_t { Same, Unchecked, Different };
  /// It gives the status, and tells what can still be tried.
  enum class Cause : uint8_t {
    None,

    // Unchecked.
    Skipped,
    OutOfMemory,
    OriginalCrashes,
    /// The runtime does not load the original, or does not run it.
    OriginalFails,
    /// The original gives other results each time it runs.
    OriginalVaries,
    /// The inputs reach nothing, or give only NaN or zeros.
    NothingToCompare,

    // Different, from the mildest to the gravest.
    /// Quantizing costs more than is allowed.
    Loss,
    /// Mere rounding moves the original about as far, so the difference may be nobody's fault.
    Rounding,
    /// Also a result that does not run, or crashes the runtime.
    Mismatch,
    /// The target cannot run the result.
    Target,
    /// The result lacks what the user insists on.
    Requirement,
  };

  Cause cause = Cause::Skipped;
  /// Why it is unchecked, or what differs.
  std::string reason;

  static Verdict same() { return {Cause::None}; }
  /// For an original whose tensors could not be had.
  static Verdict unchecked(const Diagnostic& why) {
    return {why.is_out_of_memory() ? Cause::OutOfMemory : Cause::OriginalFails, why.text};
  }

  Status status() const { return is_same() ? Status::Same : (differs() ? Status::Different : Status::Unchecked); }
  bool is_same() const { return cause == Cause::None; }
  bool is_unchecked() const { return status() == Status::Unchecked; }
  bool differs() const { return cause >= Cause::Loss; }
  /// Takes over the other if that is worse.
  void worsen(const Verdict& other);
};

struct CheckedOutput {
  /// The worst over all input sets.
  Difference difference;
  Verdict verdict;
  double tolerance = 0;
  /// Set where it was found to differ, and mere rounding moves it too far in the original as well.
  bool amplifies_rounding = false;
  /// It passes all the same, because every part of the model does.
  bool is_judged_by_parts = false;
};

struct Verification {
  /// What concerns no single output, such as a model that does not load.
  Verdict whole;
  std::vector<CheckedOutput> outputs;
  /// For a model that amplifies rounding: each changed tensor, computed from the original's. The worst first.
  std::vector<Difference> parts;
  /// Set if that was tried in vain.
  Verdict parts_unchecked = Verdict::same();

  std::string runtime_version;
  std::vector<std::string> input_sets;
  /// The one on which the models differ most.
  size_t worst_set = 0;
  /// The highest of the outputs'.
  double tolerance = 0;
  std::vector<std::string> warnings;
  /// The provider that the candidate ran on, besides the CPU.
  std::string provider;
  Fallbacks fallbacks;
  /// What quantizing costs as the candidate ships, and the layers that lose most.
  std::vector<OutputLoss> losses;
  std::vector<LayerLoss> worst_layers;
  /// When that is too much: the layers that may be at fault, as Approximation::suspects has them.
  std::vector<LayerEffect> suspects;

  static Verification skipped() { return {{Verdict::Cause::Skipped, "--no-verify was given"}}; }

  /// The worst of `whole` and the outputs'.
  Verdict verdict() const;
  /// Whether more memory might have given another verdict.
  bool is_short_of_memory() const;
};

/// The one place that decides whether a result gets its name.
bool may_publish(const Verification& verification, bool must_be_verified);

void pack(Packer& packer, LayerEffect& effect);
void pack(Packer& packer, Verification& result);

}  // namespace onnxsmith
