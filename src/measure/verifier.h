#pragma once

#include "measure/chain.h"
#include "measure/comparison.h"
#include "measure/quantization_audit.h"
#include "measure/sandbox.h"
#include "measure/trials.h"

namespace onnxsmith {

struct Verification {
  enum class Verdict : uint8_t { Unchecked, Same, Different };
  Verdict verdict = Verdict::Unchecked;
  /// Why it is unchecked, or what differs.
  std::string reason;
  std::string runtime_version;
  std::vector<std::string> input_sets;
  /// The one on which the models differ most.
  size_t worst_set = 0;
  /// The worst over all input sets, for each output.
  std::vector<Difference> differences;
  double tolerance = 0;
  /// How far mere rounding moves the reference's outputs, if that could explain the whole difference.
  double chaos = 0;
  std::vector<std::string> warnings;
  /// The GPU provider that the candidate ran on, besides the CPU.
  std::string provider;
  /// What quantizing costs as the candidate ships, and the layers that lose most.
  std::vector<OutputLoss> losses;
  std::vector<LayerLoss> worst_layers;
};

struct VerificationPlan {
  Program reference;
  Program candidate;
  /// What the candidate must give, in the place of a reference to run.
  std::vector<Trial> expected;
  InputSource inputs;
  double tolerance = 0;
  /// Let the tolerance grow somewhat for a model that the runtime's own optimizations move as much.
  bool allows_for_noise = true;
  /// Let it grow too for a model that rounding its weights alone moves as much.
  bool allows_for_weights = false;
  Precisions precisions = Precisions::Same;
  /// Round the candidate's 16-bit values as a GPU does.
  bool rounds_halves = false;
  /// The GPU provider that the candidate is meant for, if any.
  std::string provider;
  /// For a quantized candidate. `tolerance` then holds with these weights put back.
  FloatWeights float_weights;
  std::vector<std::string> logit_outputs;
  MemoryLimit memory;
  Progress progress = no_progress;
};

/// Runs both models with the runtime's optimizations off, then the candidate at the default level, on its provider
/// if the runtime has that. Only one model is loaded at a time. Refuses given inputs that the reference rejects.
Verification verify(Runtime& runtime, VerificationPlan plan);

}  // namespace onnxsmith
