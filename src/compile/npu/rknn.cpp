#include "compile/npu/rknn.h"

#include <algorithm>

#include "analysis/data_flow.h"
#include "analysis/input_usage.h"
#include "analysis/views.h"
#include "base/error.h"
#include "base/signature.h"
#include "base/staging.h"
#include "base/stopwatch.h"
#include "execute/capture.h"
#include "execute/editable_model.h"
#include "execute/loading.h"
#include "io/callback.h"
#include "passes/surgery/joining.h"
#include "passes/surgery/lookup.h"
#include "publish/staged_parts.h"

namespace onnxsmith {
namespace {

namespace fs = std::filesystem;

/// The published model, or its parts as one, whose tensors are what each part takes and gives.
ModelFile load_whole(const NpuResult& npu, const Path& output) {
  if (!npu.is_split) return load_model(output);
  std::deque<ModelFile> files;
  std::vector<Model*> models;
  for (const NpuResult::Part& part : npu.parts) models.push_back(&files.emplace_back(load_model(part.file)).model);
  return {join_parts(read_parts(output), models)};
}

std::vector<NpuBinary::Likeness> likenesses(const Json& list) {
  std::vector<NpuBinary::Likeness> all;
  for (const Json& each : list) all.push_back({each.at("name"), each.at("cosine")});
  return all;
}

std::vector<NamedTensor> tensors_in(const Capture& run, const Values& values) {
  std::vector<NamedTensor> tensors;
  for (const Value* value : values) tensors.push_back({run.tensors.at(value), value->name});
  return tensors;
}

class Compiler {
 public:
  Compiler(const Goal& goal, OptimizeResult& result)
      : goal_(goal),
        job_(goal.job),
        asked_(goal.request),
        result_(result),
        whole_(load_whole(*result.npu, result.output)) {
    whole_.open();
    if (sets_.empty()) sets_.emplace_back();
  }

  /// Returns whether it passed its check.
  bool compile(NpuResult::Part& part) {
    const Stopwatch stopwatch;
    const Path destination = compiled_path_for(part.file);
    Staging staging(destination);
    const ModelFile file = load_model(part.file);
    const TensorIndex index(whole_.model());
    Values inputs;
    for (const Value* input : file.model.graph->inputs()) inputs.push_back(index.find(input->name));
    Values outputs;
    for (const Port& port : file.model.graph->ports) outputs.push_back(index.find(port.name));
    if (std::ranges::contains(inputs, nullptr) || std::ranges::contains(outputs, nullptr))
      refuse("a size crosses the cut as data, which the compiler cannot take; pin it with --dim");
    if (const auto scalar = std::ranges::find(inputs, 0, &Value::rank); scalar != inputs.end() && goal_.checks_on_npu())
      refuse("the toolkit cannot run a model whose input '{}' has no axes; use --compile without --check",
             (*scalar)->name);
    note_dropped_inputs(*file.model.graph, destination);
    const DataFlow flow(whole_.model());
    std::erase_if(outputs, [&](const Value* output) {
      if (!flow.is_data(output))
        result_.warnings.emplace_back(
            text("'{}' is a constant, which {} will lack", output->name, destination.filename().string()));
      return !flow.is_data(output);
    });

    Json request{{"model", fs::absolute(part.file).string()},
                 {"output", fs::absolute(staging.path(destination.filename())).string()},
                 {"platform", result_.target},
                 {"shape_sets", shapes_of(inputs)},
                 {"optimization_level", asked_.integer("optimization_level").value()},
                 {"single_core", asked_.flag("single_core")},
                 {"algorithm", asked_.word("quantized_algorithm")},
                 {"method", asked_.word("quantized_method")},
                 {"board", asked_.word("board")},
                 {"calibration", Json::array()},
                 {"checks", Json::array()}};
    const Path data = fs::absolute(staging.path(".scratch-data"));
    if (goal_.precision.has_integers()) request["calibration"] = save_calibration(inputs, data / "real");
    if (goal_.checks_on_npu()) {
      request["checks"] = save_checks(inputs, outputs, request["shape_sets"], data / "check");
      request["lowest_cosine"] = lowest_cosine();
      request["computed_elements"] = computed_elements(*file.model.graph, index);
    }
    const Json answer = call_python("rknn",
                                    {{"python", asked_.path("rknn_python").string()},
                                     {"timeout", asked_.real("compile_timeout").value()},
                                     {"verbose", asked_.flag("explain")},
                                     {"request", request}},
                                    Errors::Shown);
    part.compiled = {destination,
                     answer.at("version"),
                     answer.at("npu_operators"),
                     answer.at("cpu_operators"),
                     goal_.checks_on_npu() ? (asked_.word("board").empty() ? "simulator" : "board") : "",
                     likenesses(answer.at("outputs")),
                     likenesses(answer.at("layers")),
                     stopwatch.seconds()};
    for (const std::string warning : answer.at("warnings"))
      result_.warnings.emplace_back(text("{}: {}", part.file.filename().string(), warning));
    if (!passes_check(part)) return false;
    const Path name = destination.filename();
    if (result_.npu->is_split) sign_file(staging.path(name), parts_writer, name);
    staging.publish({job_.overwrite});
    return true;
  }

