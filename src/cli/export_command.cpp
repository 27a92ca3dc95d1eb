#include <utility>
#include "cli/command.h"

#include "report/build_views.h"
#include "report/progress_bar.h"

namespace onnxsmith::cli {

Command export_command() {
  struct Typed {
    ExportOptions options;
    std::string output;
    std::string lora;
  };
  const auto typed = std::make_shared<Typed>();
  ExportOptions& options = typed->options;
  return {
      "export",
      "Export a diffusers pipeline or a transformers model from PyTorch, with real sample inputs",
      "  onnxsmith export stable-diffusion-v1-5/ -o sd/ --lora style.safetensors --lora-scale 0.8\n"
      "  onnxsmith export openai/whisper-tiny -o whisper/\n\nNeeds pip install 'onnxsmith[export]'.",
      {{"source", &options.source, "NAME_OR_DIR", "A folder, or a name on the Hugging Face hub", true},
       {"-o,--output", &typed->output, "DIR", "The folder for the models", true},
       {"--only", &options.only, "COMPONENT", "Export only this, such as unet. Repeatable"},
       {"--lora", &typed->lora, "PATH", "Merge this LoRA into a diffusers pipeline"},
       {"--lora-scale", &options.lora_scale, "X", "Its strength (default 1)"},
       {"--clip-skip", &options.clip_skip, "N",
        "Take the text encoders' states so many layers earlier, as diffusers does"},
       {"--task", &options.task, "TASK", "optimum's name for what a transformers model does (default: by its class)"},
       {"--trust-remote-code", &options.trusts_remote_code, "", "Run Python code that comes with the model"},
       {"--overwrite", &options.overwrite, "", "Replace an earlier export; other files in the folder stay"}},
      [typed](bool as_json) {
        typed->options.output = typed->output;
        typed->options.lora = typed->lora;
        typed->options.progress = terminal_progress();
        const ExportResult result = export_model(std::exchange(typed->options, {}));
        return Reply{as_json ? to_json(result) : to_text(result), result.warnings};
      }};
}

}  // namespace onnxsmith::cli
