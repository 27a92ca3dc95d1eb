"""Times `optimize --no-verify`, with and without a flush, and `inspect` beside cp and the peers, interleaved."""

from __future__ import annotations

import argparse
import importlib.metadata
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

from peers import PEERS
from timing import Run, measure


def inspect(onnxsmith: Path, model: Path) -> tuple[int, list[str]]:
    report = json.loads(subprocess.check_output([onnxsmith, "inspect", model, "--json"]))
    return report["nodes"], report["data_files"]


def command_for(
    tool: str, onnxsmith: Path, model: Path, output: Path, precision: str | None = None
) -> list[str | Path]:
    if tool == "cp":
        return ["cp", "--reflink=never", *(inspect(onnxsmith, model)[1] or [str(model)]), output.parent]
    if tool == "onnxsmith":
        return [
            onnxsmith,
            "optimize",
            model,
            "-o",
            output,
            "--no-verify",
            *(["--precision", precision] if precision else []),
        ]
    if tool == "flushed":
        return ["sh", "-c", '"$0" optimize "$1" -o "$2" --no-verify && sync "$2"*', onnxsmith, model, output]
    if tool == "inspect":
        return [onnxsmith, "inspect", model]
    return [sys.executable, Path(__file__).with_name("peers.py"), tool, model, output]


def benchmark(model: Path, args: argparse.Namespace) -> None:
    runs: dict[str, list[Run]] = {tool: [] for tool in ["cp", "onnxsmith", "flushed", "inspect", *args.peers]}
    nodes: dict[str, int] = {"cp": inspect(args.onnxsmith, model)[0]}
    for round_number in range(-1, args.runs):  # the first round only warms the page cache
        for tool, results in runs.items():
            if tool in PEERS and round_number < args.runs - args.peer_runs:
                continue
            with tempfile.TemporaryDirectory(dir=args.scratch) as folder:
                output = Path(folder, "out.onnx")
                run = measure(command_for(tool, args.onnxsmith, model, output, args.precision), args.limit)
                if round_number >= 0:
                    results.append(run)
                if output.exists() and not run.failure:
                    nodes[tool] = inspect(args.onnxsmith, output)[0]
    seconds = {tool: median(run.seconds for run in results) for tool, results in runs.items()}
    for tool, results in runs.items():
        peak = max(run.megabytes for run in results)
        ratios = f"{seconds[tool] / seconds['cp']:.2f} | {seconds[tool] / seconds['onnxsmith']:.1f}"
        outcome = next((f"fails: {run.failure}" for run in results if run.failure), nodes.get(tool, ""))
        print(f"| {model.stem} | {tool} | {seconds[tool]:.2f} | {ratios} | {peak:.0f} | {outcome} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", type=Path)
    parser.add_argument("--onnxsmith", type=Path, default="onnxsmith")
    parser.add_argument("--precision", help="for the row of onnxsmith")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=PEERS)
    parser.add_argument("--peer-runs", type=int, default=1, help="peers take minutes, so they run fewer times")
    parser.add_argument("--limit", type=int, default=900, help="seconds after which a run is stopped")
    parser.add_argument("--scratch", type=Path, help="where outputs go; choose a disk, not a RAM file system")
    args = parser.parse_args()
    print(", ".join(f"{peer} {importlib.metadata.version(peer)}" for peer in args.peers))
    print("| Model | Tool | Seconds | Times cp | Times onnxsmith | Peak MB | Nodes |\n|-|-|-|-|-|-|-|")
    for model in args.models:
        benchmark(model, args)


if __name__ == "__main__":
    main()
