#include "cli/runtime_flags.h"

#include <ranges>

#include "base/error.h"

namespace onnxsmith::cli {
namespace {

/// The rules that each switch turns off.
const std::map<std::string, std::vector<std::string>> disabling{
    {"--disable-attention", {"fuse-attention"}},
    {"--disable-layer-norm", {"fuse-layer-norm", "fuse-rms-norm"}},
    {"--disable-gelu", {"fuse-gelu", "fuse-silu"}},
    {"--disable-skip-layer-norm", {"fuse-skip-norm"}},
    {"--disable-embed-layer-norm", {"fuse-embedding"}},
    {"--disable-rotary-embeddings", {"fuse-rotary"}},
    {"--disable-bias-skip-layer-norm", {"fuse-skip-norm-bias"}},
    {"--disable-bias-gelu", {"fuse-bias-gelu"}},
    {"--disable-group-norm", {"fuse-group-norm"}},
    {"--disable-skip-group-norm", {"fuse-skip-group-norm"}},
    {"--disable-bias-splitgelu", {"fuse-split-gelu"}},
    {"--disable-bias-add", {"fuse-bias-add"}},
    {"--disable-nhwc-conv", {"use-nhwc-conv"}},
    {"--disable-packed-qkv", {"pack-qkv"}},
    {"--disable-packed-kv", {"pack-kv"}},
};

const std::map<std::string, std::string> refused{
    {"--bfloat16", "what does not fit fp16 is rescaled or stays in fp32"},
    {"--only-onnxruntime", "onnxsmith does not save ONNX Runtime's own optimized graph"},
    {"--enable-gemm-fast-gelu", "no target has GemmFastGelu"},
    {"--convert-to-packing-mode", "no target has the packed attention operators"},
    {"--disable-shape-inference", "every rewrite depends on shapes"},
    {"--disable-symbolic-shape-infer", "every rewrite depends on shapes"},
};

const std::vector<std::string> unneeded_switches{"--use-raw-attention-mask", "--use-group-norm-channels-first",
                                                 "--convert-attribute"};
const std::vector<std::string> unneeded_values{"--model-type", "--num-heads", "--hidden-size", "--opt-level"};
const std::vector<std::string> honoured{"--use-multi-head-attention",
                                        "--enable-gelu-approximation",
                                        "--use-mask-index",
                                        "--no-attention-mask",
                                        "--float16",
                                        "--input-int32",
                                        "--use-gpu",
                                        "--inspect"};

/// As that tool spells it.
std::string with_underscores(std::string flag) {
  std::replace(flag.begin() + 2, flag.end(), '-', '_');
  return flag;
}

}  // namespace

std::vector<Argument> RuntimeFlags::arguments() {
  std::vector<Argument> all{{"--provider", &values_["--provider"]}};
  const auto add_switches = [&](const auto& names) {
    for (const std::string& name : names) all.push_back({name, &switches_[name]});
  };
  add_switches(disabling | std::views::keys);
  add_switches(refused | std::views::keys);
  add_switches(unneeded_switches);
  add_switches(honoured);
  for (const std::string& name : unneeded_values) all.push_back({name, &values_[name]});
  return all;
}

std::string RuntimeFlags::target(const std::string& chosen, bool is_folder) const {
  const std::string& provider = values_.at("--provider");
  if (!provider.empty() && !std::ranges::contains(provider_names(), provider))
    refuse("--provider {} is not supported; choose from {}", provider, join(provider_names(), ", "));
  if (!provider.empty() && !chosen.empty() && provider != chosen)
    refuse("--provider {} and --target {} contradict each other", provider, chosen);
  if (!provider.empty() || !chosen.empty()) return chosen.empty() ? provider : chosen;
  return switches_.at("--use-gpu") || (is_folder && switches_.at("--float16")) ? "cuda" : "cpu";
}

std::string RuntimeFlags::apply(OptimizeOptions& options, bool is_folder) const {
  for (const auto& [flag, reason] : refused) {
    if (switches_.at(flag)) refuse("{} is not supported: {}", with_underscores(flag), reason);
  }
  if (switches_.at("--float16")) {
    if (options.transform.precision == Precision::Fp32 && !options.transform.quantize)
      refuse("--float16 and --precision fp32 contradict each other");
    options.transform.precision = Precision::Fp16;
    // As in the script for single models; the one for pipelines converts inputs and outputs too.
    options.transform.half.keeps_io_types |= !is_folder;
  }
  for (const auto& [flag, rules] : disabling) {
    if (switches_.at(flag)) options.disabled_rules.append_range(rules);
  }
  options.narrows_inputs = switches_.at("--input-int32");
  Lowering& lowering = options.transform.lowering;
  lowering.prefers_multi_head = switches_.at("--use-multi-head-attention");
  options.transform.approximates_gelu = switches_.at("--enable-gelu-approximation");
  if (switches_.at("--use-mask-index")) lowering.promise.padding = std::max(lowering.promise.padding, Padding::Right);
  if (switches_.at("--no-attention-mask")) lowering.promise.padding = Padding::None;

  std::vector<std::string> unneeded;
  for (const std::string& flag : unneeded_values) {
    if (!values_.at(flag).empty()) unneeded.push_back(with_underscores(flag));
  }
  for (const std::string& flag : unneeded_switches) {
    if (switches_.at(flag)) unneeded.push_back(with_underscores(flag));
  }
  std::vector<std::string> notes;
  if (!unneeded.empty()) notes.push_back(text("not needed, so ignored: {}", join(unneeded, ", ")));
  if (inspects())
    notes.emplace_back("--inspect lists the edits, as --explain does; ONNX Runtime's own optimized graph is not saved");
  return join(notes, "; ");
}

}  // namespace onnxsmith::cli
