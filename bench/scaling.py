"""Shows that time grows linearly with the graph: chains of 10,000 and 100,000 nodes of several kinds."""

from __future__ import annotations

import argparse
import tempfile
from pathlib import Path
from statistics import median

import onnx
from timing import measure

# The steps of each chain repeat; {x} is the previous value.
CHAINS = {
    "nothing to do": ["Relu({x})", "Add({x}, half)", "Tanh({x})"],
    "all removed": ["Identity({x})", "Mul({x}, one)", "Transpose<perm=[1,0]>({x})", "Transpose<perm=[1,0]>({x})"],
    "reshapes and slices": ["Reshape({x}, flat)", "Reshape({x}, rows)", "Slice({x}, first, last)", "Sigmoid({x})"],
    "growing": ["Concat<axis=0>({x}, v0)"],
}
CONSTANTS = """float half = {0.5}, float one = {1}, int64[1] flat = {-1}, int64[2] rows = {-1, 4},
               int64[1] first = {1}, int64[1] last = {9223372036854775807}"""


def chain(steps: list[str], length: int) -> onnx.ModelProto:
    body = "\n".join(f"v{i + 1} = " + steps[i % len(steps)].format(x=f"v{i}") for i in range(length))
    header = '<ir_version: 8, opset_import: ["" : 17]>'
    return onnx.parser.parse_model(f"{header} g (float[N,4] v0) => (float[M,4] v{length}) <{CONSTANTS}> {{{body}}}")


def seconds_for(model: onnx.ModelProto, onnxsmith: Path) -> float:
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "chain.onnx")
        onnx.save(model, source)
        runs = [measure([onnxsmith, "optimize", source, "-o", f"{source}.{i}", "--no-verify"]) for i in range(5)]
    if failure := next((run.failure for run in runs if run.failure), None):
        raise SystemExit(failure)
    return median(run.seconds for run in runs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--onnxsmith", type=Path, default="onnxsmith")
    onnxsmith = parser.parse_args().onnxsmith
    print("| Chain | 10,000 nodes | 100,000 nodes | Ratio |\n|-|-|-|-|")
    for name, steps in CHAINS.items():
        short, long = (seconds_for(chain(steps, length), onnxsmith) for length in (10_000, 100_000))
        print(f"| {name} | {short:.2f} s | {long:.2f} s | {long / short:.1f} |", flush=True)


if __name__ == "__main__":
    main()
