"""The `onnxsmith` command: downloads hf:// models, then becomes the native program."""

from __future__ import annotations

import contextlib
import json
import os
import sys

from onnxsmith import _executable, _hub
from onnxsmith._errors import InputError, OnnxsmithError


def resolve(words: list[str]) -> list[str]:
    if words[:1] in (["export"], ["import"], ["build"]):
        return words
    resolved = []
    for previous, word in zip(["", *words], words, strict=False):
        address = word.partition("=")[2] if word.startswith(("--input", "--model")) else word
        if not address.startswith(_hub.PREFIX) or previous in ("-o", "--processor") or previous.startswith("--output"):
            resolved.append(word)
            continue
        resolved.append(word.removesuffix(address) + str(_hub.download(address)))
    return resolved


def main() -> int:
    words = sys.argv[1:]
    try:
        program = _executable.executable()
        arguments, variables = _executable.without_token([str(program), *resolve(words)])
        os.execve(program, arguments, variables)
    except OnnxsmithError as error:
        if "--json" in words:
            # Unbuffered, so that a full disk does not replace the exit status.
            with contextlib.suppress(OSError):
                os.write(1, f"{json.dumps({'error': str(error)})}\n".encode())
        print(f"error: {error}", file=sys.stderr)
        return _executable.BAD_INPUT if isinstance(error, InputError) else 1
    except KeyboardInterrupt:
        return 130


if __name__ == "__main__":
    sys.exit(main())
