"""Compares quantized encoders with ONNX Runtime's fuse-then-quantize result: speed, and cosine on real inputs.

Each folder is an optimum export. Text models read windows of the text; image models see scikit-image's photographs.
"""

from __future__ import annotations

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import skimage
from inference import load
from language_model import windows


def samples(folder: Path, text: Path) -> list[dict[str, Any]]:
    if (folder / "tokenizer.json").exists():
        rows = windows(folder, text, 8)[:, None, :128]
        return [{"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": ids * 0} for ids in rows]
    photographs = [getattr(skimage.data, name)() for name in ("astronaut", "chelsea", "coffee", "rocket")]
    scaled = [skimage.transform.resize(each, (224, 224)) * 2 - 1 for each in photographs]
    return [{"pixel_values": each.transpose(2, 0, 1)[None].astype(np.float32)} for each in scaled]


def variants(source: Path, folder: Path, onnxsmith: Path) -> dict[str, Path]:
    def make(name: str, *command: str | Path) -> None:
        made[name] = folder / f"{name}.onnx"
        subprocess.run([made[name] if word == "OUT" else word for word in command], check=True, capture_output=True)

    made = {"raw fp32": source}
    here = Path(__file__).parent
    make("onnxsmith fp32", onnxsmith, "optimize", source, "-o", "OUT", "--no-verify")
    make("peer fp32", sys.executable, here / "peers.py", "onnxruntime", source, "OUT")
    for bits in (8, 4):
        make(
            f"onnxsmith int{bits}", onnxsmith, "optimize", source, "-o", "OUT", "--no-verify", f"--precision=int{bits}"
        )
        flags = [f"--bits={bits}", "--accuracy-level=4"]
        make(f"peer int{bits}", sys.executable, here / "quantize_peer.py", "default", made["peer fp32"], "OUT", *flags)
    return made


def cosine(a: Any, b: Any) -> float:
    return float(np.vdot(a, b) / np.linalg.norm(a) / np.linalg.norm(b))


def benchmark(model: Path, args: argparse.Namespace) -> None:
    feeds = samples(model, args.text)
    with tempfile.TemporaryDirectory() as folder:
        sessions = {
            name: load(path)[0] for name, path in variants(model / "model.onnx", Path(folder), args.onnxsmith).items()
        }
        outputs = {name: [session.run(None, each)[0] for each in feeds] for name, session in sessions.items()}
        times: dict[str, list[float]] = {name: [] for name in sessions}
        order, deadline = list(sessions), time.monotonic() + args.seconds
        while time.monotonic() < deadline:
            np.random.default_rng(len(times["raw fp32"])).shuffle(order)
            for name in order:
                start = time.perf_counter()
                sessions[name].run(None, feeds[0])
                times[name].append(time.perf_counter() - start)
    for name, taken in times.items():
        lowest = min(map(cosine, outputs["raw fp32"], outputs[name]))
        ratio = median(np.divide(taken, times["raw fp32"]))
        print(f"| {model.name} | {name} | {median(taken) * 1000:.1f} | {ratio:.2f} | {lowest:.5f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("text", type=Path)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--onnxsmith", type=Path, default="onnxsmith")
    parser.add_argument("--seconds", type=float, default=20, help="how long each model is timed")
    args = parser.parse_args()
    print("| Model | Variant | ms | Relative to raw | Lowest cosine |\n|-|-|-|-|-|")
    for model in args.folders:
        benchmark(model, args)


if __name__ == "__main__":
    main()
