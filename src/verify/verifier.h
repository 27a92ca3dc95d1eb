#pragma once

#include "analysis/assumptions.h"
#include "execute/chain.h"
#include "execute/sandbox.h"
#include "execute/trials.h"
#include "verify/quantization_audit.h"
#include "verify/verdict.h"

namespace onnxsmith {

struct VerificationPlan {
  Program reference;
  Program candidate;
  /// What the candidate must give, in the place of a reference to run.
  std::vector<Trial> expected;
  /// With `expected`: the levels at which it must.
  std::vector<Session::Level> levels{Session::Level::Unoptimized};
  InputSource inputs;
  /// What is not compared.
  std::vector<UnreadPadding> unread;
  double tolerance = 0;
  /// Let an output's tolerance grow somewhat if the runtime's own optimizations move it as much.
  bool allows_for_noise = true;
  Precisions precisions = Precisions::Same;
  /// Round the candidate's 16-bit values as a GPU does.
  bool rounds_to_16_bits = false;
  /// The provider that the candidate is meant for, unless that is the CPU's.
  std::string provider;
  /// It has its own integer arithmetic, and may lose much more than the CPU does with the same file.
  bool provider_approximates = false;
  /// For a quantized candidate. `tolerance` then holds with these weights put back, and `loss_limit` as it ships.
  FloatSources float_sources;
  LossLimit loss_limit;
  /// The user lets the layers' own losses stand for that of an output that amplifies rounding.
  bool judges_by_parts = false;
  std::vector<std::string> logit_outputs;
  std::vector<std::string> lone_labels;
  MemoryLimit memory;
  Progress progress = no_progress;

  /// Where the candidate meets the runtime's own optimizations on the CPU. A GPU gets only the basic ones of those.
  Session::Level level_in_use() const { return provider.empty() ? Session::Level::Default : Session::Level::Basic; }
};

/// Runs both models with the runtime's optimizations off, then the candidate with them, on its provider if the runtime
/// has that. Only one model is loaded at a time. Refuses given inputs that the reference rejects.
Verification verify(Runtime& runtime, VerificationPlan plan);

}  // namespace onnxsmith
