#include "cli/command.h"
#include "cli/report_flag.h"
#include "compile/callback.h"
#include "report/build_views.h"
#include "report/json.h"
#include "report/progress_bar.h"

namespace onnxsmith::cli {

Command build_command() {
  struct Typed {
    BuildOptions options;
    std::string recipe;
    std::string output;
    std::string cache;
    RunFlags run;
    ReportFlag report;
  };
  const auto typed = std::make_shared<Typed>();
  BuildOptions& options = typed->options;
  constexpr auto many = Argument::Count::Many;
  std::vector<Argument> arguments{
      {"recipe", &typed->recipe, "FILE", "The recipe, in TOML", true},
      {"-o,--output", &typed->output, "DIR", "In the place of the recipe's output"},
      {"--set", &options.variables, "NAME=VALUE ...", "Give the recipe's variables other values", false, many},
      {"--only", &options.only, "COMPONENT ...", "Build only these", false, many},
      {"--skip", &options.skipped, "COMPONENT ...", "Not these", false, many},
      {"--variant", &options.variants, "NAME ...", "Build only these variants", false, many},
      {"--dry-run", &options.is_dry_run, "", "Say what would run, and why"},
      {"--overwrite", &options.overwrite, "", "Replace files in the output that no build wrote"},
      cache_argument(typed->cache),
      {"--scheduler", &options.scheduler, "ADDRESS",
       "Run the steps on this Dask cluster, whose workers see the same files"},
      typed->report.argument(),
      {"--internal-share", &options.share}};
  arguments.append_range(typed->run.arguments({"--memory-limit", "--runtime"}));
  return {"build", "Run a recipe, and only the steps whose inputs have changed",
          "  onnxsmith build examples/sd15.toml --set model=my-model/ lora=style.safetensors --dry-run",
          std::move(arguments), [typed](bool as_json) {
            BuildOptions chosen = typed->options;
            chosen.recipe = typed->recipe;
            chosen.output = typed->output;
            chosen.cache = typed->cache;
            chosen.runtime = typed->run.runtime;
            if (typed->run.memory_limit()) chosen.memory_limit = typed->run.memory;
            chosen.progress = terminal_progress();
            typed->report.check();
            BuildResult result;
            try {
              result = build(chosen);
            } catch (const CheckFailure& failure) {
              if (typed->report.is_given()) typed->report.write(typed->recipe, error_json(failure.what()), {});
              throw;
            }
            if (typed->report.is_given()) {
              std::vector<ModelReport> models;
              for (const BuildResult::Output& output : result.outputs) {
                if (!chosen.is_dry_run) models.append_range(report_on_build(output.folder));
              }
              typed->report.write(typed->recipe, to_json(result), models);
            }
            return Reply{as_json ? to_json(result) : to_text(result, chosen.is_dry_run), result.warnings};
          }};
}

}  // namespace onnxsmith::cli
