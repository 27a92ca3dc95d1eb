#include "importers/gguf_weights.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "tensor/lazy_ops.h"

namespace onnxsmith {
namespace {

using Tensors = std::map<std::string, Tensor>;
using Names = std::map<std::string, std::string>;

Names module_names(const std::string& model_type) {
  Names names{{"token_embd", "model.embed_tokens"},
              {"output_norm", "model.norm"},
              {"output", "lm_head"},
              {"attn_norm", "input_layernorm"},
              {"attn_q", "self_attn.q_proj"},
              {"attn_k", "self_attn.k_proj"},
              {"attn_v", "self_attn.v_proj"},
              {"attn_qkv", "self_attn.qkv_proj"},
              {"attn_q_norm", "self_attn.q_norm"},
              {"attn_k_norm", "self_attn.k_norm"},
              {"attn_output", "self_attn.o_proj"},
              {"post_attention_norm", "post_attention_layernorm"},
              {"ffn_norm", "post_attention_layernorm"},
              {"ffn_gate", "mlp.gate_proj"},
              {"ffn_up", "mlp.up_proj"},
              {"ffn_down", "mlp.down_proj"},
              {"ffn_gate_inp", "mlp.gate"},
              {"post_ffw_norm", "post_feedforward_layernorm"}};
  if (model_type == "gemma2" || model_type == "gemma3_text") names["ffn_norm"] = "pre_feedforward_layernorm";
  if (model_type == "gpt_oss") names["ffn_gate_inp"] = "mlp.router";
  if (model_type == "phi3") names["ffn_up"] = "mlp.gate_up_proj";
  if (model_type == "phi") {
    names["output_norm"] = "model.final_layernorm";
    names["attn_output"] = "self_attn.dense";
    names["ffn_up"] = "mlp.fc1";
    names["ffn_down"] = "mlp.fc2";
  }
  return names;
}

class WeightTranslation {
 public:
  WeightTranslation(const Gguf& gguf, const Json& config)
      : left_(gguf.tensors), config_(config), type_(config["model_type"]), names_(module_names(type_)) {}

  Tensors run() {
    // These have become settings.
    for (const char* name : {"rope_freqs", "rope_factors_long", "rope_factors_short"}) take(text("{}.weight", name));
    for (int64_t layer = 0; layer < size("num_hidden_layers"); ++layer) {
      from_ = text("blk.{}.", layer);
      to_ = text("model.layers.{}.", layer);
      for (const char* kind : {".weight", ".bias"}) {
        if (type_ != "phi3") unpack_attention(kind);
        if (has_paired_rows()) unpair_rows(kind);
        experts(kind);
      }
      if (const auto sinks = take("attn_sinks.weight")) put("self_attn.sinks", *sinks);
      rename_modules();
    }
    from_ = to_ = "";
    rename_modules();
    done_.merge(left_);
    return std::move(done_);
  }

 private:
  int64_t size(const char* key) const { return config_[key]; }

  std::optional<Tensor> take(const std::string& name) {
    auto entry = left_.extract(from_ + name);
    return entry ? std::optional(entry.mapped()) : std::nullopt;
  }

  void put(const std::string& name, const Tensor& tensor) {
    if (left_.contains(to_ + name) || !done_.emplace(to_ + name, tensor).second)
      refuse("two of its tensors stand for '{}{}'", to_, name);
  }

  [[noreturn]] void refuse_shape(const std::string& name, const Tensor& tensor) const {
    refuse("the tensor '{}{}' is {}, which does not fit the sizes in the metadata", from_, name,
           dims_text(tensor.dims()));
  }

  void rename_modules() {
    for (const auto& [module, usual] : names_) {
      if (from_.empty() != (usual.starts_with("model.") || usual == "lm_head")) continue;
      if (const auto bias = take(module + ".bias")) put(usual + ".bias", *bias);
      // Gemma's norms add 1 to their weights, which the converter has done already.
      const bool is_shifted = type_.starts_with("gemma") && module.ends_with("norm");
      if (const auto weight = take(module + ".weight"))
        put(usual + ".weight", is_shifted ? shifted(*weight, -1) : *weight);
    }
  }

