"""The time of a run in `Engine`, through `onnxsmith bench`, and in ONNX Runtime's Python API, with one library."""

from __future__ import annotations

import argparse
import json
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import onnx
import onnxruntime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--onnxsmith", default="onnxsmith")
    parser.add_argument("--dim", action="append", default=[])
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("model")
    options = parser.parse_args()
    library = Path(onnxruntime.__file__).parent
    with tempfile.TemporaryDirectory() as scratch:
        data = Path(scratch, "data")
        subprocess.run(
            [options.onnxsmith, "run", options.model, "-o", data, *(f"--dim={dim}" for dim in options.dim)], check=True
        )
        tensors = [onnx.load_tensor(file) for file in data.glob("*/input_*.pb")]
        feeds = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in tensors}
        pairs = []
        for _ in range(options.rounds):
            words = [
                options.onnxsmith,
                "bench",
                options.model,
                "--data",
                data,
                "--runtime",
                library,
                "--seconds=1",
                "--json",
            ]
            report = json.loads(subprocess.check_output(words))
            session = onnxruntime.InferenceSession(options.model)
            seconds = []
            for _ in range(report["runs"] + 2):
                start = time.perf_counter()
                session.run(None, feeds)
                seconds.append(time.perf_counter() - start)
            del session
            pairs.append((report["models"][0]["latency"]["p50"], statistics.median(seconds[2:])))
    ours, theirs = (1000 * statistics.median(side) for side in zip(*pairs, strict=True))
    print(
        f"Engine {ours:.3f} ms, Python {theirs:.3f} ms, median ratio {statistics.median(a / b for a, b in pairs):.3f}"
    )


if __name__ == "__main__":
    main()
