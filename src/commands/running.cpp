#include "commands/running.h"

#include <onnxsmith/engine.h>

#include <algorithm>
#include <cmath>
#include <deque>
#include <ranges>
#include <set>

#include "assess/assess.h"
#include "base/parallel.h"
#include "base/staging.h"
#include "base/stopwatch.h"
#include "base/system.h"
#include "execute/emulation.h"
#include "execute/loading.h"
#include "io/json_file.h"
#include "passes/surgery/assignment.h"
#include "publish/destination.h"
#include "publish/staged_folder.h"
#include "runtime/installed.h"

namespace onnxsmith {
namespace {

/// Our own failures name the file.
template <class Work>
auto in_engine(const Path& model, Work work) {
  try {
    return work();
  } catch (const Engine::Error& error) {
    const std::string cause = RunError(error.what()).cause();
    const bool lacks_it = cause.contains("has no provider");
    throw FileError(model,
                    cause + (lacks_it ? "; the extras cuda, webgpu, openvino and qnn of onnxsmith add more" : ""));
  }
}

Engine::Options engine_options(const Request& request, const Job& job) {
  Engine::Options engine{.provider = request.word("provider"),
                         .device_id = static_cast<int>(request.integer("device").value_or(0)),
                         .threads = thread_count()};
  for (const auto& [key, value] :
       parse_assignments(request.words("provider_option"), "--provider-option", "KEY=VALUE", false))
    engine.provider_options[key] = value;
  const Path runtime = job.runtime.empty() ? Path() : find_runtime_library(job.runtime);
  if (!runtime.empty()) engine.library = runtime;
  engine.plugin = request.has("plugin") ? std::filesystem::absolute(File::open(request.path("plugin"))->name())
                                        : installed_plugin(in_lower_case(engine.provider), runtime);
  return engine;
}

/// Real ones, or one synthetic set that the model takes.
std::vector<Sample> samples_for(const Job& job) {
  Runtime runtime(job.runtime);
  const InputSource inputs = inputs_for(job, runtime);
  if (!inputs.given.empty()) return inputs.given;
  const auto sample = timed_sample(inputs);
  if (!sample) throw FileError(job.input, "no synthetic inputs can be made for it; give real ones with --data");
  return {*sample};
}

Engine::Binding& bound_to(Engine::Model& model, const Sample& sample) {
  Engine::Shapes shapes;
  for (const Engine::Port& input : model.inputs()) {
    if (!sample.feeds.contains(input.name))
      throw Engine::Error(text("there is no tensor for its input '{}'", input.name));
    shapes[input.name] = sample.feeds.at(input.name).dims();
  }
  Engine::Binding& binding = model.bind(shapes);
  for (const Engine::Port& input : model.inputs()) {
    const auto tensor = in_element_type(sample.feeds.at(input.name), element_type_from_runtime(input.type));
    if (!tensor) throw Engine::Error(text("its input '{}' has another type", input.name));
    const Engine::Buffer& buffer = binding.input(input.name);
    if (buffer.bytes > 0) tensor->read(0, {static_cast<std::byte*>(buffer.data), buffer.bytes});
  }
  return binding;
}

double timed_run(Engine::Binding& binding) {
  const Stopwatch stopwatch;
  binding.run();
  return stopwatch.seconds();
}

RunResult::Summary summary_of(const NamedTensor& output) {
  RunResult::Summary summary{output.name, output.tensor.type(), output.tensor.dims(), NAN, NAN, NAN};
  std::vector<double> values = is_numeric(summary.type) ? output.tensor.doubles() : std::vector<double>{};
  summary.not_finite = static_cast<int64_t>(std::erase_if(values, [](double x) { return !std::isfinite(x); }));
  if (values.empty()) return summary;
  summary.lowest = std::ranges::min(values);
  summary.mean = std::ranges::fold_left(values, 0.0, std::plus{}) / static_cast<double>(values.size());
  summary.highest = std::ranges::max(values);
  return summary;
}

/// From a session of its own, since recording slows runs down.
std::vector<Benchmark::Operator> profile(Engine& engine, const Path& path, const Sample& sample, bool is_optimized,
                                         double run_seconds) {
  const int runs = static_cast<int>(std::clamp(0.5 / run_seconds, 1.0, 20.0));
  const Staging scratch(std::filesystem::temp_directory_path() / "onnxsmith-profile");
  Engine::Model& model =
      engine.load("profiled", path, {.is_optimized = is_optimized, .profile_prefix = scratch.path("trace")});
  Engine::Binding& binding = bound_to(model, sample);
  for (int run = 0; run <= runs; ++run) binding.run();
  const Json events = Json::parse(File::open(model.end_profiling())->read_all(), nullptr, false);
  engine.unload("profiled");
  std::map<std::string, std::pair<std::set<std::string>, double>> by_type;
  bool is_warm = false;
  for (const Json& event : events.is_array() ? events : Json::array()) {
    const std::string name = event.value("name", "");
    is_warm = is_warm || name == "model_run";
    if (!is_warm || !name.ends_with("_kernel_time")) continue;
    auto& [nodes, seconds] = by_type[event.at("args").value("op_name", "?")];
    nodes.insert(name);
    seconds += event.value("dur", 0.0) * 1e-6 / runs;
  }
  std::vector<Benchmark::Operator> operators;
  for (const auto& [type, sums] : by_type) operators.push_back({type, std::ssize(sums.first), sums.second});
  std::ranges::stable_sort(operators, std::greater{}, &Benchmark::Operator::seconds);
  return operators;
}

using Tensors = std::vector<NamedTensor>;
using Recorder = std::function<void(const Sample&, const Tensors& inputs, const Tensors& outputs, double seconds)>;

void run_in_engine(const Engine::Options& options, const Job& job, const Path& path, bool is_optimized,
                   const Recorder& record) {
  const PrintingAsErrors of_provider;
  Engine engine(options);
  const auto samples = samples_for(job);
  Engine::Model& model = engine.load("model", path, {.is_optimized = is_optimized});
  for (const Sample& sample : samples) {
    Engine::Binding& binding = bound_to(model, sample);
    const double seconds = timed_run(binding);
    const auto tensors_at = [&](const std::vector<Engine::Port>& ports) {
      Tensors tensors;
      for (const Engine::Port& port : ports) {
        const Engine::Buffer& buffer = &ports == &model.inputs() ? binding.input(port.name) : binding.output(port.name);
        const auto* bytes = static_cast<const std::byte*>(buffer.data);
        tensors.push_back(
            {Tensor::from_bytes(element_type_from_runtime(buffer.type), buffer.shape, {bytes, bytes + buffer.bytes}),
             port.name});
      }
      return tensors;
    };
    record(sample, tensors_at(model.inputs()), tensors_at(model.outputs()), seconds);
    model.release(binding);
  }
}

/// The model, inferred, if the CPU has no kernel for one of its nodes.
std::optional<Model> model_for_gpu(const Path& path) {
  Model model = load_model(path).model;
  const Inference inference(model);
  bool found = false;
  for_each_node(model, [&](const Node& node) { found = found || needs_expansion(node); });
  return found ? std::optional(std::move(model)) : std::nullopt;
}

void emulate(const Job& job, const Path& path, const Model& model, const Recorder& record) try {
  Runtime runtime(job.runtime);
  Runnable runnable(runtime, path, {.level = Session::Level::Basic, .rounds_to_16_bits = true}, job.memory);
  for (const Sample& sample : samples_for(job)) {
    const Stopwatch stopwatch;
    const Runs runs = runnable.run({&sample.feeds, 1});
    const double seconds = stopwatch.seconds();
    Tensors inputs;
    Tensors outputs;
    const Feeds fed = with_input_types(sample.feeds, model);
    for (const Value* input : model.graph->inputs()) {
      if (fed.contains(input->name) && !input->initializer) inputs.push_back({fed.at(input->name), input->name});
    }
    for (const Output& output : runs.at(0)) {
      if (output.tensors.size() != 1) throw RunError(text("its output '{}' is not a tensor", output.name));
      outputs.push_back({output.tensors[0], output.name});
    }
    record(sample, inputs, outputs, seconds);
  }
} catch (const RunError& error) {
  throw FileError(job.input, error.cause());
}

}  // namespace

RunResult run_model(const Request& request) {
  const Job job = job_of(request);
  const Path& path = job.input;
  const Path& output = job.output;
  const RunnableFile file(path);
  std::optional<StagedFolder> staging;
  const auto is_set = [](const std::string& name) { return name.starts_with("test_data_set_"); };
  if (!output.empty())
    staging.emplace(check_folder_destination(output, job, {path, job.inputs.data}, is_set),
                    StagedFolder::Options{"run", {job.overwrite}, is_set});
  RunResult result{.output = output};
  const Recorder record = [&](const Sample& sample, const Tensors& inputs, const Tensors& outputs, double seconds) {
    if (staging) {
      const Path folder = staging->path() / text("test_data_set_{}", result.runs.size());
      write_test_tensors(inputs, folder, "input");
      write_test_tensors(outputs, folder, "output");
    }
    result.runs.push_back(
        {describe(sample), outputs | std::views::transform(summary_of) | std::ranges::to<std::vector>(), seconds});
  };
  const Engine::Options options = engine_options(request, job);
  const auto for_gpu = in_lower_case(options.provider) == "cpu" ? model_for_gpu(file.path()) : std::nullopt;
  result.is_emulated = for_gpu.has_value();
  if (for_gpu) {
    emulate(job, file.path(), *for_gpu, record);
  } else {
    in_engine(path, [&] { run_in_engine(options, job, file.path(), request.flag("optimized"), record); });
  }
  if (staging) result.warnings = staging->publish();
  return result;
}

std::vector<Benchmark::Operator> time_by_operator(const Job& job, const Path& model, const Sample& sample,
                                                  double seconds) {
  const RunnableFile file(model);
  Engine::Options options{.threads = thread_count()};
  if (!job.runtime.empty()) options.library = find_runtime_library(job.runtime);
  return in_engine(model, [&] {
    Engine engine(options);
    return profile(engine, file.path(), sample, false, seconds);
  });
}

Benchmark benchmark(const Request& request) {
  constexpr int64_t fewest_runs = 5;
  constexpr int64_t most_runs = 1'000'000;
  const Job job = job_of(request);
  const auto runs = request.integer("runs");
  const double seconds = request.real("seconds").value();
  std::vector models{job.input};
  if (request.has("second")) models.push_back(request.path("second"));
  const PrintingAsErrors of_provider;
  Engine::Options settings = engine_options(request, job);
  // The threads of the model that waits would spin on the cores of the one that runs.
  settings.spins = models.size() == 1;
  const auto engine = in_engine(models[0], [&] { return std::make_unique<Engine>(settings); });
  const Sample sample = samples_for(job)[0];
  Benchmark result{describe(sample)};
  std::vector<Engine::Binding*> bindings;
  std::deque<RunnableFile> files;
  // The first session of a process also pays for the runtime's start, and for reading the file from disk.
  for (const Path& path : models) {
    in_engine(path, [&] { engine->load("cold", files.emplace_back(path).path(), {.is_optimized = true}); });
    engine->unload("cold");
  }
  for (const Path& path : models) {
    in_engine(path, [&] {
      const Stopwatch loading;
      Engine::Model& model = engine->load(std::to_string(bindings.size()), files[bindings.size()].path(),
                                          {.is_optimized = request.flag("optimized")});
      result.models.push_back({path, loading.seconds()});
      bindings.push_back(&bound_to(model, sample));
      for (int warming = 0; warming < 2; ++warming) bindings.back()->run();
    });
  }
  const Stopwatch clock;
  for (int64_t round = 0;
       runs ? round < *runs : round < fewest_runs || (clock.seconds() < seconds && round < most_runs); ++round) {
    job.progress("timing", runs ? static_cast<double>(round) / static_cast<double>(*runs)
                                : std::min(clock.seconds() / seconds, 1.0));
    // Each goes first in turn.
    for (size_t turn = 0; turn < models.size(); ++turn) {
      const size_t i = (turn + round) % models.size();
      result.models[i].seconds.push_back(in_engine(models[i], [&] { return timed_run(*bindings[i]); }));
    }
    if (models.size() == 2) result.ratios.push_back(result.models[1].seconds.back() / result.models[0].seconds.back());
  }
  for (size_t i = 0; i < models.size(); ++i) {
    engine->unload(std::to_string(i));
    result.models[i].operators = in_engine(models[i], [&] {
      return profile(*engine, files[i].path(), sample, request.flag("optimized"),
                     percentile(result.models[i].seconds, 0.5));
    });
  }
  return result;
}

}  // namespace onnxsmith
