"""Prepares each case of a folder for the RK3588 at the sizes of its first test data, and lists what does not fit."""

from __future__ import annotations

import argparse
import json
import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

import onnx


def prepare(onnxsmith: str, case: Path, *flags: str) -> dict[str, Any]:
    data = case / "test_data_set_0"
    graph = onnx.load(case / "model.onnx", load_external_data=False).graph
    constants = {each.name for each in graph.initializer}
    names = [each.name for each in graph.input if each.name not in constants]
    shapes = [
        f"--shape={name}={'x'.join(map(str, onnx.load_tensor(data / f'input_{i}.pb').dims))}"
        for i, name in enumerate(names)
    ]
    with tempfile.TemporaryDirectory() as scratch:
        words = [
            onnxsmith,
            "optimize",
            str(case / "model.onnx"),
            f"--output={scratch}/out",
            "--target=rk3588",
            f"--data={data}",
        ]
        done = subprocess.run(
            [*words, "--require-verified", "--json", *shapes, *flags], capture_output=True, check=False
        )
    report: dict[str, Any] = json.loads(done.stdout)
    return report


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--onnxsmith", default="onnxsmith")
    parser.add_argument("folder", type=Path)
    options = parser.parse_args()
    cases = sorted(path.parent for path in options.folder.glob("*/model.onnx"))
    left: Counter[str] = Counter()
    before = failures = 0
    for case in cases:
        whole, split = prepare(options.onnxsmith, case), prepare(options.onnxsmith, case, "--split=auto")
        if error := whole.get("error") or split.get("error"):
            print(f"{case.name}: {error}")
            failures += 1
            continue
        fit, parts = whole["npu"], split["npu"]["parts"]
        share = sum(part["share_of_flops"] for part in parts if part["device"] == "npu")
        print(f"{case.name}: {fit['before']['misfits']} to {len(fit['misfits'])}; {len(parts)} parts, NPU {share:.0%}")
        before += fit["before"]["misfits"]
        left.update(
            f"{each['at'].split()[0]} {each['effect']}: " + re.sub(r"(?<!\w)\d+", "N", each["reason"])
            for each in fit["misfits"]
        )
    for reason, count in left.most_common():
        print(f"{count:5} {reason}")
    print(f"{len(cases) - failures} of {len(cases)} verified; nodes off the NPU: {before} before, {left.total()} after")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
