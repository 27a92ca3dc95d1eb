"""Mixtures of experts: the time and memory of `onnxsmith import`, and what a token's time depends on.

Needs what importing.py needs, and 20 GB of disk.
"""

from __future__ import annotations

import argparse
import statistics
import tempfile
from pathlib import Path
from typing import Any

import onnxruntime_genai as genai
from checkpoints import MIXTRAL, QWEN_MOE, write_checkpoint
from importing import show, tokens_per_second
from timing import measure


def import_whole(onnxsmith: str, config: dict[str, Any], *checks: list[str]) -> None:
    with tempfile.TemporaryDirectory() as name:
        checkpoint = write_checkpoint(config, Path(name, "checkpoint"))
        label = f"{config['model_type']}, {(checkpoint / 'model.safetensors').stat().st_size / 1e9:.1f} GB"
        command: list[str | Path] = [onnxsmith, "import", checkpoint, "-o", Path(name, "out"), "--overwrite"]
        for flags in (["--no-verify"], *checks):
            show(" ".join([label, *flags]), measure([*command, *flags]))


def time_tokens(onnxsmith: str, config: dict[str, Any], counts: list[tuple[int, int]]) -> None:
    key = "num_experts" if "num_experts" in config else "num_local_experts"
    for total, used in counts:
        with tempfile.TemporaryDirectory() as name:
            settings = config | {key: total, "num_experts_per_tok": used, "vocab_size": 512}
            checkpoint, package = write_checkpoint(settings, Path(name, "checkpoint")), Path(name, "out")
            failure = measure(
                [onnxsmith, "import", checkpoint, "-o", package, "--no-verify", "--method", "rtn"]
            ).failure
            if failure:
                raise SystemExit(failure)
            model = genai.Model(str(package))
            speed = statistics.median(tokens_per_second(model, prompt=8)[1] for _ in range(7))
            print(f"{config['model_type']}, {used} of {total} experts: {1000 / speed:.2f} ms a token", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--onnxsmith", default="onnxsmith")
    parser.add_argument("parts", nargs="*", default=["import", "tokens"])
    options = parser.parse_args()
    if "import" in options.parts:
        import_whole(options.onnxsmith, QWEN_MOE, [])
        import_whole(options.onnxsmith, MIXTRAL)
    if "tokens" in options.parts:
        time_tokens(options.onnxsmith, QWEN_MOE | {"num_hidden_layers": 4}, [(32, 8), (128, 8), (128, 16)])
        time_tokens(options.onnxsmith, MIXTRAL | {"num_hidden_layers": 1}, [(4, 2), (16, 2), (16, 4)])


if __name__ == "__main__":
    main()
