"""Times each fused form against the nodes that it replaces, in ONNX Runtime at its default level on the CPU.

Each block is written as exporters write it, with open sizes, and optimized once. A cell is the result's time over the
block's. The runtime's own fusions apply to both, as they do for users.
"""

from __future__ import annotations

import argparse
import re
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import onnx
import onnxruntime
from inference import feeds_for, load


@dataclass
class Block:
    """`$name[2,3]` in the body is a random weight of that shape."""

    name: str
    inputs: str
    body: str
    sizes: list[dict[str, int]]
    outputs: tuple[str, ...] = ("y",)

    def save(self, path: Path) -> None:
        pattern = r"\$(\w+)\[([\d,]+)\]"
        outputs = ", ".join(f"float[] {name}" for name in self.outputs)
        body = re.sub(pattern, r"\1", self.body)
        model = onnx.parser.parse_model(
            f'<ir_version: 8, opset_import: ["" : 17]> block ({self.inputs}) => ({outputs}) {{ {body} }}'
        )
        random = np.random.default_rng(0)
        for name, shape in dict(re.findall(pattern, self.body)).items():
            weights = random.standard_normal([int(size) for size in shape.split(",")], np.float32) / 30
            model.graph.initializer.append(onnx.numpy_helper.from_array(weights, name))
        onnx.save(model, path)


def numbers(**values: float) -> str:
    return " ".join(f"{name} = Constant<value_float = {float(value)}>()" for name, value in values.items()) + " "


def integers(**values: list[int]) -> str:
    return " ".join(f"{name} = Constant<value_ints = {value}>()" for name, value in values.items()) + " "


def linear(y: str, x: str, rows: int, columns: int) -> str:
    return f"{y}0 = MatMul({x}, ${y}w[{rows},{columns}])  {y} = Add({y}0, ${y}b[{columns}]) "


def by_head(y: str, width: int) -> str:
    """A projection of x, as [batch, heads, positions, 64]."""
    return (
        linear(f"{y}p", "x", width, width)
        + integers(**{f"{y}h": [0, 0, -1, 64]})
        + f"{y}r = Reshape({y}p, {y}h)  {y} = Transpose<perm = [0,2,1,3]>({y}r) "
    )


def attend(width: int, query: str, key: str, value: str, *, is_masked: bool = False) -> str:
    mask = integers(axes=[1, 2]) + "bias = Unsqueeze(mask, axes)  scores = Add(scaled, bias)"
    return (
        numbers(scale=0.125)
        + integers(merged=[0, 0, width])
        + f"""kt = Transpose<perm = [0,1,3,2]>({key})  raw = MatMul({query}, kt)  scaled = Mul(raw, scale)
        {mask if is_masked else "scores = Identity(scaled)"}  p = Softmax(scores)  c = MatMul(p, {value})
        t = Transpose<perm = [0,2,1,3]>(c)  y = Reshape(t, merged)"""
    )


def rotate(y: str, x: str) -> str:
    return f"""{y}a = Slice({x}, zero, half, last)  {y}b = Slice({x}, half, whole, last)  {y}n = Neg({y}b)
        {y}t = Concat<axis = -1>({y}n, {y}a)  {y}c = Mul({x}, cos)  {y}d = Mul({y}t, sin)  {y} = Add({y}c, {y}d) """


