#pragma once

#include "base/progress.h"
#include "measure/comparison.h"
#include "measure/sample_inputs.h"

namespace onnxsmith {

struct Verification {
  enum class Verdict : uint8_t { Unchecked, Same, Different };

  Verdict verdict = Verdict::Unchecked;
  /// Why it is unchecked, or what differs.
  std::string reason;
  std::string runtime_version;
  std::vector<std::string> input_sets;
  /// The worst over all input sets, for each output.
  std::vector<Difference> differences;
  double tolerance = 0;
  std::vector<std::string> warnings;
};

struct VerificationPlan {
  Path reference;
  Path candidate;
  InputProfile profile;
  /// The user's inputs. Without any, `made_up_sets` are made up.
  std::vector<Sample> given;
  int made_up_sets = 2;
  /// Where among a SampleRecipe's attempts to start.
  int first_attempt = 0;
  double tolerance = 0;
  /// Let the tolerance grow somewhat for a model that the runtime's own optimizations move as much.
  bool allows_for_noise = true;
  Progress progress = no_progress;
};

/// How many input sets to make up for a model of this size.
int sets_worth_running(uint64_t weight_bytes);

/// Runs both models with the runtime's optimizations off, then the candidate at the default level. Only one
/// model is loaded at a time. Refuses given inputs that the reference rejects.
Verification verify(Engine& engine, VerificationPlan plan);

/// `verify` without the protection of a child process. It reports these stages, which tell who caused a crash.
Verification verify_in_process(Engine& engine, const VerificationPlan& plan);
inline constexpr std::string_view running_reference = "running the original";
inline constexpr std::string_view running_candidate = "running the result";

}  // namespace onnxsmith
