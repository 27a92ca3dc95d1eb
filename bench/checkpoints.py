"""Writes full-size checkpoints with random bf16 weights, without PyTorch."""

from __future__ import annotations

import json
import math
from pathlib import Path
from typing import Any

import numpy as np

Shapes = dict[str, tuple[int, ...]]

LLAMA_1B: dict[str, Any] = {
    "architectures": ["LlamaForCausalLM"],
    "model_type": "llama",
    "vocab_size": 49152,
    "hidden_size": 2048,
    "intermediate_size": 8192,
    "num_hidden_layers": 16,
    "num_attention_heads": 32,
    "num_key_value_heads": 8,
    "max_position_embeddings": 131072,
    "rope_theta": 500000.0,
    "bos_token_id": 1,
    "eos_token_id": 2,
    "torch_dtype": "bfloat16",
}
PHI_VISION: dict[str, Any] = {
    **LLAMA_1B,
    "architectures": ["Phi3VForCausalLM"],
    "model_type": "phi3_v",
    "vocab_size": 32064,
    "hidden_size": 3072,
    "num_hidden_layers": 32,
    "num_key_value_heads": 32,
    "original_max_position_embeddings": 4096,
    "rope_theta": 10000.0,
    "rope_scaling": {"type": "su", "short_factor": [1.1] * 48, "long_factor": [8.0] * 48},
}
# Qwen3-30B-A3B's layers, and 8 GB of them.
QWEN_MOE: dict[str, Any] = {
    **LLAMA_1B,
    "architectures": ["Qwen3MoeForCausalLM"],
    "model_type": "qwen3_moe",
    "num_hidden_layers": 7,
    "num_key_value_heads": 4,
    "max_position_embeddings": 40960,
    "moe_intermediate_size": 768,
    "num_experts": 128,
    "num_experts_per_tok": 8,
    "norm_topk_prob": True,
}
# The same for Mixtral-8x7B.
MIXTRAL: dict[str, Any] = {
    **LLAMA_1B,
    "architectures": ["MixtralForCausalLM"],
    "model_type": "mixtral",
    "vocab_size": 32000,
    "hidden_size": 4096,
    "intermediate_size": 14336,
    "num_hidden_layers": 3,
    "max_position_embeddings": 32768,
    "num_local_experts": 8,
    "num_experts_per_tok": 2,
}


def expert_shapes(config: dict[str, Any]) -> Shapes:
    width, shapes = config["hidden_size"], Shapes()
    if config["model_type"] == "mixtral":
        module, inner, count = "block_sparse_moe", config["intermediate_size"], config["num_local_experts"]
        expert = {"w1": (inner, width), "w3": (inner, width), "w2": (width, inner)}
    else:
        module, inner, count = "mlp", config["moe_intermediate_size"], config["num_experts"]
        expert = {"gate_proj": (inner, width), "up_proj": (inner, width), "down_proj": (width, inner)}
        shapes |= {f"self_attn.{name}_norm": (width // config["num_attention_heads"],) for name in "qk"}
    shapes |= {f"{module}.experts.{i}.{name}": shape for i in range(count) for name, shape in expert.items()}
    return shapes | {f"{module}.gate": (count, width)}


def decoder_shapes(config: dict[str, Any]) -> Shapes:
    width, inner = config["hidden_size"], config["intermediate_size"]
    narrow = width // config["num_attention_heads"] * config["num_key_value_heads"]
    layer: Shapes = {"input_layernorm": (width,), "post_attention_layernorm": (width,)}
    layer |= {"self_attn.o_proj": (width, width), "mlp.down_proj": (width, inner)}
    if config["model_type"].startswith("phi"):
        layer |= {"self_attn.qkv_proj": (width + 2 * narrow, width), "mlp.gate_up_proj": (2 * inner, width)}
    else:
        layer |= {f"self_attn.{name}_proj": (width if name == "q" else narrow, width) for name in "qkv"}
        layer |= {"mlp.gate_proj": (inner, width), "mlp.up_proj": (inner, width)}
    if "num_experts_per_tok" in config:
        layer = {name: shape for name, shape in layer.items() if not name.startswith("mlp.")} | expert_shapes(config)
    table = (config["vocab_size"], width)
    shapes: Shapes = {"model.embed_tokens.weight": table, "lm_head.weight": table, "model.norm.weight": (width,)}
    for i in range(config["num_hidden_layers"]):
        shapes |= {f"model.layers.{i}.{name}.weight": shape for name, shape in layer.items()}
    return shapes


def vision_shapes() -> Shapes:
    clip = "img_processor.vision_model."
    modules: Shapes = {"img_projection.0": (3072, 4096), "img_projection.2": (3072, 3072)}
    modules |= {clip + "pre_layrnorm": (1024,), clip + "post_layernorm": (1024,)}
    layer: Shapes = {"layer_norm1": (1024,), "layer_norm2": (1024,), "mlp.fc1": (4096, 1024), "mlp.fc2": (1024, 4096)}
    layer |= {f"self_attn.{name}_proj": (1024, 1024) for name in ("q", "k", "v", "out")}
    modules |= {f"{clip}encoder.layers.{i}.{name}": shape for i in range(24) for name, shape in layer.items()}
    shapes: Shapes = {
        "glb_GN": (1, 1, 4096),
        "sub_GN": (1, 1, 1, 4096),
        clip + "embeddings.class_embedding": (1024,),
        clip + "embeddings.patch_embedding.weight": (1024, 3, 14, 14),
        clip + "embeddings.position_embedding.weight": (577, 1024),
    }
    for name, shape in modules.items():
        shapes |= {f"{name}.weight": shape, f"{name}.bias": shape[:1]}
    return {f"model.vision_embed_tokens.{name}": shape for name, shape in shapes.items()}


def write_checkpoint(config: dict[str, Any], folder: Path) -> Path:
    shapes = decoder_shapes(config) | (vision_shapes() if config["model_type"] == "phi3_v" else {})
    header: dict[str, Any] = {"__metadata__": {"format": "pt"}}
    end = 0
    for name, shape in shapes.items():
        header[name] = {"dtype": "BF16", "shape": shape, "data_offsets": [end, end := end + 2 * math.prod(shape)]}
    encoded = json.dumps(header).encode()
    encoded += b" " * (-len(encoded) % 8)
    random = np.random.default_rng(0)
    pool = random.standard_normal(1 << 27, np.float32)
    pool *= 0.02
    halves = (pool.view(np.uint32) >> 16).astype(np.uint16)
    one = 0x3F80
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "model.safetensors").open("wb") as file:
        file.write(len(encoded).to_bytes(8, "little") + encoded)
        for name, shape in shapes.items():
            count = math.prod(shape)
            start = random.integers(len(halves) - count)
            is_gain = len(shape) == 1 and name.endswith("weight")
            file.write((np.full(count, one, np.uint16) if is_gain else halves[start : start + count]).tobytes())
    (folder / "config.json").write_text(json.dumps(config))
    return folder
