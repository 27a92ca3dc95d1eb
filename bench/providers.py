"""Measures what a result loses on WebGPU or in Qualcomm's simulator, and whether it runs there whole.

Each folder holds model.onnx, and .npz files of real inputs in calibration/ and held_out/. The provider's plugin must be
installed. For qnn the model is pinned to one sample, and texts are padded to the longest.
"""

from __future__ import annotations

import argparse
import importlib
import json
import shlex
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from int8 import loss_between, rows_of
from int8_peers import read_sets

Feeds = dict[str, Any]
PLUGINS = {"webgpu": "onnxruntime_ep_webgpu", "qnn": "onnxruntime_qnn"}
SETTINGS = {"webgpu": {}, "qnn": {"backend_type": "htp", "offload_graph_io_quantization": "0"}}


def one_by_one(sets: list[Feeds], length: int) -> list[Feeds]:
    def padded(row: Any) -> Any:
        return np.pad(row, (0, length - len(row))) if row.ndim == 1 else row

    counts = [len(next(iter(feeds.values()))) for feeds in sets]
    return [
        {name: padded(x[row])[None] for name, x in feeds.items()}
        for feeds, count in zip(sets, counts, strict=True)
        for row in range(count)
    ]


def measure(case: Path, scratch: Path, devices: list[Any], args: argparse.Namespace) -> str:
    calibration, held_out = read_sets(case / "calibration"), read_sets(case / "held_out")
    flags = shlex.split(args.flags)
    if args.provider == "qnn":
        length = max(next(iter(feeds.values())).shape[1] for feeds in calibration + held_out)
        calibration, held_out = one_by_one(calibration, length), one_by_one(held_out, length)
        flags += [f"--shape={name}={'x'.join(map(str, x.shape))}" for name, x in held_out[0].items()]
    (scratch / "data").mkdir()
    for number, feeds in enumerate(calibration):
        np.savez(scratch / "data" / f"{number:04}.npz", **feeds)
    start = time.monotonic()
    command = [args.onnxsmith, "optimize", case / "model.onnx", "-o", scratch / "o.onnx", "--data", scratch / "data"]
    subprocess.run([*command, "--target", args.provider, *flags], check=True, stdout=subprocess.DEVNULL)
    seconds = time.monotonic() - start

    options = onnxruntime.SessionOptions()
    options.log_severity_level, options.enable_profiling, options.profile_file_prefix = 3, True, str(scratch / "trace")
    options.add_provider_for_devices(devices, SETTINGS[args.provider])
    result = onnxruntime.InferenceSession(scratch / "o.onnx", options)
    original = onnxruntime.InferenceSession(case / "model.onnx")
    halves = {each.name for each in result.get_inputs() if "float16" in each.type}
    sets, has_logits = held_out[: args.sets], original.get_outputs()[0].name == "logits"
    want = rows_of(lambda feeds: original.run(None, feeds)[0], sets, has_logits)
    typed = [{name: x.astype("e") if name in halves else x for name, x in feeds.items()} for feeds in sets]
    got = rows_of(lambda feeds: result.run(None, feeds)[0], typed, has_logits)
    events = json.loads(Path(result.end_profiling()).read_text())
    nodes = [each["args"] for each in events if each["name"].endswith("_kernel_time")]
    on_cpu = {
        each["op_name"]
        for each in nodes
        if each["provider"].startswith("CPU") and (args.provider == "qnn" or "float" in str(each["output_type_shape"]))
    }
    error = np.linalg.norm(got - want) / np.linalg.norm(want)
    loss = loss_between(want, got)
    return f"| {case.name} | {len(sets)} | {error:.2g} | {loss:.2g} | {', '.join(on_cpu) or 'none'} | {seconds:.0f} s |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("provider", choices=PLUGINS)
    parser.add_argument("cases", nargs="+", type=Path)
    parser.add_argument("--flags", default="", help="more for onnxsmith optimize")
    parser.add_argument("--sets", type=int, default=32, help="the most held-out sets to run")
    parser.add_argument("--onnxsmith", type=Path, default=Path("build/release/onnxsmith"))
    args = parser.parse_args()
    plugin = importlib.import_module(PLUGINS[args.provider])
    onnxruntime.register_execution_provider_library(plugin.get_ep_name(), plugin.get_library_path())
    devices = [each for each in onnxruntime.get_ep_devices() if each.ep_name == plugin.get_ep_name()][:1]
    print("| Model | Sets | Relative error | Loss | On the CPU | Time to optimize |\n|---|---|---|---|---|---|")
    for case in args.cases:
        with tempfile.TemporaryDirectory() as scratch:
            print(measure(case, Path(scratch), devices, args), flush=True)


if __name__ == "__main__":
    main()
