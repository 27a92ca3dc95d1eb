"""Times jobs with their check: on 25 and 250 small transformer layers, and on any models that are named."""

from __future__ import annotations

import argparse
import resource
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import onnx

JOBS = {
    "default": "",
    "fp16": "--precision fp16",
    "cuda fp16": "--target cuda --precision fp16",
    "int8": "--precision int8",
}
WIDTH = 32
LAYER = """
    q$ = MatMul(x$, wq$)  qr$ = Reshape(q$, heads)  qt$ = Transpose<perm = [0,2,1,3]>(qr$)
    k$ = MatMul(x$, wk$)  kr$ = Reshape(k$, heads)  kt$ = Transpose<perm = [0,2,3,1]>(kr$)
    v$ = MatMul(x$, wv$)  vr$ = Reshape(v$, heads)  vt$ = Transpose<perm = [0,2,1,3]>(vr$)
    s$ = MatMul(qt$, kt$)  c$ = Mul(s$, scale)  m$ = Add(c$, bias)  p$ = Softmax(m$)  a$ = MatMul(p$, vt$)
    t$ = Transpose<perm = [0,2,1,3]>(a$)  j$ = Reshape(t$, joined)  o$ = MatMul(j$, wo$)  r$ = Add(x$, o$)
    NEXT = LayerNormalization(r$, gain$)"""


def transformer(layers: int) -> onnx.ModelProto:
    body = "".join(LAYER.replace("$", str(i)).replace("NEXT", f"x{i + 1}") for i in range(layers))
    model = onnx.parser.parse_model(f"""<ir_version: 8, opset_import: ["" : 17]>
        g (float[B,S,{WIDTH}] x0, int64[B,S] mask) => (float[B,S,{WIDTH}] x{layers})
        <int64[4] heads = {{0,0,2,{WIDTH // 2}}}, int64[3] joined = {{0,0,{WIDTH}}}, int64[2] axes = {{1,2}},
         float scale = {{0.25}}, float one = {{1}}, float fill = {{-1e9}}> {{
        wide = Unsqueeze(mask, axes)  real = Cast<to = 1>(wide)  hidden = Sub(one, real)  bias = Mul(hidden, fill)
        {body} }}""")
    random = np.random.default_rng(0)
    for i in range(layers):
        weights = {f"w{name}": random.normal(0, 0.01 if name == "o" else 0.2, (WIDTH, WIDTH)) for name in "qkvo"}
        for name, values in {**weights, "gain": random.normal(1, 0.01, WIDTH)}.items():
            model.graph.initializer.append(onnx.numpy_helper.from_array(values.astype(np.float32), f"{name}{i}"))
    return model


def cpu_seconds(onnxsmith: Path, model: Path, job: str) -> float:
    with tempfile.TemporaryDirectory() as folder:
        words = [str(onnxsmith), "optimize", str(model), "-o", f"{folder}/out.onnx", "--require-verified"]
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        subprocess.run([*words, *JOBS[job].split()], check=True, stdout=subprocess.DEVNULL)
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", metavar="MODEL:JOB", help=f"a job is one of: {', '.join(JOBS)}")
    parser.add_argument("--onnxsmith", type=Path, default="onnxsmith")
    args = parser.parse_args()
    print("| Job | 25 layers | 250 layers | Ratio |\n|-|-|-|-|")
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{layers}.onnx") for layers in (25, 250)]
        for path in paths:
            onnx.save(transformer(int(path.stem)), path)
        for job in JOBS:
            short, long = (cpu_seconds(args.onnxsmith, path, job) for path in paths)
            print(f"| {job} | {short:.2f} s | {long:.2f} s | {long / short:.1f} |", flush=True)
    for named in args.models:
        model, _, job = named.rpartition(":")
        print(f"{model}, {job}: {cpu_seconds(args.onnxsmith, Path(model), job):.0f} s of CPU", flush=True)


if __name__ == "__main__":
    main()
