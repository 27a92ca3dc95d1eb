"""Times the conversion of a UNet to fp16 for CUDA beside cp and ONNX Runtime's optimizer, in one run."""

from __future__ import annotations

import argparse
import sys
import tempfile
from pathlib import Path
from statistics import median

from optimize import command_for, inspect
from timing import measure

FLAGS = {
    "unchecked": ["--no-verify", "--no-calibrate"],
    "checked": ["--require-verified"],
    "checked in 2G": ["--require-verified", "--memory-limit", "2G"],
}
PEER = "onnxruntime-fp16"


def command(job: str, onnxsmith: Path, model: Path, output: Path) -> list[str | Path]:
    if job == PEER:
        return [sys.executable, Path(__file__).with_name("peers.py"), PEER, model, output]
    if job == "cp":
        return command_for(job, onnxsmith, model, output)
    return [onnxsmith, "optimize", model, "-o", output, "--target", "cuda", "--precision", "fp16", *FLAGS[job]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("--onnxsmith", type=Path, default="onnxsmith")
    parser.add_argument("--runs", type=int, default=5, help="of the two quick jobs; the others run once")
    args = parser.parse_args()
    rows: dict[str, list[tuple[float, float, str]]] = {}
    for job in [*["cp", "unchecked"] * args.runs, "checked", "checked in 2G", PEER]:
        with tempfile.TemporaryDirectory() as folder:
            output = Path(folder, "out.onnx")
            run = measure(command(job, args.onnxsmith, args.model, output))
            nodes = str(inspect(args.onnxsmith, output)[0]) if output.exists() else ""
            rows.setdefault(job, []).append((run.seconds, run.megabytes, run.failure or nodes))
    seconds = {job: median(run[0] for run in runs) for job, runs in rows.items()}
    print("| Job | Seconds | Times cp | Share of the peer | Peak MB | Nodes |\n|-|-|-|-|-|-|")
    for job, runs in rows.items():
        ratios = f"{seconds[job] / seconds['cp']:.2f} | {seconds[job] / seconds[PEER]:.3f}"
        print(f"| {job} | {seconds[job]:.2f} | {ratios} | {max(run[1] for run in runs):.0f} | {runs[-1][2]} |")


if __name__ == "__main__":
    main()
