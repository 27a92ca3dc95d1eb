"""Whisper from `onnxsmith import` beside the package of onnxruntime-genai's builder: how fast each transcribes.

Needs what importing.py needs, and espeak-ng.
"""

from __future__ import annotations

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import huggingface_hub
import onnxruntime_genai as genai
from importing import show
from timing import measure

SENTENCE = "The next train to London leaves in ten minutes from the other side of the station."
PROMPT = "<|startoftranscript|><|en|><|transcribe|><|notimestamps|>"
LENGTH = 64


def seconds_of(model: genai.Model, sound: Path) -> tuple[float, float]:
    """For the encoder with the prompt, and for each later token."""
    inputs = model.create_multimodal_processor()([PROMPT], audios=genai.Audios.open(str(sound)))
    parameters = genai.GeneratorParams(model)
    parameters.set_search_options(min_length=LENGTH, max_length=LENGTH)
    generator = genai.Generator(model, parameters)
    start = time.perf_counter()
    generator.set_inputs(inputs)
    generator.generate_next_token()
    middle, first = time.perf_counter(), len(generator.get_sequence(0))
    while not generator.is_done():
        generator.generate_next_token()
    return middle - start, (time.perf_counter() - middle) / (LENGTH - first)


def compare_speed(ours: Path, peer: Path, sound: Path, rounds: int) -> None:
    times = []
    for turn in range(rounds):
        step = 1 if turn % 2 else -1
        models = [genai.Model(str(folder)) for folder in (ours, peer)[::step]]
        for model in models:
            seconds_of(model, sound)
        times.append([seconds_of(model, sound) for model in models][::step])
    for i, phase in enumerate(("first token", "each later token")):
        own, other = (1000 * statistics.median(pair[side][i] for pair in times) for side in (0, 1))
        ratio = statistics.median(pair[1][i] / pair[0][i] for pair in times)
        print(f"{phase}: {own:.2f} ms against {other:.2f}, {ratio:.3f} times as fast", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--onnxsmith", default="onnxsmith")
    parser.add_argument("--model", default="openai/whisper-tiny")
    parser.add_argument("--rounds", type=int, default=10)
    parser.add_argument("precisions", nargs="*", default=["int4", "fp32"])
    options = parser.parse_args()
    checkpoint = huggingface_hub.snapshot_download(options.model, allow_patterns=["*.json", "*.safetensors", "*.txt"])
    for precision in options.precisions:
        with tempfile.TemporaryDirectory() as name:
            scratch = Path(name)
            subprocess.run(["espeak-ng", "-w", scratch / "sound.wav", SENTENCE], check=True)
            flags = ["-i", checkpoint, "-p", precision, "-e", "cpu", "-c", name]
            ours = measure([options.onnxsmith, "import", *flags, "-o", scratch / "unchecked", "--no-verify"])
            show(precision, ours)
            show(f"{precision}, checked", measure([options.onnxsmith, "import", *flags, "-o", scratch / "ours"]))
            peer = measure([sys.executable, "-m", "onnxruntime_genai.models.builder", *flags, "-o", scratch / "peer"])
            show(f"{precision}, genai's builder", peer, ours)
            compare_speed(scratch / "ours", scratch / "peer", scratch / "sound.wav", options.rounds)


if __name__ == "__main__":
    main()
