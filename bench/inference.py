"""Times ONNX Runtime, at its default level on the CPU, on raw exports and on each tool's result, interleaved.

Each argument is MODEL or MODEL:size=N,size=N. Sizes left out are 1.
"""

from __future__ import annotations

import argparse
import sys
import tempfile
import time
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import onnxruntime
from peers import PEERS
from timing import measure

TYPES = {"tensor(float)": np.float32, "tensor(int64)": np.int64, "tensor(bool)": np.bool_}


def load(path: Path) -> tuple[Any, float]:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    options.add_session_config_entry("session.force_spinning_stop", "1")  # or idle sessions slow the running one
    start = time.perf_counter()
    return onnxruntime.InferenceSession(path, options), time.perf_counter() - start


def loading_times(paths: list[Path], rounds: int) -> list[float]:
    """Medians, with the models in turns."""
    times = [[load(path)[1] for path in paths] for _ in range(rounds)]
    return [median(each) for each in zip(*times, strict=True)]


def feeds_for(session: Any, sizes: dict[str, int]) -> dict[str, Any]:
    feeds: dict[str, Any] = {}
    for each in session.get_inputs():
        shape = [size if isinstance(size, int) else sizes.get(size, 1) for size in each.shape]
        values = np.random.default_rng(0).standard_normal(shape) if each.type == "tensor(float)" else np.ones(shape)
        feeds[each.name] = values.astype(TYPES[each.type])
    return feeds


def is_right(session: Any, feeds: dict[str, Any], expected: Any) -> bool:
    return bool(np.allclose(session.run(None, feeds)[0], expected, atol=1e-3 * np.abs(expected).max()))


def benchmark(model: Path, sizes: dict[str, int], folder: Path, args: argparse.Namespace) -> None:
    sessions = {"raw": load(model)[0]}
    feeds = feeds_for(sessions["raw"], sizes)
    expected = sessions["raw"].run(None, feeds)[0]
    for tool in ["onnxsmith", *args.peers]:
        output = folder / f"{tool}.onnx"
        ours: list[str | Path] = [args.onnxsmith, "optimize", model, "-o", output, "--no-verify"]
        measure(
            ours if tool == "onnxsmith" else [sys.executable, Path(__file__).with_name("peers.py"), tool, model, output]
        )
        try:
            session = load(output)[0]
            if is_right(session, feeds, expected):
                sessions[tool] = session
        except Exception as error:  # a peer's result that does not load or run is left out
            print(f"{tool} on {model.name}: {str(error)[:120]}", file=sys.stderr)
    times: dict[str, list[float]] = {tool: [] for tool in sessions}
    deadline = time.monotonic() + args.seconds
    order = list(sessions)
    while time.monotonic() < deadline or len(times["raw"]) < 5:
        np.random.default_rng(len(times["raw"])).shuffle(order)
        for tool in order:
            start = time.perf_counter()
            sessions[tool].run(None, feeds)
            times[tool].append(time.perf_counter() - start)
    # The median of the ratios within each round cancels drift in the machine's speed.
    ratios = {tool: median(np.divide(times[tool], times["raw"])) for tool in sessions}
    cells = [f"{ratios[tool]:.3f}" if tool in ratios else "fails" for tool in ["onnxsmith", *args.peers]]
    sessions.clear()
    loads = " / ".join(f"{seconds:.2f}" for seconds in loading_times([model, folder / "onnxsmith.onnx"], rounds=7))
    print(
        f"| {model.parent.name}/{model.stem} | {median(times['raw']) * 1000:.1f} | {' | '.join(cells)} | {loads} |",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+")
    parser.add_argument("--onnxsmith", type=Path, default="onnxsmith")
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=PEERS)
    parser.add_argument("--seconds", type=float, default=15, help="how long each model is timed")
    args = parser.parse_args()
    print(f"ONNX Runtime {onnxruntime.__version__}; times relative to the raw export")
    print(f"| Model | Raw ms | onnxsmith | {' | '.join(args.peers)} | Load s, raw / onnxsmith |")
    print("|-" * (4 + len(args.peers)) + "|")
    for argument in args.models:
        path, _, listed = argument.partition(":")
        sizes = {name: int(size) for name, size in (each.rsplit("=", 1) for each in listed.split(",") if each)}
        with tempfile.TemporaryDirectory() as folder:
            benchmark(Path(path), sizes, Path(folder), args)


if __name__ == "__main__":
    main()
