"""Measures what quantizing costs a language model, on text that calibration has not seen.

The folder is an optimum export with a cache (model.onnx and tokenizer.json). The peer's hqq needs PyTorch.
"""

from __future__ import annotations

import argparse
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import tokenizers
from inference import load

LENGTH = 256
JOBS = [
    "peer default",
    "peer k_quant",
    "peer hqq",
    "quantize --method search",
    "quantize --method calibrated",
    "quantize --method calibrated --asymmetric",
    "quantize --method calibrated --bits-per-weight 5.5",
    "peer default --accuracy-level 4",
]


def windows(folder: Path, text: Path, count: int) -> Any:
    """Spread evenly over the text."""
    tokenizer = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.no_truncation()
    ids = tokenizer.encode(text.read_text()).ids
    return np.array([ids[start : start + LENGTH] for start in np.linspace(0, len(ids) - LENGTH, count, dtype=int)])


def feeds_for(session: Any, ids: Any, past: int = 0, head_size: int = 0) -> dict[str, Any]:
    known = {
        "input_ids": ids[None],
        "attention_mask": np.ones((1, past + len(ids)), np.int64),
        "position_ids": np.arange(past, past + len(ids))[None],
    }
    return {
        each.name: known[each.name]
        if each.name in known
        else np.zeros((1, each.shape[1], past, head_size or each.shape[3]), np.float32)
        for each in session.get_inputs()
    }


def log_probabilities(session: Any, ids: Any, head_size: int = 0) -> Any:
    logits = session.run(["logits"], feeds_for(session, ids, 0, head_size))[0][0]
    logits -= logits.max(-1, keepdims=True)
    return logits - np.log(np.exp(logits).sum(-1, keepdims=True))


def tokens_per_second(session: Any, ids: Any) -> float:
    feeds, times = feeds_for(session, ids[:1], past=127), []
    for _ in range(15):
        start = time.perf_counter()
        session.run(None, feeds)
        times.append(time.perf_counter() - start)
    return 1 / median(times)


def row(job: str, model: Path, held_out: Any, wanted: list[Any], seconds: float) -> str:
    session = load(model)[0]
    divergence, surprise, agreement = [], [], []
    for ids, reference in zip(held_out, wanted, strict=True):
        got = log_probabilities(session, ids)
        divergence.append((np.exp(reference) * (reference - got)).sum(-1).mean())
        surprise.append(-got[np.arange(LENGTH - 1), ids[1:]].mean())
        agreement.append((got.argmax(-1) == reference.argmax(-1)).mean())
    size = sum(path.stat().st_size for path in model.parent.glob(f"{model.name}*")) / 1e6
    accuracy = f"{np.mean(divergence):.4f} | {np.mean(agreement):.1%} | {np.exp(np.mean(surprise)):.2f}"
    return f"| {job} | {size:.1f} | {accuracy} | {tokens_per_second(session, held_out[0]):.0f} | {seconds:.1f} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("calibration_text", type=Path)
    parser.add_argument("held_out_text", type=Path)
    parser.add_argument("--onnxsmith", type=Path, default="onnxsmith")
    parser.add_argument("--calibration-windows", type=int, default=36)
    parser.add_argument("--held-out-windows", type=int, default=12)
    parser.add_argument("--jobs", nargs="+", default=JOBS)
    args = parser.parse_args()
    source = args.folder / "model.onnx"
    original = load(source)[0]
    held_out = windows(args.folder, args.held_out_text, args.held_out_windows)
    wanted = [log_probabilities(original, ids) for ids in held_out]
    print("| Job | MB | KL divergence | Top-1 agreement | Perplexity | Tokens/s | Seconds |\n|-|-|-|-|-|-|-|")
    print(row("fp32", source, held_out, wanted, 0), flush=True)
    with tempfile.TemporaryDirectory() as data:
        for number, ids in enumerate(windows(args.folder, args.calibration_text, args.calibration_windows)):
            np.savez(Path(data, f"{number:03}.npz"), **feeds_for(original, ids))
        for job in args.jobs:
            with tempfile.TemporaryDirectory() as folder:
                output = Path(folder, "out.onnx")
                tool, *flags = shlex.split(job)
                peer: list[str | Path] = [
                    sys.executable,
                    Path(__file__).with_name("quantize_peer.py"),
                    flags[0],
                    source,
                    output,
                    *flags[1:],
                ]
                ours: list[str | Path] = [
                    args.onnxsmith,
                    tool,
                    source,
                    "-o",
                    output,
                    "--no-verify",
                    "--data",
                    data,
                    *flags,
                ]
                start = time.perf_counter()
                subprocess.run(peer if tool == "peer" else ours, check=True, stdout=subprocess.DEVNULL)
                print(row(job, output, held_out, wanted, time.perf_counter() - start), flush=True)


if __name__ == "__main__":
    main()