def blocks(width: int) -> list[Block]:
    x, heads = f"float[B,S,{width}] x", width // 64
    tokens = [{"S": 1}, {"S": 16}, {"S": 128}, {"B": 8, "S": 128}, {"S": 1500}]
    cached = [{"T": 32}, {"T": 448}, {"T": 1500}, {"B": 4, "T": 1500}, {"S": 4, "T": 1500}, {"S": 128, "T": 1500}]
    stored = f"{x}, float[B,{heads},T,64] keys, float[B,{heads},T,64] values"
    projections = "".join(by_head(name, width) for name in "qkv")
    cache = "ks = Concat<axis = 2>(keys, k)  vs = Concat<axis = 2>(values, v) "
    tables = integers(zero=[0], half=[32], whole=[64], last=[-1]) + (
        "both = Concat<axis = -1>(angles, angles)  cos = Cos(both)  sin = Sin(both) "
    )
    wide = linear("h", "x", width, 4 * width)
    residual = linear("h", "x", width, width) + "r = Add(h, x) "
    rms = numbers(two=2, small=1e-6) + (
        "q = Pow(r, two)  m = ReduceMean<axes = [-1]>(q)  e = Add(m, small)  d = Sqrt(e)  u = Div(r, d) "
        f"y = Mul(u, $g[{width}])"
    )
    gelu = numbers(root=2**0.5, one=1, half=0.5) + (
        "d = Div(h, root)  e = Erf(d)  s = Add(e, one)  m = Mul(h, s)  y = Mul(m, half)"
    )
    tanh = numbers(three=3, c=0.044715, root=(2 / np.pi) ** 0.5, one=1, half=0.5) + (
        "p = Pow(h, three)  q = Mul(p, c)  a = Add(h, q)  i = Mul(a, root)  t = Tanh(i)  s = Add(t, one) "
        "m = Mul(h, half)  y = Mul(m, s)"
    )
    embedding = (
        "zero = Constant<value_int = 0>()  one = Constant<value_int = 1>() "
        "shape = Shape(ids)  length = Gather(shape, one)  positions = Range(zero, length, one) "
        f"a = Gather($words[30000,{width}], ids)  b = Gather($places[1500,{width}], positions)  r = Add(a, b) "
        f"y = LayerNormalization(r, $g[{width}], $s[{width}])"
    )
    return [
        Block("Self-attention", x, projections + attend(width, "q", "k", "v"), tokens),
        Block(
            "Masked self-attention",
            f"{x}, float[B,S] mask",
            projections + attend(width, "q", "k", "v", is_masked=True),
            tokens,
        ),
        Block(
            "Rotary self-attention",
            f"{x}, float[1,1,S,32] angles",
            projections + tables + rotate("qq", "q") + rotate("kk", "k") + attend(width, "qq", "kk", "v"),
            tokens,
        ),
        Block("Attention to stored keys", stored, by_head("q", width) + attend(width, "q", "keys", "values"), cached),
        Block(
            "Attention with a cache",
            stored,
            projections + cache + attend(width, "q", "ks", "vs"),
            cached,
            ("y", "ks", "vs"),
        ),
        Block(
            "Residual sum and layer norm", x, residual + f"y = LayerNormalization(r, $g[{width}], $s[{width}])", tokens
        ),
        Block("Residual sum and RMS norm", x, f"h = MatMul(x, $w[{width},{width}])  r = Add(h, x) " + rms, tokens),
        Block("GELU", x, wide + gelu, tokens),
        Block("GELU with tanh", x, wide + tanh, tokens),
        Block("SiLU", x, wide + "s = Sigmoid(h)  y = Mul(h, s)", tokens),
        Block("Embedding", "int64[B,S] ids", embedding, tokens),
    ]


def ratio(sessions: list[Any], sets: list[dict[str, Any]], seconds: float) -> tuple[float, float]:
    """The first session's time, and the second's over it."""
    times: list[list[float]] = [[], []]
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline or len(times[0]) < 9:
        feeds = sets[len(times[0]) // 2 % len(sets)]
        for which in (0, 1) if len(times[0]) % 2 else (1, 0):
            start = time.perf_counter()
            sessions[which].run(None, feeds)
            times[which].append(time.perf_counter() - start)
    return median(times[0]), median(np.divide(times[1], times[0]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--onnxsmith", type=Path, default="onnxsmith")
    parser.add_argument("--widths", type=int, nargs="+", default=[384, 1024])
    parser.add_argument("--only", default="", help="a word in the names of the blocks to time")
    parser.add_argument("--disable", nargs="*", default=[], metavar="RULE", help="to time another form")
    parser.add_argument("--seconds", type=float, default=1, help="for each cell")
    args = parser.parse_args()
    print(f"ONNX Runtime {onnxruntime.__version__}; B is the batch, S the tokens and T the stored keys")
    for width in args.widths:
        for block in (each for each in blocks(width) if args.only in each.name):
            with tempfile.TemporaryDirectory() as folder:
                paths = [Path(folder, "block.onnx"), Path(folder, "result.onnx")]
                block.save(paths[0])
                command = [args.onnxsmith, "optimize", paths[0], "-o", paths[1]]
                disabled = [f"--disable={rule}" for rule in args.disable]
                subprocess.run([*command, *disabled], check=True, stdout=subprocess.DEVNULL)
                sessions = [load(path)[0] for path in paths]
                fused = sorted({node.op_type for node in onnx.load(paths[1]).graph.node if node.domain})
            cells = []
            for sizes in block.sizes:
                seconds, share = ratio(sessions, [feeds_for(sessions[0], sizes)], args.seconds)
                cells.append(f"{' '.join(f'{k}={v}' for k, v in sizes.items())}: {share:.2f} of {seconds * 1e3:.2f} ms")
            print(f"| {block.name} | {width} | {', '.join(fused)} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