 private:
  /// The compiler drops an input whose values no node reads, and its simulator then takes each for another.
  void note_dropped_inputs(const Graph& part, const Path& compiled) {
    for (const Value* input : part.inputs()) {
      if (!std::ranges::all_of(input->uses(), [](Use use) { return only_measures(*use.node); })) continue;
      if (goal_.checks_on_npu())
        refuse("the toolkit cannot run a model that does not read its input '{}'; remove that with edit --freeze",
               input->name);
      result_.warnings.emplace_back(
          text("the input '{}' is not read, so {} will lack it", input->name, compiled.filename().string()));
    }
  }

  Json shapes_of(const Values& inputs) const {
    Json all = Json::array();
    for (const SizeSet& set : sets_) {
      Json shapes = Json::array();
      for (const Value* input : inputs) {
        shapes.push_back(Json::array());
        for (const Dim dim : input->facts.shape.value_or(Dims{Dim::unknown_size()})) {
          if (!size_in(dim, set)) refuse("a size of '{}' is dynamic; pin it with --shape or --dim", input->name);
          shapes.back().push_back(*size_in(dim, set));
        }
      }
      if (std::ranges::find(all, shapes) == all.end()) all.push_back(shapes);
    }
    return all;
  }

  double lowest_cosine() const {
    return asked_.real("min_cosine").value_or(goal_.precision.has_integers() ? 0.98 : 0.999);
  }

  int64_t computed_elements(const Graph& part, const TensorIndex& whole) const {
    int64_t count = 0;
    for (const Node& node : part) {
      for (const Value* output : node.outputs()) {
        const Value* inferred = output ? whole.find(output->name) : nullptr;
        if (inferred && inferred->facts.shape)
          count += size_in(product(*inferred->facts.shape), sets_.front()).value_or(0);
      }
    }
    return count;
  }

  /// What these tensors hold in the whole, which has been checked against the original.
  std::vector<Capture> capture(const Values& wanted, const InputSource& inputs) {
    Runtime runtime(job_.runtime);
    Captures captures =
        capture_values(runtime, whole_.rewriter(),
                       {.wanted = wanted, .inputs = inputs, .memory = job_.memory, .progress = job_.progress});
    if (captures.runs.empty()) refuse("its inputs could not be worked out: {}", captures.failure.text);
    return std::move(captures.runs);
  }

  /// The toolkit calibrates at the largest sizes only.
  Json save_calibration(const Values& inputs, const Path& stem) {
    const auto elements_in = [&](const SizeSet& set) {
      int64_t count = 0;
      for (const Value* input : inputs) count += size_in(product(*input->facts.shape), set).value();
      return count;
    };
    const auto largest = static_cast<int>(std::ranges::max_element(sets_, {}, elements_in) - sets_.begin());
    InputSource real = result_.inputs;
    std::erase_if(real.given, [](const Sample& sample) { return sample.origin.empty(); });
    for (Sample& sample : real.given) sample = sets_.size() > 1 ? resized(sample, real.profile, largest) : sample;
    Json folders = Json::array();
    for (const Capture& run : capture(inputs, real)) {
      folders.push_back(stem.string() + std::to_string(folders.size()));
      write_test_tensors(tensors_in(run, inputs), folders.back().get<std::string>(), "input");
    }
    return folders;
  }

