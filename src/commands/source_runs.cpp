#include "commands/source_runs.h"

#include "analysis/statistics.h"
#include "base/error.h"
#include "compile/optimize.h"
#include "execute/editable_model.h"

namespace onnxsmith {

std::vector<std::vector<Tensor>> last_outputs(const ModelSource& source, std::span<const DataSet> sets, size_t count,
                                              const Job& job) {
  Runtime runtime(job.runtime);
  EditableModel plain(ModelFile{source.spelled_out()});
  const Values& outputs = plain.model().graph->outputs();
  CapturePlan plan{.wanted = {outputs.end() - static_cast<ptrdiff_t>(count), outputs.end()},
                   .memory = job.memory,
                   .progress = job.progress};
  const InputProfile profile = profile_inputs(plain.model(), plain.inference());
  for (const DataSet& set : sets) plan.inputs.given.push_back(bind_data_set(set, profile));
  std::vector<std::vector<Tensor>> all;
  for (const Capture& capture : capture_values(runtime, plain.rewriter(), plan).runs) {
    std::vector<Tensor>& own = all.emplace_back();
    for (const Value* value : plan.wanted) own.push_back(capture.tensors.at(value));
  }
  if (all.size() != sets.size()) all.clear();
  return all;
}

void write_draft(const ModelSource& source, const Path& file, const Job& job) {
  constexpr int64_t most_in_int8 = 2'000'000'000;
  const bool is_large = take_statistics(source.build()).parameters > most_in_int8;
  Request request(command::import);
  request.add("input", job.input).add("output", file).add("verify", "false");
  request.add("precision", is_large ? "int4" : "int8").add("runtime", job.runtime);
  // It must load in the runtime that is here.
  request.add("runtime_version", text("1.{}", RuntimeVersion::parse(Runtime(job.runtime).version()).minor));
  Goal draft = goal_of(request);
  draft.job.external_data = true;
  draft.quantize->included = {"*"};
  draft.quantize->takes_embeddings = true;
  const OptimizeResult made = optimize(draft, {.source = source});
  if (!made.failure.empty()) throw InputError(made.failure);
}

}  // namespace onnxsmith
