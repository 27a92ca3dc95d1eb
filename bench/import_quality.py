"""What int4 costs a chat model, from `import` and from onnxruntime-genai's builder, on text that neither has seen.

Needs onnxruntime-genai, and PyTorch and transformers for its builder and for the original's logits.
"""

from __future__ import annotations

import argparse
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from inference import load
from language_model import log_probabilities, windows

JOBS = ["builder", "", "--method calibrated"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkpoint", type=Path)
    parser.add_argument("texts", type=Path, nargs="+", help="held-out text files")
    parser.add_argument("--onnxsmith", default="onnxsmith")
    parser.add_argument("--windows", type=int, default=8, help="of 256 tokens, from each file")
    parser.add_argument("--jobs", nargs="+", default=JOBS, help="flags of import, or builder and its own")
    args = parser.parse_args()
    original = transformers.AutoModelForCausalLM.from_pretrained(args.checkpoint, dtype=torch.float32)
    config = original.config
    head_size = getattr(config, "head_dim", None) or config.hidden_size // config.num_attention_heads
    held_out = [windows(args.checkpoint, text, args.windows) for text in args.texts]
    with torch.no_grad():
        wanted = [original(torch.tensor(each)).logits.log_softmax(-1).numpy() for each in held_out]

    def divergence(session: Any, rows: Any, references: Any) -> float:
        got = (log_probabilities(session, ids, head_size) for ids in rows)
        return float(np.mean([(np.exp(p) * (p - q)).sum(-1) for p, q in zip(references, got, strict=True)]))

    print(f"| Job | MB | Seconds | KL divergence on {' | '.join(text.name for text in args.texts)} |")
    for job in args.jobs:
        with tempfile.TemporaryDirectory() as folder:
            words, output = shlex.split(job), Path(folder, "out")
            builder = [sys.executable, "-m", "onnxruntime_genai.models.builder", "-c", folder, *words[1:]]
            command = builder if words[:1] == ["builder"] else [args.onnxsmith, "import", *words]
            start = time.perf_counter()
            common = ["-i", str(args.checkpoint), "-o", str(output), "-p", "int4", "-e", "cpu"]
            subprocess.run([*command, *common], check=True, capture_output=True)
            seconds, session = time.perf_counter() - start, load(output / "model.onnx")[0]
            size = sum(file.stat().st_size for file in output.glob("model.onnx*")) / 1e6
            figures = " | ".join(f"{divergence(session, *each):.3f}" for each in zip(held_out, wanted, strict=True))
            print(f"| {job or 'import'} | {size:.1f} | {seconds:.0f} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
