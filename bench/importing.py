"""`onnxsmith import` beside onnxruntime-genai's builder: time, memory, and the tokens per second of what they make.

Needs the packages of tests/clients/genai/requirements.txt, and onnx, onnx-ir and accelerate for that builder.
"""

from __future__ import annotations

import argparse
import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path

import huggingface_hub
import onnxruntime_genai as genai
from checkpoints import LLAMA_1B, PHI_VISION, write_checkpoint
from timing import Run, measure

CHAT_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def theirs(checkpoint: Path, output: Path) -> Run:
    builder = [sys.executable, "-m", "onnxruntime_genai.models.builder", "-p", "int4", "-e", "cpu"]
    return measure([*builder, "-i", checkpoint, "-o", output, "-c", output.with_name("cache")])


def show(label: str, run: Run, baseline: Run | None = None) -> None:
    ratio = f", {run.seconds / baseline.seconds:.1f} times ours" if baseline else ""
    print(f"{label}: {run.failure or f'{run.seconds:.2f} s, {run.megabytes:.0f} MB{ratio}'}", flush=True)


def tokens_per_second(model: genai.Model, prompt: int = 64, new: int = 64) -> tuple[float, float]:
    parameters = genai.GeneratorParams(model)
    parameters.set_search_options(min_length=prompt + new, max_length=4096)
    generator = genai.Generator(model, parameters)
    start = time.perf_counter()
    generator.append_tokens(list(range(100, 100 + prompt)))
    middle = time.perf_counter()
    for _ in range(new):
        generator.generate_next_token()
    return prompt / (middle - start), new / (time.perf_counter() - middle)


def compare_speed(ours: Path, peer: Path, rounds: int) -> None:
    speeds = []
    for turn in range(rounds):
        # Where a session's memory happens to lie moves its speed by a few percent, so each round loads both anew.
        step = 1 if turn % 2 else -1
        models = [genai.Model(str(folder)) for folder in (ours, peer)[::step]]
        for model in models:
            tokens_per_second(model, new=2)
        speeds.append([tokens_per_second(model) for model in models][::step])
        del models, model
    for i, phase in enumerate(("prompt", "generation")):
        own, other = (statistics.median(pair[side][i] for pair in speeds) for side in (0, 1))
        ratio = statistics.median(pair[0][i] / pair[1][i] for pair in speeds)
        print(f"{phase}: {own:.1f} tokens/s against {other:.1f}, median ratio {ratio:.3f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--onnxsmith", default="onnxsmith")
    parser.add_argument("--rounds", type=int, default=40)
    parser.add_argument("parts", nargs="*", default=["chat", "llama", "vision"])
    options = parser.parse_args()
    patterns = ["*.json", "*.safetensors", "*.txt"]
    chat = Path(huggingface_hub.snapshot_download(CHAT_MODEL, allow_patterns=patterns, ignore_patterns="*/*"))
    for part in options.parts:
        with tempfile.TemporaryDirectory() as name:
            scratch = Path(name)
            checkpoint = chat
            if part != "chat":
                checkpoint = write_checkpoint(LLAMA_1B if part == "llama" else PHI_VISION, scratch / "checkpoint")
                for file in chat.glob("tokenizer*"):
                    shutil.copy(file, checkpoint)
            command: list[str | Path] = [options.onnxsmith, "import", checkpoint, "-o", scratch / "ours", "--overwrite"]
            show(f"{part}, search", measure([*command, "--no-verify"]))
            show(f"{part}, search for cuda", measure([*command, "--no-verify", "-e", "cuda"]))
            shutil.rmtree(scratch / "ours")
            ours = measure([*command, "--no-verify", "--method", "rtn"])
            show(f"{part}, rtn", ours)
            if part != "vision":
                show(f"{part}, genai's builder", theirs(checkpoint, scratch / "peer"), ours)
            if part == "chat":
                compare_speed(scratch / "ours", scratch / "peer", options.rounds)


if __name__ == "__main__":
    main()
