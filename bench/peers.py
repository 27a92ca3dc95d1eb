"""Runs one peer on one model, as its documentation says to: peers.py PEER INPUT OUTPUT."""

from __future__ import annotations

import json
import sys
from pathlib import Path
from typing import Any

import onnx

PEERS = ("onnxruntime", "onnxslim", "onnxsim")


def hints(source: str) -> dict[str, Any]:
    """What ONNX Runtime's optimizer needs to be told. It detects heads and hidden size where no config gives them."""
    names = {each.name for each in onnx.load(source, load_external_data=False).graph.input}
    kinds = {
        "timestep": "unet",
        "past_key_values.0.key": "gpt2",
        "pixel_values": "vit",
        "input_features": "bart",
        "encoder_hidden_states": "bart",
    }
    file = Path(source).with_name("config.json")
    config = json.loads(file.read_text()) if file.exists() else {}
    by_inputs = next((kind for name, kind in kinds.items() if name in names), "bert")
    return {
        "model_type": "clip" if "clip" in config.get("model_type", "") else by_inputs,
        "num_heads": config.get("num_attention_heads")
        or config.get("encoder_attention_heads")
        or config.get("n_head", 0),
        "hidden_size": config.get("hidden_size") or config.get("d_model") or config.get("n_embd", 0),
    }


def main(peer: str, source: str, output: str) -> None:
    if peer == "onnxruntime":
        from onnxruntime.transformers import optimizer

        optimized = optimizer.optimize_model(source, opt_level=0, **hints(source))
        optimized.save_model_to_file(output, use_external_data_format=True)
    elif peer == "onnxruntime-fp16":  # what optimize_pipeline.py does to a UNet, without its pass on a GPU
        from onnxruntime.transformers import fusion_options, optimizer

        options = fusion_options.FusionOptions("unet")
        options.enable_packed_qkv = options.enable_packed_kv = True
        optimized = optimizer.optimize_model(source, "unet", opt_level=0, optimization_options=options, use_gpu=True)
        optimized.convert_float_to_float16(keep_io_types=False, op_block_list=[])
        optimized.save_model_to_file(output, use_external_data_format=True)
    elif peer == "onnxslim":
        import onnxslim

        onnxslim.slim(source, output, save_as_external_data=True)
    else:
        import onnxsim

        simplified, _ = onnxsim.simplify(source)
        onnx.save(simplified, output, save_as_external_data=True, location=f"{Path(output).name}.data")


if __name__ == "__main__":
    main(*sys.argv[1:])
