"""Runs one peer on one model, as its documentation says to: peers.py PEER INPUT OUTPUT."""

from __future__ import annotations

import sys
from pathlib import Path

import onnx

PEERS = ("onnxruntime", "onnxslim", "onnxsim")


def model_type(source: str) -> str:
    """The hint that ONNX Runtime's optimizer needs; it works out heads and hidden size where it can."""
    names = {each.name for each in onnx.load(source, load_external_data=False).graph.input}
    kinds = {"timestep": "unet", "past_key_values.0.key": "gpt2", "pixel_values": "vit", "input_features": "bart"}
    return next((kind for name, kind in kinds.items() if name in names), "bert")


def main(peer: str, source: str, output: str) -> None:
    if peer == "onnxruntime":
        from onnxruntime.transformers import optimizer

        optimized = optimizer.optimize_model(source, model_type=model_type(source), opt_level=0)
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
