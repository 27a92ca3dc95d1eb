#include "compile/replay.h"

#include "execute/loading.h"
#include "io/model_writer.h"

namespace onnxsmith {

Verification replay(Runtime& runtime, Model& model, const Path& path, const Path& scratch, std::vector<Trial> trials,
                    const JobOptions& job) {
  if (trials.empty())
    return {{Verdict::Cause::NothingToCompare, "no input set reaches these tensors; give one that does with --data"}};
  VerificationPlan plan{.candidate = runnable_file(model, path, scratch),
                        .expected = std::move(trials),
                        .tolerance = job.tolerance.value_or(tolerance_for(model)),
                        .memory = job.memory,
                        .progress = job.progress};
  return verify(runtime, std::move(plan));
}

SurgeryResult::Written describe_written(const Model& model, const Path& path, bool has_data_file) {
  return {path,
          has_data_file ? data_path_for(path) : Path(),
          "",
          take_statistics(model),
          inputs_of(*model.graph),
          outputs_of(*model.graph)};
}

}  // namespace onnxsmith
