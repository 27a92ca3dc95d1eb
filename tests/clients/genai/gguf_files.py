"""GGUF files of small random models, written with llama.cpp's `gguf` package and laid out as its converter does."""

import gguf
import numpy as np
import torch
from gguf import GGMLQuantizationType as Type

ARCHITECTURES = {
    "ministral3": "mistral3",
    "mixtral": "llama",
    "mistral": "llama",
    "phi": "phi2",
    "qwen3_moe": "qwen3moe",
}
ARCHITECTURES |= {"gemma3_text": "gemma3", "gpt_oss": "gpt-oss"}
ROTATE_NEIGHBOURS = {"llama", "granite", "smollm3", "mistral3"}
KEYS = {
    "max_position_embeddings": "context_length",
    "hidden_size": "embedding_length",
    "intermediate_size": "feed_forward_length",
    "num_hidden_layers": "block_count",
    "num_attention_heads": "attention.head_count",
    "num_key_value_heads": "attention.head_count_kv",
    "head_dim": "attention.key_length",
    "sliding_window": "attention.sliding_window",
    "num_local_experts": "expert_count",
    "num_experts": "expert_count",
    "num_experts_per_tok": "expert_used_count",
    "moe_intermediate_size": "expert_feed_forward_length",
    "rms_norm_eps": "attention.layer_norm_rms_epsilon",
    "layer_norm_eps": "attention.layer_norm_epsilon",
    "attn_logit_softcapping": "attn_logit_softcapping",
    "final_logit_softcapping": "final_logit_softcapping",
    "attention_multiplier": "attention.scale",
    "embedding_multiplier": "embedding_scale",
    "residual_multiplier": "residual_scale",
    "logits_scaling": "logit_scale",
    "no_rope_layers": "attention.rope_pattern",
}
ROPE_KEYS = {
    "rope_theta": "rope.freq_base",
    "rope_type": "rope.scaling.type",
    "factor": "rope.scaling.factor",
    "original_max_position_embeddings": "rope.scaling.original_context_length",
    "mscale_all_dim": "rope.scaling.yarn_log_multiplier",
    "llama_4_scaling_beta": "attention.temperature_scale",
}
# Where each block has its fp16 factors. The package can dequantize these types, but not make them.
FACTORS = {Type.Q2_K: [80, 82], Type.Q3_K: [108], Type.Q4_K: [0, 2], Type.Q5_K: [0, 2], Type.Q6_K: [208]}
FACTORS |= {Type.IQ4_NL: [0], Type.IQ4_XS: [0]}


def stored_as(values, kind):
    """For a type that the package cannot make, random blocks with numbers of about that size."""
    if kind not in FACTORS:
        return gguf.quantize(values, kind)
    weights, size = gguf.GGML_QUANT_SIZES[kind]
    random = np.random.default_rng(values.size)
    blocks = random.integers(0, 256, (values.size // weights, size), np.uint8)
    units = random.uniform(0.5, 1, (len(blocks), 1))
    for _ in range(2):
        for place, multiple in zip(FACTORS[kind], [1, 6], strict=False):
            blocks[:, place : place + 2] = (multiple * units).astype(np.float16).view(np.uint8)
        units *= values.std() / gguf.dequantize(blocks, kind).std()
    return blocks.reshape(*values.shape[:-1], -1)


def write(path, architecture, keys, tensors, **options):
    """`tensors` has arrays, or pairs of blocks and their type."""
    writer = gguf.GGUFWriter(path, architecture, **options)
    for key, value in keys.items():
        kind = gguf.GGUFValueType.UINT32 if type(value) is int else gguf.GGUFValueType.get_type(value)
        writer.add_key_value(key, value, kind)
    for name, tensor in tensors.items():
        data, kind = tensor if isinstance(tensor, tuple) else (tensor, None)
        writer.add_tensor(name, np.ascontiguousarray(data), raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path


def metadata(model):
    """The keys under the architecture's name, and the tensors that stand for settings."""
    config = model.config.to_dict()
    head = config.get("head_dim") or config["hidden_size"] // config["num_attention_heads"]
    keys = {key: config[name] for name, key in KEYS.items() if config.get(name) is not None}
    rope = config["rope_parameters"]
    if "full_attention" in rope:
        keys["rope.freq_base_swa"] = rope["sliding_attention"]["rope_theta"]
        keys["attention.sliding_window_pattern"] = [kind == "sliding_attention" for kind in config["layer_types"]]
        rope = rope["full_attention"]
    keys["rope.dimension_count"] = int(head * rope.get("partial_rotary_factor", 1))
    is_named = rope["rope_type"] in ("linear", "yarn")
    keys |= {key: rope[name] for name, key in ROPE_KEYS.items() if name in rope and (is_named or name == "rope_theta")}
    tensors = {}
    if rope["rope_type"] == "llama3":
        plain = rope["rope_theta"] ** -(np.arange(0, head, 2) / head)
        tensors["rope_freqs.weight"] = np.float32(plain / model.model.rotary_emb.inv_freq.numpy())
    if rope["rope_type"] == "longrope":
        tensors = {f"rope_factors_{side}.weight": np.float32(rope[f"{side}_factor"]) for side in ("short", "long")}
        keys["rope.scaling.original_context_length"] = rope["original_max_position_embeddings"]
        keys["rope.scaling.attn_factor"] = model.model.rotary_emb.attention_scaling
    return keys, tensors


def views(model, architecture):
    """Each tensor's name in llama.cpp, and the part of a parameter that it holds."""
    number = {name: number for number, name in gguf.MODEL_ARCH_NAMES.items()}[architecture]
    names = gguf.get_tensor_name_map(number, model.config.num_hidden_layers)
    for name, parameter in model.named_parameters():
        data = parameter.data
        if ".experts." not in name:
            name += ".weight" if name.endswith("sinks") else ""
            yield names.get_name(name, (".weight", ".bias")), data
            continue
        pattern = f"blk.{name.split('.')[2]}.ffn_{{}}_exps.{'bias' if data.ndim == 2 else 'weight'}"
        if architecture == "gpt-oss" and data.ndim == 3:
            data = data.transpose(1, 2)
        if "down_proj" in name:
            yield pattern.format("down"), data
        else:
            halves = (data[:, ::2], data[:, 1::2]) if architecture == "gpt-oss" else data.chunk(2, 1)
            yield from zip(map(pattern.format, ["gate", "up"]), halves, strict=True)


def save(model, path, type_of=lambda name: Type.F32, keys=None, **options):
    """Leaves the model with the numbers that the file stands for."""
    architecture = ARCHITECTURES.get(model.config.model_type, model.config.model_type)
    own, tensors = metadata(model)
    for name, data in views(model, architecture):
        kind = type_of(name) if name.endswith("weight") and data.ndim > 1 and "gate_inp" not in name else Type.F32
        stored = stored_as(data.contiguous().numpy().copy(), kind)
        data.copy_(torch.from_numpy(gguf.dequantize(stored, kind)))
        if architecture in ROTATE_NEIGHBOURS and (".attn_q." in name or ".attn_k." in name):
            half = own["rope.dimension_count"] // 2
            stored = stored[np.arange(len(stored)).reshape(-1, 2, half).swapaxes(1, 2).ravel()]
        if architecture.startswith("gemma") and name.endswith("norm.weight"):
            stored = stored + 1
        tensors[name] = stored, kind
    own = {f"{architecture}.{key}": value for key, value in own.items()}
    return write(path, architecture, own | (keys or {}), tensors, **options)
