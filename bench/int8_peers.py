"""Quantizes one model to int8 with one peer, as its documentation says to: int8_peers.py PEER MODEL DATA OUTPUT."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import onnx

PEERS = ("ONNX Runtime", "ONNX Runtime, 7 bits", "onnxsim", "NNCF in OpenVINO")

os.environ.update(CI="true", NNCF_CI="1")  # or OpenVINO and NNCF report their use


def read_sets(folder: Path) -> list[dict[str, Any]]:
    return [dict(np.load(path)) for path in sorted(folder.glob("*.npz"))]


def in_openvino(model: Path, precision: str = "f32") -> Callable[[dict[str, Any]], Any]:
    import openvino

    compiled = openvino.Core().compile_model(model, "CPU", {"INFERENCE_PRECISION_HINT": precision})
    return lambda feeds: compiled(feeds)[0]


def main(peer: str, source: str, data: str, output: str) -> None:
    model, sets = onnx.load(source), read_sets(Path(data))
    convolves = sum(node.op_type == "Conv" for node in model.graph.node) > 8
    if peer.startswith("ONNX Runtime"):
        from onnxruntime import quantization

        settings = {"per_channel": True, "reduce_range": peer.endswith("7 bits")}
        quantization.quant_pre_process(source, output, skip_symbolic_shape=True)
        if convolves:
            remaining = iter(sets)
            reader = SimpleNamespace(get_next=lambda: next(remaining, None))
            quantization.quantize_static(
                output, output, reader, activation_type=quantization.QuantType.QUInt8, **settings
            )
        else:
            quantization.quantize_dynamic(output, output, ["MatMul", "Gemm"], **settings)
    elif peer == "onnxsim":
        import onnxsim

        model = onnxsim.simplify(model)[0]
        onnx.save(
            onnxsim.quantize_static(model, sets, full_graph=True) if convolves else onnxsim.quantize_dynamic(model),
            output,
        )
    else:
        import nncf

        kind = None if convolves else nncf.ModelType.TRANSFORMER
        onnx.save(nncf.quantize(model, nncf.Dataset(sets), subset_size=len(sets), model_type=kind), output)


if __name__ == "__main__":
    main(*sys.argv[1:])
