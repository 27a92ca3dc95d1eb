#include "importers/lora.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <ranges>
#include <regex>

#include "base/error.h"
#include "importers/decoder.h"
#include "importers/settings.h"
#include "io/safetensors.h"
#include "tensor/lazy_ops.h"

namespace onnxsmith {
namespace {

void check_plain_lora(Settings& config) {
  config.expect("peft_type", "LORA");
  config.ignore({"use_rslora", "eva_config", "runtime_config"});
  // Other ways to start training change the base model's weights, which the adapter does not hold.
  const Json& start = config.value("init_lora_weights");
  if (start.is_string() && start != "gaussian" && start != "eva" && start != "orthogonal")
    config.refuse_unimplemented("init_lora_weights");
  // How their matrices are laid out depends on the release of PEFT.
  if (!config.value("target_parameters").empty())
    config.refuse_key("target_parameters",
                      "an adapter on stacked experts or other bare parameters is not merged; merge it with PEFT's "
                      "merge_and_unload, and import the result");
  // PEFT switches each variant on with a key of one of these shapes.
  constexpr std::array variants{"alora_invocation_tokens", "fan_in_fan_out", "layer_replication", "lora_bias",
                                "trainable_token_indices"};
  for (const std::string& key : config.unread()) {
    if (key.starts_with("use_") || key.ends_with("_config") || std::ranges::contains(variants, key))
      config.refuse_unimplemented(key);
  }
}

float scale_of(Settings& config, const std::string& module, int64_t rank) {
  constexpr size_t longest_pattern = 1000;
  constexpr int64_t most_repeats = 4;
  double alpha = config.real("lora_alpha", 8);
  Settings patterns = config.section("alpha_pattern");
  for (const std::string& pattern : patterns.unread()) {
    // Matching backtracks, and these can make it take for ever.
    const auto repeats = std::ranges::count_if(pattern, [](char c) { return std::string_view("*+{?").contains(c); });
    if (repeats > most_repeats || pattern.contains(")*") || pattern.contains(")+") || pattern.contains("){"))
      patterns.refuse_key(pattern, "its name repeats a group, or has too many repeats");
    try {
      if (pattern.size() > longest_pattern || !std::regex_match(module, std::regex("(.*\\.)?(" + pattern + ")")))
        continue;
    } catch (const std::regex_error&) {
      patterns.refuse_key(pattern, "its name is not a regular expression");
    }
    alpha = patterns.real(pattern);
    break;
  }
  return static_cast<float>(alpha / (config.flag("use_rslora", false) ? std::sqrt(rank) : static_cast<double>(rank)));
}

/// By the names that its tensors would have in the base model.
struct Adapter {
  std::map<std::string, Tensor> tensors;
  /// Of a layer that was trained whole it may hold the original too, with the rows of added tokens.
  std::map<std::string, Tensor> frozen;
  /// Those that PEFT loads into the base layer itself.
  std::set<std::string> in_place;
  /// As the patterns of its configuration mean them.
  std::map<std::string, std::string> trained_names;
};

Adapter read_adapter(const Path& file, const Checkpoint& checkpoint) {
  Adapter adapter;
  for (auto& [stored_name, tensor] : read_safetensors(file)) {
    std::string trained_name = stored_name;
    for (const std::string_view wrapper :
         {"base_model.model.", "base_layer.", "modules_to_save.", "original_module.", "default."}) {
      if (const size_t at = trained_name.find(wrapper); at != std::string::npos) trained_name.erase(at, wrapper.size());
    }
    if (!has_float_kernels(tensor.type()))
      throw FileError(file, text("'{}' holds {}", stored_name, name_of(tensor.type())));
    const std::string name = usual_name(trained_name);
    if (checkpoint.is_skipped(name)) continue;
    adapter.trained_names[name] = trained_name;
    if (stored_name.contains("base_layer.")) adapter.in_place.insert(name);
    (stored_name.contains("original_module.") ? adapter.frozen : adapter.tensors)[name] = std::move(tensor);
  }
  return adapter;
}

}  // namespace

Path adapter_for(const Path& folder, const Path& named) {
  constexpr std::array signs{"adapter_config.json", "adapter_model.safetensors", "adapter_model.bin"};
  if (std::ranges::none_of(signs, [&](const char* name) { return std::filesystem::exists(folder / name); }))
    return named;
  if (std::error_code absent; !named.empty() && !std::filesystem::equivalent(folder, named, absent))
    throw FileError(folder, "holds an adapter of its own, and --lora names another; move one of them away");
  return folder;
}

void merge_adapter(Checkpoint& checkpoint, const Path& folder) {
  Settings config(folder / "adapter_config.json");
  check_plain_lora(config);
  const Path file = folder / "adapter_model.safetensors";
  if (!std::filesystem::exists(file) && std::filesystem::exists(folder / "adapter_model.bin"))
    throw FileError(folder / "adapter_model.bin",
                    "a pickle can run code, and is not read; save the adapter as safetensors");
  auto [tensors, frozen, in_place, trained_names] = read_adapter(file, checkpoint);
  const bool is_tied =
      checkpoint.has(token_table) && checkpoint.has(token_head) && checkpoint.are_tied(token_table, token_head);
  const auto is_of_tokens = [](const std::string& name) {
    return name.starts_with("lm_head.") || name.starts_with("model.embed_tokens.");
  };
  if (is_tied && config.flag("ensure_weight_tying", false) &&
      std::ranges::any_of(tensors | std::views::keys, is_of_tokens))
    config.refuse_unimplemented("ensure_weight_tying");
  if (tensors.empty()) throw FileError(file, "it holds no tensors for what is imported");
  for (const auto& [name, tensor] : frozen) {
    if (!tensors.contains(name))
      throw FileError(file, text("it has the original of '{}', but not the trained one", name));
    // The original is still in use where it is tied.
    if (is_tied && is_of_tokens(name) && name.ends_with(".weight"))
      tensors.emplace(name == token_table ? token_head : token_table, tensor);
  }
  const auto base_of = [&](const std::string& name, const Ints& dims) {
    if (!checkpoint.has(name)) throw FileError(file, text("it adapts '{}', which the checkpoint does not have", name));
    const Tensor& base = checkpoint.stored(name);
    if (base.dims() != dims)
      throw FileError(file, text("it makes '{}' {}, but that is {} in the checkpoint", name, dims_text(dims),
                                 dims_text(base.dims())));
    return base;
  };
  // Layers that were trained whole come first, since one may have an adapter as well.
  for (const auto& [name, tensor] : tensors) {
    if (name.contains(".lora_")) continue;
    // Tokens may have been added.
    const bool is_resized =
        is_of_tokens(name) && checkpoint.has(name) && tensor.rank() > 0 &&
        std::ranges::equal(tensor.dims() | std::views::drop(1), checkpoint.stored(name).dims() | std::views::drop(1));
    if ((is_resized ? checkpoint.stored(name) : base_of(name, tensor.dims())) == tensor) continue;
    checkpoint.set(name, tensor);
    const char* twin = name == token_table ? token_head : token_table;
    if (is_tied && is_of_tokens(name) && name.ends_with(".weight") && in_place.contains(name) &&
        !tensors.contains(twin))
      checkpoint.set(twin, tensor);
  }
  for (const auto& [name, down] : tensors) {
    const size_t at = name.find(".lora_");
    if (at == std::string::npos) continue;
    const std::string module = name.substr(0, at);
    const bool is_table = name.contains(".lora_embedding_");
    const std::string first = module + (is_table ? ".lora_embedding_A" : ".lora_A.weight");
    const std::string second = module + (is_table ? ".lora_embedding_B" : ".lora_B.weight");
    if ((name != first && name != second) || !tensors.contains(first) || !tensors.contains(second))
      throw FileError(file, text("'{}' is not one of a pair of LoRA matrices", name));
    if (name == second) continue;
    const Tensor& up = tensors.at(second);
    if (down.rank() != 2 || up.rank() != 2 || up.dims()[1] != down.dims()[0] || down.count() == 0)
      throw FileError(file, text("the matrices of '{}' are {} and {}, which are not those of a linear layer", module,
                                 dims_text(up.dims()), dims_text(down.dims())));
    const Tensor left = is_table ? transposed(down, {1, 0}).loaded() : up;
    const Tensor right = is_table ? transposed(up, {1, 0}).loaded() : down;
    const Tensor base = base_of(module + ".weight", {left.dims()[0], right.dims()[1]});
    const std::string& trained = trained_names.at(name);
    const float scale = scale_of(config, trained.substr(0, trained.find(".lora_")), down.dims()[0]);
    checkpoint.set(module + ".weight",
                   plus_product(base, scaled(converted(left, ElementType::Float), {scale}, 1), right));
  }
}

}  // namespace onnxsmith
