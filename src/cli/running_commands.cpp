#include "cli/command.h"
#include "report/progress_bar.h"
#include "report/run_views.h"

namespace onnxsmith::cli {
namespace {

/// What `run` and `bench` share.
struct EngineFlags {
  RunOptions chosen;
  RunFlags run;
  std::optional<int64_t> device;

  std::vector<Argument> arguments() {
    std::vector<Argument> all{
        {"--provider", &chosen.provider, "NAME", "cpu (default), cuda, or another that the runtime has"},
        {"--provider-option", &chosen.provider_options, "KEY=VALUE", "Repeatable"},
        {"--device", &device, "N", "The GPU's number"},
        {"--optimized", &chosen.is_optimized, "", "Switch ONNX Runtime's own graph optimization off"}};
    all.append_range(sizing_arguments(chosen.pins));
    all.append_range(run.arguments({"--data", "--mean", "--std", "--runtime"}));
    return all;
  }

  RunOptions options() const {
    RunOptions all = chosen;
    all.device = device.value_or(0);
    all.data = run.data;
    all.pixels = run.pixels();
    all.runtime = run.runtime;
    all.progress = terminal_progress();
    return all;
  }
};

}  // namespace

Command run_command() {
  struct Typed {
    std::string model;
    std::string output;
    bool overwrite = false;
    EngineFlags engine;
  };
  const auto typed = std::make_shared<Typed>();
  std::vector<Argument> arguments{
      {"model", &typed->model, "FILE", "The model", true},
      {"-o,--output", &typed->output, "DIR", "Save inputs and outputs here, as test_data_set_N"},
      {"--overwrite", &typed->overwrite, "", "Replace an existing output"}};
  arguments.append_range(typed->engine.arguments());
  return {"run", "Run a model, and show or save its outputs",
          "  onnxsmith run model.onnx --data inputs.npz -o outputs/", std::move(arguments), [typed](bool as_json) {
            const RunResult result = run_model(typed->model, typed->engine.options(), typed->output, typed->overwrite);
            return Reply{as_json ? to_json(result) : to_text(result), result.warnings};
          }};
}

Command bench_command() {
  struct Typed {
    std::string first;
    std::string second;
    std::optional<int64_t> runs;
    std::optional<double> seconds;
    EngineFlags engine;
  };
  const auto typed = std::make_shared<Typed>();
  std::vector<Argument> arguments{{"first", &typed->first, "FILE", "The model", true},
                                  {"second", &typed->second, "FILE", "Another, to time in turns with it"},
                                  {"--runs", &typed->runs, "N", "So many runs of each"},
                                  {"--seconds", &typed->seconds, "X", "Or for about so long (default 3)"}};
  arguments.append_range(typed->engine.arguments());
  return {"bench", "Time a model or two: loading, latency, and each operator",
          "  onnxsmith bench model.onnx fast.onnx --dim batch=1 --dim sequence=128", std::move(arguments),
          [typed](bool as_json) {
            std::vector<Path> models{typed->first};
            if (!typed->second.empty()) models.emplace_back(typed->second);
            const Benchmark result =
                benchmark(models, typed->engine.options(), typed->runs, typed->seconds.value_or(3));
            return Reply{as_json ? to_json(result) : to_text(result)};
          }};
}

}  // namespace onnxsmith::cli
