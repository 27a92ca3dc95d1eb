"""The `onnxsmith` command: downloads hf:// inputs, then becomes the native program."""

from __future__ import annotations

import json
import os
import sys

from onnxsmith import _executable, _hub
from onnxsmith._errors import InputError, OnnxsmithError


def resolve(words: list[str]) -> list[str]:
    resolved = []
    for previous, word in zip(["", *words], words, strict=False):
        address = word.partition("=")[2] if word.startswith("--input") else word
        is_remote = address.startswith(_hub.PREFIX) and previous not in (
            "-o",
            "--output",
            "--output_model",
            "--output-model",
        )
        resolved.append(word.removesuffix(address) + str(_hub.download(address)) if is_remote else word)
    return resolved


def main() -> int:
    words = sys.argv[1:]
    try:
        program = _executable.executable()
        os.execv(program, [str(program), *resolve(words)])
    except OnnxsmithError as error:
        if "--json" in words:
            print(json.dumps({"error": str(error)}))
        print(f"error: {error}", file=sys.stderr)
        return _executable.BAD_INPUT if isinstance(error, InputError) else 1
    except KeyboardInterrupt:
        return 130


if __name__ == "__main__":
    sys.exit(main())