  Json save_checks(const Values& inputs, const Values& outputs, const Json& compiled_shapes, const Path& stem) {
    constexpr size_t most_of_one_shape = 3;
    Values wanted = inputs;
    wanted.append_range(outputs);
    std::map<std::vector<Ints>, size_t> seen;
    Json folders = Json::array();
    // What a row gives that is masked all over rests on the digits of fp32, and nobody reads it.
    InputSource usual = result_.inputs;
    if (usual.profile.promise.padding == Padding::Any)
      usual.profile.promise = {Padding::Right, padding_masks(*whole_.model().graph)};
    for (const Capture& run : capture(wanted, usual)) {
      std::vector<Ints> shapes;
      for (const Value* input : inputs) shapes.push_back(run.tensors.at(input).dims());
      if (std::ranges::find(compiled_shapes, Json(shapes)) == compiled_shapes.end() ||
          ++seen[shapes] > most_of_one_shape)
        continue;
      folders.push_back(stem.string() + std::to_string(folders.size()));
      write_test_tensors(tensors_in(run, inputs), folders.back().get<std::string>(), "input");
      write_test_tensors(tensors_in(run, outputs), folders.back().get<std::string>(), "output");
    }
    if (folders.empty()) refuse("the original runs on no inputs of these sizes; give some with --data");
    return folders;
  }

  bool passes_check(const NpuResult::Part& part) {
    const double lowest = lowest_cosine();
    const NpuBinary& compiled = *part.compiled;
    const auto is_low = [&](const NpuBinary::Likeness& each) { return each.cosine < lowest; };
    const auto output = std::ranges::find_if(compiled.outputs, is_low);
    if (output == compiled.outputs.end()) return true;
    const auto layer = std::ranges::find_if(compiled.layers, is_low);
    result_.failure = text(
        "{}: on the {}, '{}' has a cosine of {:.5f} to the original, and --min-cosine asks for {}{}. "
        "The prepared model is kept, and {} was not written",
        part.file.string(), compiled.checked_on, output->name, output->cosine, lowest,
        layer == compiled.layers.end() ? "" : text("; the first layer below that is '{}'", layer->name),
        compiled.file.filename().string());
    return false;
  }

  const Goal& goal_;
  const Job& job_;
  const Request& asked_;
  OptimizeResult& result_;
  EditableModel whole_;
  SizeSets sets_ = size_sets_of(job_.pins);
};

}  // namespace

std::string toolkit_version(const Path& python) {
  return call_python("rknn_version", {{"python", python.string()}}).at("version");
}

void compile_for_npu(const Goal& goal, OptimizeResult& result) {
  std::error_code absent;
  // What was compiled from the model that has just been replaced must not pass for this one's.
  for (const NpuResult::Part& part : result.npu->parts) {
    if (goal.job.overwrite && part.is_on_npu) fs::remove(compiled_path_for(part.file), absent);
  }
  Compiler compiler(goal, result);
  for (NpuResult::Part& part : result.npu->parts) {
    try {
      if (part.is_on_npu && !compiler.compile(part)) return;
    } catch (const InputError& error) {
      const auto& misfits = result.npu->after.misfits;
      const auto known = std::ranges::find(misfits, Misfit::Effect::Fails, &NpuFit::Finding::effect);
      const bool is_likely = known != misfits.end() && !result.npu->is_split;
      throw FileError(part.file, text("it is prepared, and kept, but no .rknn was written: {}{}", error.what(),
                                      is_likely ? text(". The {} was expected to fail ({}); try --split auto",
                                                       known->where, known->reason)
                                                : ""));
    }
  }
}

}  // namespace onnxsmith
