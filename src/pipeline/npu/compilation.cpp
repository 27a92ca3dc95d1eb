#include "pipeline/npu/compilation.h"

#include <algorithm>
#include <ranges>

#include "base/error.h"
#include "base/staging.h"
#include "measure/capture.h"
#include "passes/surgery/joining.h"
#include "passes/surgery/lookup.h"
#include "pipeline/callback.h"
#include "pipeline/loading.h"
#include "pipeline/workpiece.h"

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

std::vector<Compilation::Likeness> likenesses(const Json& list) {
  std::vector<Compilation::Likeness> all;
  for (const Json& each : list) all.push_back({each.at("name"), each.at("cosine")});
  return all;
}

class Compiler {
 public:
  Compiler(const OptimizeOptions& options, OptimizeResult& result)
      : options_(options), npu_(options.npu), result_(result), whole_(load_whole(*result.npu, result.output)) {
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

    Json request{{"model", fs::absolute(part.file).string()},
                 {"output", fs::absolute(staging.path(destination.filename())).string()},
                 {"platform", result_.target},
                 {"shape_sets", shapes_of(inputs)},
                 {"optimization_level", npu_.optimization_level.value_or(3)},
                 {"single_core", npu_.is_for_one_core},
                 {"algorithm", npu_.quantized_algorithm.empty() ? "normal" : npu_.quantized_algorithm},
                 {"method", npu_.quantized_method.empty() ? "channel" : npu_.quantized_method},
                 {"board", npu_.board},
                 {"calibration", Json::array()},
                 {"checks", Json::array()}};
    if (npu_.quantizes || npu_.checks)
      save_samples(inputs, outputs, fs::absolute(staging.path(".scratch-data")), request);
    constexpr double usual_timeout = 1800;
    const Json answer = call_python("rknn",
                                    {{"python", npu_.python.string()},
                                     {"timeout", npu_.timeout.value_or(usual_timeout)},
                                     {"verbose", npu_.shows_whole_log},
                                     {"request", request}},
                                    Errors::Shown);
    part.compiled = {destination,
                     answer.at("version"),
                     answer.at("npu_operators"),
                     answer.at("cpu_operators"),
                     npu_.checks ? (npu_.board.empty() ? "simulator" : "board") : "",
                     likenesses(answer.at("outputs")),
                     likenesses(answer.at("layers")),
                     stopwatch.seconds()};
    for (const std::string warning : answer.at("warnings"))
      result_.warnings.push_back(text("{}: {}", part.file.filename().string(), warning));
    if (!passes_check(part)) return false;
    staging.publish(std::nullopt);
    return true;
  }

 private:
  Json shapes_of(const Values& inputs) const {
    Json all = Json::array();
    for (const SizeSet& set : sets_) {
      Json shapes = Json::array();
      for (const Value* input : inputs) {
        shapes.push_back(Json::array());
        for (const Dim dim : input->facts.shape.value_or(Dims{Dim::unknown_size()})) {
          if (!size_in(dim, set)) refuse("a size of '{}' is open; pin it with --shape or --dim", input->name);
          shapes.back().push_back(*size_in(dim, set));
        }
      }
      if (std::ranges::find(all, shapes) == all.end()) all.push_back(shapes);
    }
    return all;
  }

  /// What the part's inputs and outputs hold in the whole, which has been checked against the original.
  void save_samples(const Values& inputs, const Values& outputs, const Path& folder, Json& request) {
    constexpr size_t most_of_one_shape = 3;
    Runtime runtime(options_.runtime);
    CapturePlan plan{
        .wanted = inputs, .inputs = result_.checked_on, .memory = options_.memory, .progress = options_.progress};
    plan.wanted.append_range(outputs);
    const Captures captures = capture_values(runtime, whole_.rewriter(), plan);
    if (captures.runs.empty()) refuse("its inputs could not be worked out: {}", captures.failure);
    std::map<std::vector<Ints>, size_t> seen;
    for (const auto& [number, capture] : std::views::enumerate(captures.runs)) {
      const Path place = folder / std::to_string(number);
      const auto tensors_of = [&](const Values& values) {
        std::vector<NamedTensor> tensors;
        for (const Value* value : values) tensors.push_back({capture.tensors.at(value), value->name});
        return tensors;
      };
      write_test_tensors(tensors_of(inputs), place, "input");
      if (npu_.quantizes && !capture.sample.origin.empty()) request["calibration"].push_back(place.string());
      std::vector<Ints> shapes;
      for (const NamedTensor& input : tensors_of(inputs)) shapes.push_back(input.tensor.dims());
      const Json& compiled = request["shape_sets"];
      if (!npu_.checks || std::ranges::find(compiled, Json(shapes)) == compiled.end() ||
          ++seen[shapes] > most_of_one_shape)
        continue;
      write_test_tensors(tensors_of(outputs), place, "output");
      request["checks"].push_back(place.string());
    }
  }

  bool passes_check(const NpuResult::Part& part) {
    const double lowest = npu_.lowest_cosine.value_or(npu_.quantizes ? 0.98 : 0.999);
    const Compilation& compiled = *part.compiled;
    const auto is_low = [&](const Compilation::Likeness& each) { return each.cosine < lowest; };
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

  const OptimizeOptions& options_;
  const NpuOptions& npu_;
  OptimizeResult& result_;
  Workpiece whole_;
  SizeSets sets_ = size_sets_of(options_.pins);
};

}  // namespace

std::string toolkit_version(const Path& python) {
  return call_python("rknn_version", {{"python", python.string()}}).at("version");
}

void check_npu_options(const OptimizeOptions& options) {
  const NpuOptions& npu = options.npu;
  if (!options.transform.lowering.target.chip) return;
  if (options.require_fused) refuse("--require-fused: an NPU's compiler does its own fusing");
  if (npu.cuts.size() > 1 && std::ranges::contains(npu.cuts, "auto")) refuse("--split takes auto or tensors, not both");
  for (const int64_t number : npu.cpu_parts) {
    if (npu.cuts.empty() || npu.splits_by_itself() || number < 1 || number > std::ssize(npu.cuts) + 1)
      refuse("--cpu-parts {}: give numbers from 1 of the parts that --split TENSOR makes", number);
  }
  if (!options.component.empty() && (npu.compiles || !npu.cuts.empty()))
    refuse("--split and --compile take one model; for several, write a recipe for onnxsmith build");
  if (npu.quantizes && options.data.empty())
    refuse("--precision int8: the NPU's quantization needs real inputs; give them with --data");
  if (npu.checks && !options.verify) refuse("--no-verify and --check exclude each other");
  if (npu.compiles && names_text_model(options.output)) refuse("--compile needs a binary model; write a .onnx file");
}

void compile_for_npu(const OptimizeOptions& options, OptimizeResult& result) {
  std::error_code absent;
  // What was compiled from the model that has just been replaced must not pass for this one's.
  fs::remove(compiled_path_for(result.npu->parts.front().file), absent);
  Compiler compiler(options, result);
  for (NpuResult::Part& part : result.npu->parts) {
    try {
      if (part.is_on_npu && !compiler.compile(part)) return;
    } catch (const InputError& error) {
      throw FileError(part.file, text("it is prepared, and kept, but could not be compiled: {}", error.what()));
    }
  }
}

}  // namespace onnxsmith
