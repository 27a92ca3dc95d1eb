"""Times results for OpenVINO in OpenVINO: fp32 beside the export, and int8 beside NNCF's, with what each loses.

Each folder holds model.onnx, and .npz files of real inputs in calibration/ and held_out/.
"""

from __future__ import annotations

import argparse
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from int8 import loss_between, rows_of, times_in_turns
from int8_peers import in_openvino, read_sets
from onnx import load


def make_all(case: Path, scratch: Path, args: argparse.Namespace) -> dict[str, Path]:
    source, data = case / "model.onnx", case / "calibration"
    made = {"export": source}
    for number, flags in enumerate(args.flags or ["--precision fp32", "--precision int8 --data {data}"]):
        made[flags] = scratch / f"{number}.onnx"
        words = [word.format(data=data) for word in shlex.split(flags)]
        target = [] if "--target" in words else ["--target", "openvino"]
        command = [args.onnxsmith, "optimize", source, "-o", made[flags], *target, *words]
        subprocess.run(command, check=True, capture_output=True)
    if any("int8" in name for name in made):
        made["NNCF"] = case / "nncf.onnx"  # it takes minutes, so it is kept
        if not made["NNCF"].exists():
            peer: list[str | Path] = [sys.executable, Path(__file__).with_name("int8_peers.py"), "NNCF in OpenVINO"]
            subprocess.run([*peer, source, data, made["NNCF"]], check=True, capture_output=True)
    return made


def compare(case: Path, args: argparse.Namespace) -> None:
    sets = read_sets(case / "held_out")
    has_logits = load(case / "model.onnx", load_external_data=False).graph.output[0].name == "logits"
    with tempfile.TemporaryDirectory() as scratch:
        runners = {name: in_openvino(path, args.hint) for name, path in make_all(case, Path(scratch), args).items()}
    rows = {name: rows_of(run, sets, has_logits) for name, run in runners.items()}
    wanted = rows_of(in_openvino(case / "model.onnx"), sets, has_logits)
    times = times_in_turns(runners, sets, args.seconds, fewest_rounds=9)
    for name in runners:
        loss = loss_between(wanted, rows[name])
        speed = np.median(np.divide(times["export"], times[name]))
        over_peer = f"{np.median(np.divide(times['NNCF'], times[name])):.2f}" if "int8" in name else ""
        print(f"| {case.name} | {name} | {speed:.2f} | {over_peer} | {loss:.2g} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", nargs="+", type=Path)
    parser.add_argument("--flags", action="append", help="for one result of onnxsmith, with {data}")
    parser.add_argument("--hint", choices=["f32", "bf16"], default="f32", help="what OpenVINO computes floats in")
    parser.add_argument("--seconds", type=float, default=15)
    parser.add_argument("--onnxsmith", type=Path, default=Path("build/release/onnxsmith"))
    args = parser.parse_args()
    print("| Model | Result | Speed over the export | Over NNCF | Loss |\n|---|---|---|---|---|")
    for case in args.cases:
        compare(case, args)


if __name__ == "__main__":
    main()
