#include "commands/surgery.h"

#include <algorithm>

#include "assess/sentence_folder.h"
#include "base/error.h"
#include "execute/editable_model.h"
#include "execute/loading.h"
#include "io/model_writer.h"
#include "io/parts_file.h"
#include "ir/names.h"
#include "passes/surgery/cutting.h"
#include "passes/surgery/interface.h"
#include "passes/surgery/lookup.h"
#include "publish/staged_parts.h"

namespace onnxsmith {
namespace {

void refuse_training_graphs(const Model& model) {
  if (model.has_training_info) refuse("it cannot be changed: {}", why_not_rewritable(model));
}

void conclude(SurgeryResult& result, Verification verification, const Job& job) {
  result.output = job.output;
  for (const SurgeryResult::Written& model : result.models) {
    for (const auto* terminals : {&model.inputs, &model.outputs}) {
      for (const auto& [name, type, has_default] : *terminals) {
        if (type.is_tensor && !type.shape)
          result.warnings.push_back(
              text("the rank of '{}' is not known; ONNX Runtime runs such a model, but onnx.checker rejects it", name));
      }
    }
  }
  result.verification = job.verify ? std::move(verification) : Verification::skipped();
  result.warnings.append_range(result.verification.warnings);
  result.failure = verification_failure(result.verification, job);
}

void summarize(std::vector<Trial>& trials, const Summary& summary, const std::string& output) {
  std::erase_if(trials, [&](const Trial& each) {
    return each.outputs[0].name != output || !summary.fits(each.outputs[0].tensors[0], each.sample.feeds);
  });
  for (auto& [sample, outputs] : trials) outputs[0].tensors[0] = summary.expected(outputs[0].tensors[0], sample.feeds);
}

/// Writes one model, checks it by the tensors of `original`, and publishes it.
void write_and_verify(Model& model, EditableModel& original, const Origins& origins, CapturePlan plan, Runtime& runtime,
                      const Job& job, SurgeryResult& result, const Summary& summary = {}) {
  const WriteOptions writing{job.external_data, job.progress};
  if (needs_data_file(model, writing)) check_destination(data_path_for(job.output), job, original.file().data_files);
  StagedModel staged(model, job.output, writing);
  result.models = {describe_written(model, job.output, staged.has_data_file())};
  Verification verification;
  if (std::ranges::none_of(origins.outputs, &Origin::value)) {
    verification.whole = {Verdict::Cause::NothingToCompare,
                          "the original has no tensor that an output could be compared with"};
  } else if (job.verify) {
    plan.wanted = origins.values();
    plan.memory = job.memory;
    plan.progress = job.progress;
    const Captures captures = capture_values(runtime, original.rewriter(), plan);
    std::vector<Trial> trials = origins.trials(captures);
    if (!summary.empty()) summarize(trials, summary, model.graph->ports[0].name);
    verification = captures.runs.empty()
                       ? Verification{Verdict::unchecked(captures.failure)}
                       : replay(runtime, model, staged.path(), staged.scratch_path("result"), std::move(trials), job);
  }
  conclude(result, std::move(verification), job);
  if (result.failure.empty()) staged.publish(publishing_of(job));
}

/// Without named outputs, those that depend on the named inputs.
Values default_outputs(const Model& model, const Values& inputs) {
  Values outputs = model.graph->outputs();
  std::erase_if(outputs, [&](Value* output) {
    bool is_reached = inputs.empty();
    for (const Node* node : ancestors_of({output})) {
      for (const Value* read : dependencies(*node)) is_reached = is_reached || std::ranges::contains(inputs, read);
    }
    return !is_reached || std::ranges::contains(inputs, output);
  });
  if (outputs.empty()) refuse("--inputs: no output of the model is computed from them; name some with --outputs");
  return outputs;
}

Summary summary_of(const Request& request) {
  using enum Summary::Kind;
  const std::string pooling = request.word("pooling");
  if (!pooling.empty() && request.flag("last_position")) refuse("--pooling and --last-position exclude each other");
  const std::map<std::string, Summary::Kind> kinds{{"", request.flag("last_position") ? LastPosition : None},
                                                   {"mean", Mean},
                                                   {"max", Maximum},
                                                   {"first", FirstToken},
                                                   {"last", LastToken}};
  Summary summary = pooling == "auto" ? pooling_beside(request.path("input")) : Summary{kinds.at(pooling)};
  summary.normalizes = summary.normalizes || request.flag("normalize");
  summary.mask = request.word("mask");
  if (!summary.mask.empty() && !summary.pools()) refuse("--mask needs --pooling");
  if (!summary.mask.empty() && summary.kind == FirstToken) refuse("--mask: pooling the first position needs no mask");
  return summary;
}

}  // namespace

Verification replay(Runtime& runtime, Model& model, const Path& path, const Path& scratch, std::vector<Trial> trials,
                    const Job& job) {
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

SurgeryResult edit(const Request& request) {
  const Job job = job_of(request);
  const InterfaceEdits edits{
      request.words("rename"),      request.words("keep_outputs"), request.words("add_outputs"),
      request.words("input_types"), request.words("freeze"),       job.pins,
      request.words("rename_dims"), request.words("metadata"),     request.words("remove_metadata")};
  CapturePlan plan;
  const auto prepare = [&](Model& model) {
    refuse_training_graphs(model);
    plan.fixed = edit_inputs(model, edits);
  };
  EditableModel edited(job.input, prepare);
  check_destination(job.output, job, edited.file().data_files);
  Model& model = edited.model();
  Summary summary = summary_of(request);
  const Correspondence names = about_file(job.input, [&] {
    if (needs_inlining(model, edits) || !summary.empty()) edited.open();
    check_pins(job.input, edits.pins, edited.inference());
    if (!edits.pins.empty() || !edits.frozen_inputs.empty()) declare_facts(model);
    Correspondence found = edit_interface(edited.rewriter(), edits);
    if (summary.empty()) return found;
    auto first = found.outputs.extract(model.graph->ports.empty() ? "" : model.graph->ports[0].name);
    found.warnings.append_range(summarize_output(edited.rewriter(), summary, first && first.key() != first.mapped()));
    if (first) found.outputs[model.graph->ports[0].name] = first.mapped();
    return found;
  });
  if (!edits.kept_outputs.empty()) drop_uncalled_functions(model);
  assign_names(model);

  Runtime runtime(job.runtime);
  EditableModel original(job.input);
  SurgeryResult result{.warnings = names.warnings};
  if (summary.pools() && summary.kind != Summary::Kind::FirstToken)
    result.pooled = summary.mask.empty() ? "all positions" : text("where '{}' is not {}", summary.mask, summary.mark);
  Origins origins;
  if (job.verify) {
    plan.inputs = result.uses(inputs_for(job, runtime, prepare));
    original.open();
    const TensorIndex index(original.model());
    for (const auto& [fresh, old] : names.inputs) origins.inputs.push_back({fresh, index.find(old)});
    for (const Port& port : model.graph->ports) {
      if (names.outputs.contains(port.name))
        origins.outputs.push_back({port.name, index.find(names.outputs.at(port.name))});
    }
  }
  write_and_verify(model, original, origins, std::move(plan), runtime, job, result, summary);
  return result;
}

SurgeryResult extract(const Request& request) {
  const Job job = job_of(request);
  const Words inputs = request.words("inputs");
  const Words outputs = request.words("outputs");
  if (inputs.empty() && outputs.empty()) refuse("name the tensors to cut at, with --inputs, --outputs or both");
  EditableModel whole(job.input, refuse_training_graphs);
  check_destination(job.output, job, whole.file().data_files);
  whole.open();
  SurgeryResult result;
  Piece piece = about_file(job.input, [&] {
    const TensorIndex index(whole.model());
    const Values starts = index.get_all(inputs, "--inputs");
    Piece cut =
        extract_piece(whole.model(), starts,
                      outputs.empty() ? default_outputs(whole.model(), starts) : index.get_all(outputs, "--outputs"));
    for (size_t i = 0; i < cut.inputs.size(); ++i) {
      const Value& input = *cut.model.graph->inputs()[i];
      if (i < starts.size() && input.uses().empty())
        result.warnings.push_back(text("no output depends on '{}'", input.name));
      if (i >= starts.size() && !starts.empty())
        result.warnings.push_back(text("'{}' crosses the cut too, and is an input as well", input.name));
    }
    return cut;
  });
  Runtime runtime(job.runtime);
  write_and_verify(piece.model, whole, origins_of(piece),
                   {.inputs = job.verify ? result.uses(inputs_for(job, runtime)) : InputSource{}}, runtime, job,
                   result);
  return result;
}

SurgeryResult split_model(const Request& request) {
  const Job job = job_of(request);
  EditableModel whole(job.input, refuse_training_graphs);
  StagedParts staged(whole.model(), job, files_of(job, whole.file().data_files));
  whole.open();
  std::vector<Piece> pieces = about_file(job.input, [&] {
    const TensorIndex index(whole.model());
    std::vector<Values> tensors;
    for (const std::string& cut : request.words("at")) tensors.push_back(index.get_all({cut}, "--at"));
    return split_into_pieces(whole.model(), std::move(tensors), "--at");
  });
  Runtime runtime(job.runtime);
  SurgeryResult result;
  VerificationPlan plan{.inputs = job.verify ? result.uses(inputs_for(job, runtime)) : InputSource{},
                        .tolerance = job.tolerance.value_or(tolerance_for(whole.model())),
                        .allows_for_noise = !job.tolerance,
                        .memory = job.memory,
                        .progress = job.progress};

  for (Piece& piece : pieces) {
    const auto [path, has_data_file] = staged.add(piece.model);
    result.models.push_back(describe_written(piece.model, path, has_data_file));
  }
  conclude(result, job.verify ? staged.verify(std::move(plan), runtime) : Verification::skipped(), job);
  result.output = job.output / parts_file_name;
  if (result.failure.empty()) result.warnings.append_range(staged.publish());
  return result;
}

}  // namespace onnxsmith
