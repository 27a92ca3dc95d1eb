#include "cli/commands.h"

#include "base/error.h"
#include "base/stopwatch.h"
#include "cli/report_file.h"
#include "commands/choose_precision.h"
#include "commands/hub_inputs.h"
#include "commands/import.h"
#include "io/callback.h"
#include "report/build_views.h"
#include "report/json.h"
#include "report/run_views.h"
#include "report/terminal.h"

namespace onnxsmith::cli {
namespace {

/// `more` is for the views of the result.
Reply reply_with(const Request& request, const auto& result, auto... more) {
  Reply reply{request.flag("json") ? to_json(result, more...) : to_text(result, more...)};
  if constexpr (requires { result.warnings; }) {
    for (const auto& warning : result.warnings) reply.warnings.push_back(Diagnostic(warning).text);
  }
  if constexpr (requires { result.failure; }) reply.error = result.failure;
  reply.status = reply.error.empty() ? done : failed_check;
  return reply;
}

auto timed(const auto& work, const auto& asked) {
  const Stopwatch stopwatch;
  auto result = work(asked);
  if constexpr (requires { result.seconds; }) result.seconds = stopwatch.seconds();
  return result;
}

template <auto work>
Reply simply(const Request& request) {
  return reply_with(request, timed(work, request));
}

/// `choose` is for --precision auto.
Reply run_goal(const Request& request, const auto& work, const auto& choose) {
  const bool chooses = request.word("precision") == "auto";
  const Goal goal = chooses ? goal_before_choosing(request) : goal_of(request);
  const ReportFile report(request);
  const auto result = timed(chooses ? choose : work, goal);
  report.write(goal, result);
  Reply reply = reply_with(request, result, request.flag("explain"));
  reply.notes = goal.request.notes;
  return reply;
}

Reply run_optimize(const Request& typed) {
  const Request request = with_hub_inputs(typed);
  return std::filesystem::is_directory(request.path("input")) ? run_goal(request, optimize_folder, choose_for_folder)
                                                              : run_goal(request, optimize_file, choose_for_file);
}

Reply run_compare(const Request& request) {
  const Job job = job_of(request);
  const ReportFile report(request);
  const Path candidate = request.path("candidate");
  const Comparison result = compare(job, candidate, request.flag("layers"));
  if (request.has("report")) {
    ModelReport models = report_on_models("", Json::parse(to_json(result)), job, candidate, !result.layers);
    if (result.layers) models.layers = result.layers;
    report.write(text("{} and {}", job.input.filename().string(), candidate.filename().string()), to_json(result),
                 {models});
  }
  const Verdict verdict = result.verification.verdict();
  return {reply_with(request, result).output, result.verification.warnings, verdict.reason,
          verdict.is_same() ? done : failed_check};
}

Reply run_build(const Request& request) {
  const Job job = job_of(request);
  const ReportFile report(request);
  BuildResult result;
  try {
    result = timed(build, request);
  } catch (const CheckFailure& failure) {
    report.write(job.input, error_json(failure.what()), {});
    throw;
  }
  std::vector<ModelReport> models;
  for (const BuildResult::Output& output : result.outputs) {
    if (request.has("report") && !request.flag("dry_run")) models.append_range(report_on_build(output.folder));
  }
  report.write(job.input, to_json(result), models);
  return {request.flag("json") ? to_json(result) : to_text(result, request.flag("dry_run")), result.warnings};
}

Reply run_cache(const Request& request) {
  constexpr double usual_days = 30;
  const bool prunes = request.word("action") == "prune";
  if (!prunes && (request.has("older_than") || request.has("max_size") || request.has("all")))
    refuse("cache list removes nothing; use cache prune");
  const double days = request.real("older_than").value_or(request.has("max_size") ? HUGE_VAL : usual_days);
  const Cache cache(request.path("cache"));
  const auto entries = prunes
                           ? cache.prune(days, request.flag("all") ? 0 : request.bytes("max_size").value_or(UINT64_MAX))
                           : cache.list(false);
  return {request.flag("json") ? to_json(cache.folder(), entries) : to_text(cache.folder(), entries, prunes)};
}

}  // namespace

std::span<const Command> commands() {
  static const std::vector<Command> all{
      {"optimize", command::optimize, "Simplify, fuse, convert and quantize models for a target, and check the result",
       "  onnxsmith optimize model.onnx -o fast.onnx\n"
       "  onnxsmith optimize embedder/ -o small/ --precision auto --data texts.txt --min-agreement 0.95\n"
       "  onnxsmith optimize sd-v1-5/ -o sd-v1-5-fp16/ --target cuda --precision fp16\n"
       "  onnxsmith optimize model.onnx -o portable.onnx --target onnx --dim batch=1\n"
       "  onnxsmith optimize model.onnx -o npu.onnx --target rk3588 --dim batch=1 --dim sequence=64,128 --compile\n\n"
       "The flags of ONNX Runtime's optimizer.py and optimize_pipeline.py are accepted too.",
       run_optimize},
      {"quantize", command::quantize, "Quantize to 4 or 8 bits without other rewrites, and measure the error",
       "  onnxsmith quantize model.onnx -o int4.onnx\n"
       "  onnxsmith quantize model.onnx -o mixed.onnx --data samples/ --bits-per-weight 5.5\n\n"
       "The flags of ONNX Runtime's matmul_nbits_quantizer and static_quantize_runner are accepted too.",
       run_optimize},
      {"import", command::import,
       "Turn a Hugging Face checkpoint into a package for onnxruntime-genai, without PyTorch",
       "  onnxsmith import -i Phi-3.5-vision-instruct/ -o out/ -p fp16 -e cuda\n"
       "  onnxsmith import -i Llama-3.2-1B/ -o out/ --lora my-adapter/ --weights int8",
       [](const Request& request) {
         return run_goal(with_builders_weights(with_hub_inputs(request)), import_checkpoint, choose_for_folder);
       }},
      {"export", command::exporting,
       "Export a diffusers, transformers or timm model from PyTorch, with real sample inputs",
       "  onnxsmith export stable-diffusion-v1-5/ -o sd/ --lora style.safetensors --lora-scale 0.8\n"
       "  onnxsmith export openai/whisper-tiny -o whisper/\n\nNeeds pip install 'onnxsmith[export]'.",
       simply<export_model>},
      {"build", command::build, "Run a recipe, and only the steps whose inputs have changed",
       "  onnxsmith build examples/sd15.toml --set model=my-model/ lora=style.safetensors --dry-run", run_build},
      {"cache", command::cache, "List what builds have cached, or prune it",
       "  onnxsmith cache list\n  onnxsmith cache prune --max-size 20G", run_cache},
      {"inspect", command::inspect,
       "Show a model's inputs, outputs, operators, sizes and FLOPs, without reading its weights",
       "  onnxsmith inspect model.onnx --dim batch=1 --dim sequence=128", simply<inspect>},
      {"run", command::run, "Run a model, and show or save its outputs",
       "  onnxsmith run model.onnx --data inputs.npz -o outputs/", simply<run_model>},
      {"bench", command::bench, "Time a model or two: loading, latency, and each operator",
       "  onnxsmith bench model.onnx fast.onnx --dim batch=1 --dim sequence=128", simply<benchmark>},
      {"compare", command::compare, "Run two models on the same inputs; exit 3 if their outputs differ",
       "  onnxsmith compare model.onnx fast.onnx --data inputs.npz", run_compare},
      {"edit", command::edit, "Change a model's inputs and outputs (names, types, sizes) and its metadata",
       "  onnxsmith edit clip.onnx -o text.onnx --keep-outputs last_hidden_state,hidden_states.-2 \\\n"
       "    --rename last_hidden_state=text_embeddings hidden_states.-2=hidden_states --input-type input_ids=int32",
       simply<edit>},
      {"extract", command::extract, "Cut out what lies between some tensors, as a model of its own",
       "  onnxsmith extract model.onnx -o block.onnx --inputs layer_1_out --outputs layer_2_out", simply<extract>},
      {"split", command::split, "Cut a model into parts that run one after another",
       "  onnxsmith inspect model.onnx --cuts\n  onnxsmith split model.onnx -o parts/ --at layer_6_out",
       simply<split_model>},
      {"make-tests", command::make_tests,
       "Cut each instance of a building block out as an ONNX test case, with the tensors that it gets in the model",
       "  onnxsmith make-tests unet.onnx --module GEGLU -o cases/", simply<make_tests>},
      {"completion", command::completion, "Print a script that completes commands and flags in a shell",
       R"sh(  eval "$(onnxsmith completion bash)")sh",
       [](const Request& request) { return Reply{completion_script(request)}; }},
      // Tells the Python package which files to download with a model.
      {"data-files", command::data_files, "", "",
       [](const Request& request) { return Reply{locations_json(read_data_locations(request.path("input")))}; }},
      {"internal-options", command::options, "", "", [](const Request&) { return Reply{option_listing()}; }},
  };
  return all;
}

std::vector<const Option*> options_of(const Command& command) {
  std::vector<const Option*> rows;
  for (const Option& option : option_table) {
    if ((option.commands & command.bit) != 0) rows.push_back(&option);
  }
  return rows;
}

}  // namespace onnxsmith::cli
