#include "commands/builder_layers.h"

#include <cmath>

#include "base/text.h"
#include "request/builder_options.h"

namespace onnxsmith {
namespace {

/// As in llama.cpp: the first and the last eighth, and every third between. Halves are rounded to even, as Python does.
bool is_sensitive(int64_t layer, int64_t layers) {
  const auto eighth = static_cast<int64_t>(std::nearbyint(static_cast<double>(layers) / 8));
  return 8 * layer < layers || 8 * layer >= 7 * layers || (layer - eighth) % 3 == 2;
}

Words patterns_for(const std::string& group, int64_t layers) {
  if (group == "last_matmul") return {"/lm_head/MatMul"};
  if (group == "experts") return {"*.moe.experts.*"};
  Words patterns;
  for (int64_t layer = 0; layer < layers && group == "mixed_layers"; ++layer) {
    if (!is_sensitive(layer, layers)) continue;
    for (const char* module : {"attn/qkv_proj", "attn/v_proj", "mlp/down_proj"})
      patterns.push_back(text("/model/layers.{}/{}/MatMul", layer, module));
  }
  return patterns;
}

}  // namespace

bool needs_projections_apart(const Goal& goal) {
  if (!goal.quantize) return false;
  const BuilderWishes wishes = builder_wishes(goal.request);
  // There the builder has three, and only that for values is among its mixed layers.
  const bool has_three = !wishes.joins_qkv || goal.target.name == "dml" || goal.request.has("lora");
  if (has_three && wishes.bits_by_group.contains("mixed_layers")) return true;
  Words patterns = goal.quantize->excluded;
  patterns.append_range(goal.quantize->included);
  for (const LayerBits& each : goal.layer_bits) patterns.append_range(each.patterns);
  return std::ranges::any_of(patterns, [](const std::string& pattern) {
    return pattern.contains("q_proj") || pattern.contains("k_proj") ||
           (pattern.contains("v_proj") && !pattern.contains("qkv_proj"));
  });
}

std::vector<LayerBits> builders_layer_bits(const Goal& goal, const DecoderConfig& decoder) {
  std::vector<LayerBits> all;
  const int64_t layers = goal.request.integer("num_hidden_layers").value_or(std::ssize(decoder.windows));
  for (const auto& [group, bits] : builder_wishes(goal.request).bits_by_group) {
    if (bits == 8 && goal.quantize) refuse_without_8_bits(*goal.quantize, goal.target);
    all.push_back({patterns_for(group, layers), bits, true});
  }
  return all;
}

}  // namespace onnxsmith
