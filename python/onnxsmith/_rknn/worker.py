"""Runs in the toolkit's Python, which need not have onnxsmith. Reads request.json, and writes answer.json."""

from __future__ import annotations

import ctypes
import json
import os
import re
import shutil
import signal
import sys
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from rknn.api import RKNN

PR_SET_PDEATHSIG = 1
# To compare layers, the toolkit writes each of them twice as text and twice in binary, at 40 MB a second.
DUMPED_BYTES_PER_ELEMENT = 28
MOST_DUMPED_UNLESS_NEEDED = 8e9


def tensors_in(folder: str, prefix: str) -> list[tuple[str, Any]]:
    count = len(list(Path(folder).glob(f"{prefix}_*.pb")))
    stored = [onnx.load_tensor(str(Path(folder, f"{prefix}_{i}.pb"))) for i in range(count)]
    return [(each.name, onnx.numpy_helper.to_array(each)) for each in stored]


def input_files(folder: str) -> list[str]:
    """Named without the folder, since the toolkit splits its lists at blanks."""
    names = []
    for number, (_, array) in enumerate(tensors_in(folder, "input")):
        names.append(f"sample{Path(folder).name}_{number}.npy")
        np.save(names[-1], array)
    return names


def require(status: int | None, step: str) -> None:
    if status:
        sys.exit(f"{step} failed")


def cosine(wanted: Any, got: Any) -> float:
    a, b = (np.asarray(each, np.float64).ravel() for each in (wanted, got))
    if a.shape != b.shape:
        return 0
    # What is infinite in the original, such as a mask, need only be as far out as fp16 goes.
    keep = np.isfinite(a)
    a, b = a[keep], b[keep]
    if not np.isfinite(b).all():
        return 0
    lengths = np.linalg.norm(a) * np.linalg.norm(b)
    return float(a @ b / lengths) if lengths else float(np.array_equal(a, b))


def layer_cosines(toolkit: Any, folder: str, device: dict[str, Any]) -> list[dict[str, Any]]:
    require(toolkit.accuracy_analysis(inputs=input_files(folder), output_dir="layers", **device), "accuracy_analysis")
    # A row has the cosine and the distance of the whole up to there, then of the layer alone; on a board, those again.
    rows = re.findall(r"^\[\w+\] +(\S+) +(.*\|.*)$", Path("layers/error_analysis.txt").read_text(), re.MULTILINE)
    column = 2 if device else 0
    cosines = [(name, re.findall(r"(\S+) +\|", rest)) for name, rest in rows]
    # For a tensor of zeros there is a word in the place of the cosine.
    numbers = [(name, each[column]) for name, each in cosines if re.fullmatch(r"-?[\d.]+", "".join(each[column:][:1]))]
    return [{"name": name, "cosine": float(number)} for name, number in numbers]


def why_no_layers(request: dict[str, Any], passes: bool) -> str:
    needed = request["computed_elements"] * DUMPED_BYTES_PER_ELEMENT
    cost = f"the toolkit would write {needed / 1e9:.0f} GB for it"
    if passes and needed > MOST_DUMPED_UNLESS_NEEDED:
        return f"{cost}, and the outputs agree"
    if needed > shutil.disk_usage(".").free / 2:
        return f"{cost}, which is over half the free space; --split TENSOR makes smaller parts"
    return ""


def check(toolkit: Any, request: dict[str, Any]) -> dict[str, Any]:
    board = request["board"]
    device = {"target": request["platform"], "device_id": None if board == "any" else board} if board else {}
    require(toolkit.init_runtime(**device), "init_runtime")
    worst: dict[str, float] = {}
    for folder in request["checks"]:
        inputs = [array for _, array in tensors_in(folder, "input")]
        results = toolkit.inference(inputs, data_format=["nchw"] * len(inputs))
        require(results is None, "inference")
        for (name, wanted), got in zip(tensors_in(folder, "output"), results, strict=True):
            worst[name] = min(worst.get(name, 1), cosine(wanted, got))
    outputs = [{"name": name, "cosine": each} for name, each in worst.items()]
    layers = []
    if not (reason := why_no_layers(request, min(worst.values(), default=1) >= request["lowest_cosine"])):
        try:
            layers = layer_cosines(toolkit, request["checks"][0], device)
        except Exception as error:
            reason = "".join(str(error).strip().splitlines()[-1:]) or type(error).__name__
    return {"outputs": outputs, "layers": layers, "warnings": [f"no accuracy by layer: {reason}"] if reason else []}


def main() -> None:
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    request = json.loads(Path("request.json").read_text())
    sets = request["shape_sets"]
    toolkit = RKNN(verbose=True)
    settings = {
        "target_platform": request["platform"],
        "optimization_level": request["optimization_level"],
        "single_core_mode": request["single_core"],
        "quantized_algorithm": request["algorithm"],
        "quantized_method": request["method"],
        "dynamic_input": sets if len(sets) > 1 else None,
    }
    require(toolkit.config(**settings), "config")
    require(toolkit.load_onnx(request["model"]), "load_onnx")
    Path("dataset.txt").write_text("".join(" ".join(input_files(each)) + "\n" for each in request["calibration"]))
    quantizes = bool(request["calibration"])
    require(toolkit.build(do_quantization=quantizes, dataset="dataset.txt" if quantizes else None), "build")
    require(toolkit.export_rknn(request["output"]), "export_rknn")
    answer = check(toolkit, request) if request["checks"] else {"outputs": [], "layers": [], "warnings": []}
    Path("answer.json").write_text(json.dumps(answer))
    # All is written, so its shutdown can only lose time.
    sys.stdout.flush()
    os._exit(0)


if __name__ == "__main__":
    main()
