"""`python saved_families.py FOLDER` saves a small checkpoint of each family, with PyTorch's logits for `IDS`.

It runs with transformers 4 and 5, and leaves out the families that a release lacks.
"""

import sys
from pathlib import Path

import numpy as np
import torch
import transformers
from small_checkpoints import SIZES, VOCABULARY, decoder, randomized

IDS = np.random.default_rng(0).integers(3, VOCABULARY, (1, 26))
LINEAR = {"rope_type": "linear", "factor": 2.0}
YARN = {"rope_type": "yarn", "factor": 16.0, "original_max_position_embeddings": 8}
WINDOW = {"sliding_window": 5}
GEMMA = {"head_dim": 32, "query_pre_attn_scalar": 11, "rms_norm_eps": 0.01, **WINDOW}
GEMMA3 = {**GEMMA, "rope_scaling": LINEAR, "rope_theta": 900.0, "rope_local_base_freq": 70.0, "num_hidden_layers": 3}
GRANITE = {"attention_multiplier": 0.4, "embedding_multiplier": 3.0, "residual_multiplier": 0.3, "logits_scaling": 2.0}
GRANITE4 = {**GRANITE, "num_local_experts": 0, "layer_types": ["attention"] * 2, "shared_intermediate_size": 128}
MINISTRAL3 = {
    "head_dim": 16,
    "rope_scaling": {**YARN, "llama_4_scaling_beta": 0.5, "mscale": 2.0, "mscale_all_dim": 0.5},
}
EXPERTS = {"num_experts": 6, "num_experts_per_tok": 3, "moe_intermediate_size": 32}
MANY = {"num_local_experts": 20, "num_experts_per_tok": 3, "intermediate_size": 128}
FAMILIES = {
    "llama": ("Llama", {"rope_theta": 300.0}),
    "mistral": ("Mistral", WINDOW),
    "qwen2": ("Qwen2", {"use_sliding_window": True, "max_window_layers": 1, **WINDOW}),
    "qwen3": ("Qwen3", {"head_dim": 32, "use_qk_norm": True}),
    "phi3": ("Phi3", WINDOW),
    "gemma": ("Gemma", {"head_dim": 32, "attention_bias": True, "rope_theta": 300.0}),
    "gemma2": ("Gemma2", {**GEMMA, "attn_logit_softcapping": 2.0, "final_logit_softcapping": 3.0}),
    "gemma2-heads-of-12": ("Gemma2", {**GEMMA, "head_dim": 12, "attn_logit_softcapping": 2.0}),
    "gemma3": ("Gemma3Text", {**GEMMA3, "sliding_window_pattern": 2, "final_logit_softcapping": 3.0}),
    "gemma3-with-vision": ("Gemma3", {**GEMMA3, "sliding_window_pattern": 3}),
    "granite": ("Granite", {**GRANITE, "attention_bias": True, "mlp_bias": True, "tie_word_embeddings": True}),
    "granite4": ("GraniteMoeHybrid", {**GRANITE4, "position_embedding_type": "rope"}),
    "granite4-no-rotation": ("GraniteMoeHybrid", GRANITE4),
    "smollm3": ("SmolLM3", {"no_rope_layer_interval": 2, "use_sliding_window": True, "mlp_bias": True, **WINDOW}),
    "smollm3-heads-of-12": ("SmolLM3", {"no_rope_layers": [0, 1], "head_dim": 12}),
    "olmo2": ("Olmo2", {"attention_bias": True, "rms_norm_eps": 0.01, "rope_theta": 300.0}),
    "phi": ("Phi", {"qk_layernorm": True, "partial_rotary_factor": 0.25, "layer_norm_eps": 0.01}),
    "phi-tied": ("Phi", {"num_attention_heads": 2, "tie_word_embeddings": True}),
    "ernie": ("Ernie4_5", {"head_dim": 32, "use_bias": True, "rope_theta": 300.0}),
    "ernie-heads-of-8": ("Ernie4_5", {"head_dim": 8, "tie_word_embeddings": False}),
    "ernie-heads-of-12": ("Ernie4_5", {"head_dim": 12}),
    "ministral": ("Ministral", {"head_dim": 16, "layer_types": ["full_attention", "sliding_attention"], **WINDOW}),
    "ministral3": ("Ministral3", MINISTRAL3),
    "ministral3-with-vision": ("Mistral3", MINISTRAL3),
    "mixtral": ("Mixtral", {"num_local_experts": 5, "num_experts_per_tok": 3, **WINDOW}),
    "qwen3-moe": ("Qwen3Moe", {**EXPERTS, "mlp_only_layers": [1], "num_hidden_layers": 3, "hidden_act": "gelu"}),
    "qwen3-moe-normalized": ("Qwen3Moe", {**EXPERTS, "norm_topk_prob": True, "decoder_sparse_step": 2}),
    "qwen3-moe-many": ("Qwen3Moe", {**EXPERTS, "num_experts": 20, "moe_intermediate_size": 64}),
    "gpt-oss-many": ("GptOss", {**MANY, "head_dim": 16, **WINDOW}),
    "mixtral-many": ("Mixtral", MANY),
    "gpt-oss": ("GptOss", {"head_dim": 16, "num_local_experts": 6, "num_experts_per_tok": 2, **WINDOW}),
    "gpt-oss-heads-of-12": ("GptOss", {"head_dim": 12, "num_local_experts": 3, "num_experts_per_tok": 1, **WINDOW}),
}


def exists(name):
    return hasattr(transformers, "Ministral3Config") or not name.startswith("ministral3")


def model_of(name):
    family, settings = FAMILIES[name]
    if not name.endswith("with-vision"):
        model = decoder(family, **settings)
    else:
        text = {**SIZES, **settings, "model_type": "gemma3_text" if family == "Gemma3" else "ministral3"}
        vision = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
        vision |= {"model_type": "siglip_vision_model" if family == "Gemma3" else "pixtral"}
        config = getattr(transformers, f"{family}Config")(text_config=text, vision_config=vision, image_token_index=1)
        model = randomized(transformers.AutoModelForImageTextToText.from_config(config, attn_implementation="eager"))
    for parameter in model.parameters():
        if parameter.ndim == 3:  # of experts; large enough for gpt-oss to clamp
            parameter.data.normal_(0, 0.4 if family == "GptOss" and parameter.shape[2] > 64 else 0.1)
    return model


if __name__ == "__main__":
    for name in filter(exists, FAMILIES):
        folder = Path(sys.argv[1], name)
        model = model_of(name)
        model.save_pretrained(folder)
        with torch.no_grad():
            np.save(folder / "logits.npy", model(input_ids=torch.tensor(IDS)).logits.numpy())
