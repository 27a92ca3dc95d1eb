"""The operators that rknn-toolkit2 leaves on the CPU, for a raw export and for our result, at the same sizes."""

from __future__ import annotations

import argparse
import json
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import onnx
from onnxsmith._rknn.driver import compile_model


def raw_counts(model: Path, shapes: dict[str, list[int]], python: str, scratch: Path) -> dict[str, Any]:
    """Only the declared sizes are changed, as the toolkit's `input_size_list` would."""
    pinned = onnx.load(model)
    for each in pinned.graph.input:
        for dim, size in zip(each.type.tensor_type.shape.dim, shapes[each.name], strict=True):
            dim.dim_value = size
    onnx.save(pinned, scratch / "raw.onnx")
    request = {
        "model": str(scratch / "raw.onnx"),
        "output": str(scratch / "raw.rknn"),
        "platform": "rk3588",
        "shape_sets": [list(shapes.values())],
        "optimization_level": 3,
        "single_core": False,
        "algorithm": "normal",
        "method": "channel",
        "calibration": [],
        "checks": [],
    }
    return compile_model(python, 1800, False, request)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--onnxsmith", default="onnxsmith")
    parser.add_argument("--rknn-python", default="")
    parser.add_argument("model", type=Path)
    parser.add_argument("sizes", nargs=argparse.REMAINDER, help="--shape and --dim")
    options = parser.parse_args()
    inputs = json.loads(
        subprocess.check_output([options.onnxsmith, "inspect", options.model, "--json", *options.sizes])
    )["inputs"]
    with tempfile.TemporaryDirectory() as scratch:
        words = [
            options.onnxsmith,
            "optimize",
            options.model,
            f"--output={scratch}/ours.onnx",
            "--target=rk3588",
            "--no-verify",
            "--compile",
            "--json",
        ]
        report = json.loads(
            subprocess.check_output(
                [*words, *options.sizes, *([f"--rknn-python={options.rknn_python}"] if options.rknn_python else [])]
            )
        )
        raw = raw_counts(
            options.model, {each["name"]: each["shape"] for each in inputs}, options.rknn_python, Path(scratch)
        )
    for name, counts in (("raw", raw), ("ours", report["npu"]["parts"][0]["compiled"])):
        print(f"{name}: {counts['npu_operators']} on the NPU, and on the CPU {counts['cpu_operators'] or 'none'}")


if __name__ == "__main__":
    main()
