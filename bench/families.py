"""Tokens per second in onnxruntime-genai, for each family that both `onnxsmith import` and its builder take.

Each model has random weights, a small vocabulary, and the layers of its family's smallest published model: all of them
up to half a billion weights, and otherwise a few.
Needs what importing.py needs.
"""

from __future__ import annotations

import argparse
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import huggingface_hub
import torch
import transformers
from importing import CHAT_MODEL, compare_speed, theirs

SIZES = ("hidden_size", "intermediate_size", "num_attention_heads", "num_key_value_heads", "num_hidden_layers")
TIED = {"tie_word_embeddings": True}
GRANITE = {"residual_multiplier": 0.22, "embedding_multiplier": 12.0, "logits_scaling": 8.0, **TIED}
GRANITE4 = {"num_local_experts": 0, "shared_intermediate_size": 2048, "position_embedding_type": "rope"}
FAMILIES: dict[str, tuple[tuple[int, ...], dict[str, Any]]] = {
    "Llama": ((2048, 8192, 32, 8, 8), TIED),
    "Mistral": ((4096, 14336, 32, 8, 2), {}),
    "Qwen2": ((896, 4864, 14, 2, 24), TIED),
    "Qwen3": ((1024, 3072, 16, 8, 28), TIED),
    "Phi": ((2560, 10240, 32, 32, 6), {"partial_rotary_factor": 0.4}),
    "Phi3": ((3072, 8192, 32, 32, 4), {}),
    "Gemma": ((2048, 16384, 8, 1, 4), {}),
    "Gemma2": ((2304, 9216, 8, 4, 6), {"max_position_embeddings": 8192}),
    "Gemma3Text": ((640, 2048, 4, 1, 18), {"sliding_window": 512}),
    "Granite": ((2048, 8192, 32, 8, 8), GRANITE),
    "GraniteMoeHybrid": ((1024, 2048, 16, 4, 28), {**GRANITE, **GRANITE4, "layer_types": ["attention"] * 28}),
    # The builder fails on a layer without rotation.
    "SmolLM3": ((2048, 11008, 16, 4, 6), {"no_rope_layers": [1] * 6}),
    "Ernie4_5": ((1024, 3072, 16, 2, 18), {}),
    "GptOss": ((2880, 2880, 64, 8, 2), {"num_local_experts": 32, "max_position_embeddings": 131072}),
}


def with_mxfp4_experts(tensors: dict[str, torch.Tensor]) -> dict[str, torch.Tensor]:
    """As gpt-oss is published; the builder takes no other form."""
    for name in [name for name in tensors if name.endswith(("experts.gate_up_proj", "experts.down_proj"))]:
        experts, inputs, outputs = tensors.pop(name).shape
        tensors[f"{name}_blocks"] = torch.randint(256, (experts, outputs, inputs // 32, 16), dtype=torch.uint8)
        tensors[f"{name}_scales"] = torch.full((experts, outputs, inputs // 32), 120, dtype=torch.uint8)
    return tensors


def save_checkpoint(family: str, folder: Path) -> None:
    sizes, own = FAMILIES[family]
    settings = {"vocab_size": 8192, "max_position_embeddings": 4096}
    settings |= {"pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 2}
    config = getattr(transformers, f"{family}Config")(**settings | dict(zip(SIZES, sizes, strict=True)) | own)
    torch.manual_seed(0)
    model = transformers.AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16)
    if family == "GptOss":
        model.config.quantization_config = {"quant_method": "mxfp4"}
    model.save_pretrained(folder, state_dict=with_mxfp4_experts(model.state_dict()) if family == "GptOss" else None)
    for file in ("tokenizer.json", "tokenizer_config.json"):
        shutil.copy(huggingface_hub.hf_hub_download(CHAT_MODEL, file), folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--onnxsmith", default="onnxsmith")
    parser.add_argument("--rounds", type=int, default=10)
    parser.add_argument("--keep", type=Path, help="a folder that keeps the checkpoints and the builder's packages")
    parser.add_argument("families", nargs="*", default=list(FAMILIES))
    options = parser.parse_args()
    for family in options.families:
        with tempfile.TemporaryDirectory() as name:
            folder = (options.keep or Path(name)) / family
            checkpoint, ours, peer = folder / "checkpoint", Path(name, "ours"), folder / "peer"
            if not checkpoint.exists():
                save_checkpoint(family, checkpoint)
            failure = None if (peer / "genai_config.json").exists() else theirs(checkpoint, peer).failure
            print(f"{family}{f': the builder fails: {failure}' if failure else ''}", flush=True)
            if not failure and options.rounds:
                flags = ["-p", "int4", "-e", "cpu", "--no-verify"]
                command = [options.onnxsmith, "import", "-i", checkpoint, "-o", ours, *flags]
                subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
                compare_speed(ours, peer, options.rounds)


if __name__ == "__main__":
    main()
