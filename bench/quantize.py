"""Times `onnxsmith quantize` beside ONNX Runtime's quantizer, and compares their results on random matrices."""

from __future__ import annotations

import argparse
import itertools
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import onnx
from timing import measure

PEER: list[str | Path] = [sys.executable, Path(__file__).with_name("quantize_peer.py"), "default"]


def products(weights: list[onnx.TensorProto]) -> onnx.ModelProto:
    helper = onnx.helper
    nodes = [helper.make_node("MatMul", [f"x{w.name}", w.name], [f"y{w.name}"], w.name) for w in weights]
    inputs, outputs = (
        [helper.make_tensor_value_info(side + w.name, w.data_type, ["n", w.dims[axis]]) for w in weights]
        for axis, side in enumerate("xy")
    )
    graph = helper.make_graph(nodes, "products", inputs, outputs, weights)
    return helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", 17)])


def stored(path: Path) -> list[list[Any]]:
    """The operands of each MatMulNBits after the first."""
    graph = onnx.load(path).graph
    tensors = {each.name: onnx.numpy_helper.to_array(each) for each in graph.initializer}
    return [[tensors[name] for name in node.input[1:]] for node in sorted(graph.node, key=lambda node: node.output[0])]


def error(weights: Any, operands: list[Any], bits: int) -> float:
    def unpack(packed: Any) -> Any:
        rows = packed.reshape(weights.shape[1], -1)
        return np.stack([rows & 15, rows >> 4], -1).reshape(len(rows), -1) if bits == 4 else rows

    scales = operands[1].reshape(weights.shape[1], -1, 1).astype(float)
    levels = unpack(operands[0]).reshape(*scales.shape[:2], -1).astype(float)
    zeros = unpack(operands[2])[:, : scales.shape[1], None] if len(operands) > 2 else 2 ** (bits - 1)
    return float(
        np.sqrt(np.mean((((levels - zeros) * scales).reshape(len(scales), -1)[:, : len(weights)].T - weights) ** 2))
    )


def compare_formats(onnxsmith: Path, folder: Path) -> None:
    random = np.random.default_rng(0)
    shapes = [(2048, 256), *zip(random.integers(1, 700, 40), random.integers(1, 70, 40), strict=True)]
    matrices = [random.standard_normal(shape).astype("e" if i % 4 == 3 else "f") for i, shape in enumerate(shapes)]
    source = folder / "in.onnx"
    onnx.save(products([onnx.numpy_helper.from_array(each, f"w{i:02}") for i, each in enumerate(matrices)]), source)
    print("| Bits | Block | Symmetric | Matrices equal to the peer's | RMSE of search over the peer's |\n|-|-|-|-|-|")
    for bits, block, symmetric in itertools.product((4, 8), (16, 32, 64, 128, 256), (True, False)):
        flags = [f"--bits={bits}", f"--block-size={block}", *([] if symmetric else ["--asymmetric"])]
        results = {}
        for method in ("peer", "rtn", "search"):
            output = folder / f"{method}-{bits}-{block}-{symmetric}.onnx"
            ours: list[str | Path] = [onnxsmith, "quantize", source, "-o", output, "--no-verify", "--method", method]
            subprocess.run(
                [*([*PEER, source, output] if method == "peer" else ours), *flags], check=True, capture_output=True
            )
            results[method] = stored(output)
        equal = sum(
            all(np.array_equal(a.ravel(), b.ravel()) for a, b in zip(theirs, ours, strict=True))
            for theirs, ours in zip(results["peer"], results["rtn"], strict=True)
        )
        ratio = error(matrices[0], results["search"][0], bits) / error(matrices[0], results["peer"][0], bits)
        print(f"| {bits} | {block} | {symmetric} | {equal}/{len(matrices)} | {ratio:.3f} |", flush=True)


def sparse_model(path: Path, gigabytes: int) -> Path:
    weights = [
        onnx.TensorProto(name=f"w{i}", data_type=onnx.TensorProto.FLOAT, dims=[8192, 30720]) for i in range(gigabytes)
    ]
    size = 8192 * 30720 * 4
    for i, each in enumerate(weights):
        each.data_location = onnx.TensorProto.EXTERNAL
        for key, value in {"location": f"{path.name}.data", "offset": i * size, "length": size}.items():
            each.external_data.add(key=key, value=str(value))
    path.write_bytes(products(weights).SerializeToString())
    with Path(f"{path}.data").open("wb") as data:
        data.truncate(gigabytes * size)
    return path


def time_model(onnxsmith: Path, model: Path, jobs: list[str]) -> None:
    runs: dict[str, list[Any]] = {job: [] for job in jobs}
    for job in jobs:
        with tempfile.TemporaryDirectory() as folder:
            output = Path(folder, "out.onnx")
            ours: list[str | Path] = [onnxsmith, "quantize", model, "-o", output, "--no-verify", "--method", job]
            runs[job].append(measure([*PEER, model, output] if job == "peer" else ours))
    seconds = {job: median(run.seconds for run in each) for job, each in runs.items()}
    for job, each in runs.items():
        speed = each[0].failure or (f"{seconds['peer'] / seconds[job]:.1f}" if "peer" in seconds else "")
        print(
            f"| {model.stem} | {job} | {seconds[job]:.2f} | {speed} | {max(run.megabytes for run in each):.0f} |",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", type=Path)
    parser.add_argument("--onnxsmith", type=Path, default="onnxsmith")
    parser.add_argument("--formats", action="store_true", help="compare bytes and errors")
    parser.add_argument("--sparse", type=int, metavar="GB", help="also quantize a sparse file of this size")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if args.formats:
            compare_formats(args.onnxsmith, Path(folder))
        print("\n| Model | Method | Seconds | Times as fast as the peer | Peak MB |\n|-|-|-|-|-|")
        for model in args.models:
            time_model(args.onnxsmith, model, [*["rtn", "search"] * 5, "peer"])
        if args.sparse:
            time_model(args.onnxsmith, sparse_model(Path(folder, "sparse.onnx"), args.sparse), ["rtn", "search"])


if __name__ == "__main__":
    main()
