#include "base/error.h"
#include "cli/job_flags.h"
#include "cli/quantize_flags.h"

namespace onnxsmith::cli {

Command quantize_command() {
  struct Typed {
    JobFlags job;
    QuantizeFlags quantize;
    std::string target = "cpu";
    std::string precision;
  };
  const auto typed = std::make_shared<Typed>();
  std::vector<Argument> arguments = typed->job.path_arguments();
  arguments.push_back({"--precision", &typed->precision, "int4|int8", "Default int4"});
  arguments.push_back({"--target", &typed->target, join(target_names(), "|"),
                       "Whose kernels' limits apply (default cpu); onnx gives the QDQ form"});
  arguments.append_range(typed->quantize.arguments());
  arguments.append_range(typed->job.other_arguments());
  const auto run = [typed](bool as_json) {
    const std::string& precision = typed->precision;
    if (!precision.empty() && precision != "int4" && precision != "int8")
      refuse("--precision {}: choose int4 or int8", precision);
    OptimizeOptions options = typed->job.options({.transform = {.only_quantizes = true}}, typed->target);
    const std::string note =
        typed->quantize.apply(options, precision.empty() ? std::nullopt : std::optional(precision == "int4" ? 4 : 8));
    options.transform.quantize->takes_any_size = true;
    return typed->job.run(options, as_json, false, note);
  };
  return {"quantize", "Store weights in 4 or 8 bits, change nothing else, and measure the loss",
          "  onnxsmith quantize model.onnx -o int4.onnx\n"
          "  onnxsmith quantize model.onnx -o mixed.onnx --data samples/ --bits-per-weight 5.5\n\n"
          "The flags of ONNX Runtime's matmul_nbits_quantizer are accepted too.",
          std::move(arguments), run};
}

}  // namespace onnxsmith::cli
