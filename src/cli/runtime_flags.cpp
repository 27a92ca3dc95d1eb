#include "cli/runtime_flags.h"

#include <ranges>

#include "base/error.h"

namespace onnxsmith::cli {
namespace {

/// The rules that each switch turns off. None where no target makes that fusion, so it is off already.
const std::map<std::string, std::vector<std::string>> disabling{
    {"--disable-attention", {"fuse-attention"}},
    {"--disable-layer-norm", {"fuse-layer-norm", "fuse-rms-norm"}},
    {"--disable-gelu", {"fuse-gelu", "fuse-silu"}},
    {"--disable-skip-layer-norm", {"fuse-skip-norm"}},
    {"--disable-embed-layer-norm", {"fuse-embedding"}},
    {"--disable-rotary-embeddings", {"fuse-rotary"}},
    {"--disable-bias-skip-layer-norm", {"fuse-skip-norm-bias"}},
    {"--disable-bias-gelu", {"fuse-bias-gelu"}},
    {"--disable-group-norm", {}},
    {"--disable-skip-group-norm", {}},
    {"--disable-bias-splitgelu", {}},
    {"--disable-bias-add", {}},
    {"--disable-nhwc-conv", {}},
    {"--disable-packed-qkv", {}},
    {"--disable-packed-kv", {}},
};

const std::map<std::string, std::string> refused{
    {"--float16", "conversion to fp16 is not available yet"},
    {"--use-gpu", "there is no GPU target yet"},
    {"--input-int32", "changing input types is not available yet"},
    {"--only-onnxruntime", "onnxsmith does not save ONNX Runtime's own optimized graph"},
    {"--enable-gemm-fast-gelu", "no target has GemmFastGelu"},
    {"--convert-to-packing-mode", "no target has the packed attention operators"},
    {"--disable-shape-inference", "every rewrite depends on shapes"},
    {"--disable-symbolic-shape-infer", "every rewrite depends on shapes"},
};

const std::vector<std::string> unneeded_switches{"--use-raw-attention-mask", "--use-group-norm-channels-first",
                                                 "--convert-attribute"};
const std::vector<std::string> unneeded_values{"--model-type", "--num-heads", "--hidden-size", "--opt-level"};
const std::vector<std::string> honoured{"--use-multi-head-attention", "--enable-gelu-approximation", "--use-mask-index",
                                        "--no-attention-mask"};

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

std::string RuntimeFlags::apply(OptimizeOptions& options) const {
  for (const auto& [flag, reason] : refused) {
    if (switches_.at(flag)) refuse("{} is not supported: {}", with_underscores(flag), reason);
  }
  if (const std::string& provider = values_.at("--provider"); !provider.empty() && provider != "cpu") {
    refuse("--provider {} is not supported: there is no GPU target yet", provider);
  }
  for (const auto& [flag, rules] : disabling) {
    if (switches_.at(flag)) options.disabled_rules.append_range(rules);
  }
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
  return unneeded.empty() ? "" : text("not needed, so ignored: {}", join(unneeded, ", "));
}

}  // namespace onnxsmith::cli
