#include <algorithm>

#include "base/error.h"
#include "cli/builder_options.h"
#include "cli/file_flags.h"
#include "cli/job_flags.h"
#include "cli/quantize_flags.h"
#include "cli/report_flag.h"
#include "commands/import.h"
#include "report/json.h"
#include "report/terminal.h"

namespace onnxsmith::cli {
namespace {

struct Typed {
  ImportOptions options;
  FileFlags files;
  ReportFlag report;
  QuantizeFlags quantize;
  std::string provider = "cpu";
  std::string precision;
  std::string weights;
  std::string lora;
  std::string cache;
  std::vector<std::string> extra;
  bool no_calibrate = false;
  bool explain = false;

  std::vector<Argument> arguments() {
    std::vector<Argument> all{
        {"input,-i,--input", &files.input, "DIR",
         "A folder with config.json and .safetensors files, or hf://owner/name", true},
        {"-o,--output", &files.output, "DIR", "The folder for the package", true},
        {"-e,--execution-provider,--target", &provider, join(provider_names(), "|"), "Where it will run (default cpu)"},
        {"-p,--precision", &precision, "int4|int8|fp32|fp16",
         "As for the model's builder (default int4, which computes in fp32 for cpu, else in fp16)"},
        {"--weights", &weights, "int4|int8|float", "How matrices are stored; -p then names only the float type"},
        {"--lora", &lora, "DIR", "Merge this PEFT adapter"},
        {"-c,--cache-dir", &cache, "DIR", "Where an hf:// input is downloaded to"},
        {"--filename", &options.filename, "NAME", "The decoder's file (default model.onnx)"},
        {"--num-hidden-layers", &options.layers, "N", "Keep only the first N layers"},
        {"--exclude-embeds", &options.excludes_embeddings, "", "Take inputs_embeds in the place of input_ids"},
        {"--exclude-lm-head", &options.excludes_head, "", "Give hidden_states in the place of logits"},
        {"--include-hidden-states", &options.includes_hidden_states, "", "Give both"},
        {"--enable-cuda-graph", &options.captures_graph, "", "Have the runtime capture and replay CUDA graphs"},
        {"--config-only", &options.only_configures, "", "Write everything but the models"},
        {"--extra-options", &extra, "KEY=VALUE ...", "Options as onnxruntime-genai's builder takes them", false,
         Argument::Count::Many},
        {"--no-calibrate", &no_calibrate, "", "Convert to fp16 without measuring ranges, as --no-verify does too"},
        judge_by_parts_argument(options.job.judges_by_parts),
        {"-v,--explain", &explain, "", "List all that stays in floats or in fp32, with the reasons"}};
    all.append_range(quantize.arguments());
    all.append_range(files.arguments(false));
    all.push_back(report.argument());
    return all;
  }
};

Reply run(Typed& typed, bool as_json) {
  apply_builder_options(typed.extra, typed.arguments());
  // onnxruntime-genai's own builder names the weights with this flag.
  if (typed.precision.starts_with("int") && typed.weights.empty()) std::swap(typed.precision, typed.weights);
  check_choice("--execution_provider", typed.provider.empty() ? "''" : typed.provider, provider_names());
  check_choice("--precision", typed.precision, {"fp32", "fp16"});
  check_choice("--weights", typed.weights, {"int4", "int8", "float"});
  ImportOptions options = typed.options;
  OptimizeOptions& job = options.job;
  static_cast<JobOptions&>(job) = typed.files.options();
  options.lora = typed.lora;
  job.calibrate = job.verify && !typed.no_calibrate;
  job.transform.lowering.target = find_target(typed.provider);
  const bool computes_in_fp16 = job.transform.lowering.target.computes_in_fp16;
  const bool is_half = typed.precision.empty() ? computes_in_fp16 : typed.precision == "fp16";
  job.transform.precision = is_half ? Precision::Fp16 : Precision::Fp32;
  // The builder of text models keeps floats where it is given a float type. Phi-3.5-vision's always quantizes.
  if (typed.weights.empty() && !typed.precision.empty() && !has_vision(job.input)) typed.weights = "float";
  std::string note;
  if (typed.weights == "float") {
    typed.quantize.refuse_any("--weights");
  } else {
    note = typed.quantize.apply(job, typed.weights == "int8" ? 8 : 4);
    QuantizeOptions& quantize = *job.transform.quantize;
    if ((!computes_in_fp16 || !is_half) && !quantize.is_standard)
      quantize.accuracy_level = quantize.accuracy_level.value_or(4);
  }
  typed.report.check();
  const FolderResult result = import_checkpoint(options);
  typed.report.write(job, result);
  return {as_json ? to_json(result, typed.explain) : to_text(result, typed.explain), result.warnings, result.failure,
          result.failure.empty() ? done : failed_check, note};
}

}  // namespace

Command import_command() {
  const auto typed = std::make_shared<Typed>();
  return {"import", "Turn a Hugging Face checkpoint into a package for onnxruntime-genai, without PyTorch",
          "  onnxsmith import -i Phi-3.5-vision-instruct/ -o out/ -p fp16 -e cuda\n"
          "  onnxsmith import -i Llama-3.2-1B/ -o out/ --lora my-adapter/ --weights int8",
          typed->arguments(), [typed](bool as_json) { return run(*typed, as_json); }};
}

}  // namespace onnxsmith::cli