  void unpack_attention(const std::string& kind) {
    const auto packed = left_.contains(from_ + "attn_q" + kind) ? std::nullopt : take("attn_qkv" + kind);
    if (!packed) return;
    const int64_t wide = size("num_attention_heads") * size("head_dim");
    const int64_t narrow = size("num_key_value_heads") * size("head_dim");
    if (packed->dims()[0] - wide != 2 * narrow) refuse_shape("attn_qkv" + kind, *packed);
    left_[from_ + "attn_q" + kind] = sliced(*packed, 0, 0, wide);
    left_[from_ + "attn_k" + kind] = sliced(*packed, 0, wide, narrow);
    left_[from_ + "attn_v" + kind] = sliced(*packed, 0, wide + narrow, narrow);
  }

  /// For these, llama.cpp rotates neighbours, where transformers pairs the two halves of a head.
  bool has_paired_rows() const {
    return std::ranges::contains(std::array{"granite", "llama", "ministral3", "mixtral", "smollm3"}, type_);
  }

  void unpair_rows(const std::string& kind) {
    const int64_t head = size("head_dim");
    for (const std::string& name : {"attn_q" + kind, "attn_k" + kind}) {
      const auto paired = take(name);
      if (!paired) continue;
      const int64_t rows = paired->dims()[0];
      if (head % 2 != 0 || rows % head != 0) refuse_shape(name, *paired);
      const Tensor by_pair = paired->reshaped({rows / head, head / 2, 2, paired->count() / rows});
      left_[from_ + name] = transposed(by_pair, {0, 2, 1, 3}).reshaped(paired->dims());
    }
  }

  /// [experts, outputs, inputs], or a bias's [experts, outputs].
  std::optional<Tensor> take_stack(const std::string& module, const std::string& kind) {
    const auto stack = take(module + kind);
    if (stack && stack->rank() != (kind == ".bias" ? 2 : 3)) refuse_shape(module + kind, *stack);
    return stack.transform([](const Tensor& tensor) { return converted(tensor, ElementType::Float); });
  }

  /// In the stacks of transformers. gpt-oss's are transposed, and its gate's outputs take turns with the others.
  void experts(const std::string& kind) {
    const bool is_gpt_oss = type_ == "gpt_oss";
    const auto put_stack = [&](const std::string& name, const Tensor& stack) {
      const bool is_bias = kind == ".bias";
      put("mlp.experts." + name + (is_bias ? "_bias" : ""),
          is_gpt_oss && !is_bias ? transposed(stack, {0, 2, 1}) : stack);
    };
    if (const auto down = take_stack("ffn_down_exps", kind)) put_stack("down_proj", *down);
    if (const auto both = is_gpt_oss ? std::nullopt : take_stack("ffn_gate_up_exps", kind))
      put_stack("gate_up_proj", *both);
    if (!left_.contains(from_ + "ffn_gate_exps" + kind) || !left_.contains(from_ + "ffn_up_exps" + kind)) return;
    const Tensor gate = take_stack("ffn_gate_exps", kind).value();
    const Tensor up = take_stack("ffn_up_exps", kind).value();
    if (up.dims() != gate.dims()) refuse_shape("ffn_up_exps" + kind, up);
    Ints dims = gate.dims();
    const int64_t turns = is_gpt_oss ? dims[0] * dims[1] : dims[0];
    const Ints by_turn{turns, gate.count() / turns};
    dims[1] *= 2;
    put_stack("gate_up_proj", concatenated({gate.reshaped(by_turn), up.reshaped(by_turn)}, 1).reshaped(dims));
  }

  /// By llama.cpp's names, and by those of transformers.
  Tensors left_;
  Tensors done_;
  const Json& config_;
  std::string type_;
  Names names_;
  /// The prefixes of the layer at hand.
  std::string from_;
  std::string to_;
};

}  // namespace

std::map<std::string, Tensor> weights_of(const Gguf& gguf, const Json& config) {
  return WeightTranslation(gguf, config).run();
}

}  // namespace onnxsmith
