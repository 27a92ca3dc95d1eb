"""Compares int8 results with those of other quantizers: speed over the export, loss and size.

Each folder holds model.onnx, and .npz files of real inputs in calibration/ and held_out/. With --memory it instead
measures the peak memory of calibrating on those sets, and on ten times as many.
"""

from __future__ import annotations

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from inference import load
from int8_peers import PEERS, in_openvino, read_sets
from timing import measure

Runner = Callable[[dict[str, Any]], Any]


def runner_for(name: str, model: Path) -> Runner:
    if name.endswith("OpenVINO"):
        return in_openvino(model)
    session = load(model)[0]
    return lambda feeds: session.run(None, feeds)[0]


def make_all(case: Path, scratch: Path, onnxsmith: Path) -> dict[str, Path]:
    source, data = case / "model.onnx", case / "calibration"
    ours: list[str | Path] = [onnxsmith, "optimize", source, "--precision=int8", "--no-verify"]
    commands: dict[str, list[str | Path]] = {
        "onnxsmith": [*ours, "-o"],
        "onnxsmith --data": [*ours, "--data", data, "-o"],
        "onnxsmith's QDQ in OpenVINO": [*ours, "--data", data, "--target=onnx", "-o"],
        **{peer: [sys.executable, Path(__file__).with_name("int8_peers.py"), peer, source, data] for peer in PEERS},
    }
    made = {"export": source}
    for number, (name, command) in enumerate(commands.items()):
        done = subprocess.run([*command, scratch / f"{number}.onnx"], capture_output=True, text=True, check=False)
        if done.returncode == 0:
            made[name] = scratch / f"{number}.onnx"
        else:
            print(f"| {case.name} | {name} | fails: {done.stderr.strip()[-100:]!r} | | |")
    return made


def rows_of(run: Runner, sets: list[dict[str, Any]], has_logits: bool) -> Any:
    """One for each token that is not padding, or for each sample. Logits lose their mean."""
    parts = []
    for feeds in sets:
        output = run(feeds).astype(float)
        is_by_token = "attention_mask" in feeds and output.ndim == 3
        parts.append(output[feeds["attention_mask"] == 1] if is_by_token else output.reshape(-1, output.shape[-1]))
    rows = np.concatenate(parts)
    if not has_logits:
        return rows
    return rows - rows.mean(1, keepdims=True) if rows.shape[1] > 2 else (rows - rows.mean(0)).reshape(1, -1)


def loss_between(wanted: Any, got: Any) -> float:
    return float(np.mean(1 - (wanted * got).sum(1) / np.linalg.norm(wanted, axis=1) / np.linalg.norm(got, axis=1)))


def times_in_turns(
    runners: dict[str, Runner], sets: list[dict[str, Any]], seconds: float, fewest_rounds: int = 0
) -> dict[str, list[float]]:
    """Each round runs all on one set, in shuffled order."""
    times: dict[str, list[float]] = {name: [] for name in runners}
    order, random, deadline = list(runners), np.random.default_rng(0), time.monotonic() + seconds
    while time.monotonic() < deadline or len(times["export"]) < fewest_rounds:
        feeds = sets[len(times["export"]) % len(sets)]
        random.shuffle(order)
        for name in order:
            start = time.perf_counter()
            runners[name](feeds)
            times[name].append(time.perf_counter() - start)
    return times


def compare(case: Path, args: argparse.Namespace) -> None:
    sets = read_sets(case / "held_out")
    has_logits = load(case / "model.onnx")[0].get_outputs()[0].name == "logits"
    with tempfile.TemporaryDirectory() as scratch:
        made = make_all(case, Path(scratch), args.onnxsmith)
        runners = {name: runner_for(name, path) for name, path in made.items()}
        rows = {name: rows_of(run, sets, has_logits) for name, run in runners.items()}
        times = times_in_turns(runners, sets, args.seconds)
        for name in list(made)[1:]:
            loss = loss_between(rows["export"], rows[name])
            speed = np.median(np.divide(times["export"], times[name]))
            print(
                f"| {case.name} | {name} | {speed:.2f} | {loss:.2g} | {made[name].stat().st_size / 1e6:.0f} |",
                flush=True,
            )


def measure_memory(case: Path, args: argparse.Namespace) -> None:
    files = sorted((case / "calibration").resolve().glob("*.npz"))
    for copies in (1, 10):
        with tempfile.TemporaryDirectory() as scratch:
            data = Path(scratch, "data")
            data.mkdir()
            for number, file in enumerate(files * copies):
                (data / f"{number}.npz").write_bytes(file.read_bytes())
            words = [args.onnxsmith, "optimize", case / "model.onnx", "-o", Path(scratch, "out.onnx")]
            run = measure([*words, "--precision=int8", "--data", data, "--no-verify"])
        print(
            f"{case.name}, {len(files) * copies} sets: {run.failure or f'{run.seconds:.0f} s, {run.megabytes:.0f} MB'}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--onnxsmith", type=Path, default="onnxsmith")
    parser.add_argument("--seconds", type=float, default=20, help="how long each model is timed")
    parser.add_argument("--memory", action="store_true")
    args = parser.parse_args()
    if not args.memory:
        print("| Model | Tool | Speed over the export | Loss | MB |\n|-|-|-|-|-|")
    for case in args.folders:
        (measure_memory if args.memory else compare)(case, args)


if __name__ == "__main__":
    main()
