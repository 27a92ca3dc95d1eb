"""Times what dropping padded tokens gains on real batches, and what it costs one text without padding.

Each folder holds model.onnx and held_out/*.npz. A cell is the time over that of the same result with the rule disabled.
Arguments that this script does not know go to `optimize`; put them after the folders.
"""

from __future__ import annotations

import argparse
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from forms import ratio
from inference import feeds_for, load


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--onnxsmith", type=Path, default="onnxsmith")
    parser.add_argument("--seconds", type=float, default=6, help="for each cell")
    args, flags = parser.parse_known_args()
    for folder in args.folders:
        with tempfile.TemporaryDirectory() as scratch:
            paths = [Path(scratch, "whole.onnx"), Path(scratch, "dropped.onnx")]
            command = [args.onnxsmith, "optimize", folder / "model.onnx", "--no-verify", *flags, "-o"]
            whole = [*command, paths[0], "--disable=drop-padded-tokens", "--disable=zero-padded-outputs"]
            for each in (whole, [*command, paths[1]]):
                subprocess.run(each, check=True, stdout=subprocess.DEVNULL)
            sessions = [load(path)[0] for path in paths]
        cases = {f"{length} tokens": [feeds_for(sessions[0], {"sequence": length})] for length in (16, 64, 128)}
        cases["batches"] = [dict(np.load(path)) for path in sorted(folder.glob("held_out/*.npz"))]
        cells = [f"{name}: {ratio(sessions, sets, args.seconds)[1]:.3f}" for name, sets in cases.items()]
        print(f"| {folder.name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
