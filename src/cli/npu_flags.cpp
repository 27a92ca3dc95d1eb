#include "cli/npu_flags.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/error.h"

namespace onnxsmith::cli {
std::vector<Argument> NpuFlags::arguments() {
  return {
      {"--split", &chosen_.cuts, "auto|TENSOR",
       "For an NPU: write a folder of NPU and CPU parts. Repeatable with tensors"},
      {"--cpu-parts", &cpu_parts_, "N,N", "Leave these of the parts between named tensors to the CPU"},
      {"--allow-misfits", &chosen_.allows_misfits, "",
       "Write the model even if nodes fail or overflow on the NPU, as when the toolkit is told its sizes later"},
      {"--compile", &chosen_.compiles, "", "Compile to .rknn too, with Rockchip's rknn-toolkit2"},
      {"--rknn-python", &python_, "PATH", "The Python that has it (default: $ONNXSMITH_RKNN_PYTHON)"},
      {"--optimization-level", &chosen_.optimization_level, "0-3", "That compiler's (default 3)"},
      {"--single-core", &chosen_.is_for_one_core, "", "Compile for one core of the NPU, which gives a smaller file"},
      {"--quantized-algorithm", &chosen_.quantized_algorithm, "normal|mmse|kl_divergence|gdq",
       "With --precision int8: normal (default), mmse, kl_divergence or gdq"},
      {"--quantized-method", &chosen_.quantized_method, "channel|layer",
       "With --precision int8: channel (default) or layer"},
      {"--compile-timeout", &chosen_.timeout, "SECONDS", "End a compiler that is silent for so long (default 1800)"},
      {"--check", &chosen_.checks, "", "Compile, and run the result in the vendor's simulator, layer by layer"},
      {"--board", &chosen_.board, "ID|any", "Check on this attached board instead"},
      {"--min-cosine", &chosen_.lowest_cosine, "X",
       "What that check asks of each output (default 0.999, or 0.98 in int8)"}};
}

NpuOptions NpuFlags::options(bool is_for_npu, const std::string& precision) {
  NpuOptions options = chosen_;
  options.checks = options.checks || !options.board.empty();
  options.compiles = options.compiles || options.checks;
  options.quantizes = is_for_npu && precision == "int8";
  constexpr std::array without_compiling{"--split", "--cpu-parts", "--allow-misfits", "--rknn-python"};
  for (const Argument& each : arguments()) {
    if (!each.is_given()) continue;
    if (!is_for_npu) refuse("{} is for an NPU; add --target rk3588", each.names);
    if (!options.compiles && !std::ranges::contains(without_compiling, each.names))
      refuse("{} needs --compile", each.names);
    if (each.names.starts_with("--quantized") && !options.quantizes) refuse("{} needs --precision int8", each.names);
  }
  if (!is_for_npu) return options;
  if (precision == "fp32" || precision == "int4") refuse("--precision {}: the NPU computes in fp16 or int8", precision);
  if (options.quantizes && !options.compiles)
    refuse("--precision int8 needs --compile, since the vendor's compiler quantizes");
  if (options.lowest_cosine && (!options.checks || std::isnan(*options.lowest_cosine) || *options.lowest_cosine > 1))
    refuse("--min-cosine needs --check, and a number up to 1");
  if (const int64_t level = options.optimization_level.value_or(0); level < 0 || level > 3)
    refuse("--optimization-level {}: choose from 0 to 3", level);
  if (const double seconds = options.timeout.value_or(1); !std::isfinite(seconds) || seconds <= 0)
    refuse("--compile-timeout {}: give seconds above 0", seconds);
  check_choice("--quantized-algorithm", options.quantized_algorithm, {"normal", "mmse", "kl_divergence", "gdq"});
  check_choice("--quantized-method", options.quantized_method, {"channel", "layer"});
  for (const std::string& number : cpu_parts_.empty() ? std::vector<std::string>{} : split(cpu_parts_, ","))
    options.cpu_parts.push_back(parse_integer(number).value_or(0));
  options.python = python_;
  return options;
}

}  // namespace onnxsmith::cli
