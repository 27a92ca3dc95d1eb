"""The `onnxsmith` command: downloads hf:// inputs, then becomes the native program."""

from __future__ import annotations

import contextlib
import json
import os
import sys

from onnxsmith import _executable, _hub
from onnxsmith._errors import InputError, OnnxsmithError


def cache_dir_in(words: list[str]) -> str | None:
    for word, following in zip(words, [*words[1:], None], strict=True):
        flag, equals, value = word.partition("=")
        if flag in ("-c", "--cache-dir", "--cache_dir"):
            if not equals and following and following.startswith("-"):
                raise InputError(f"{flag} needs a value, and {following} is a flag")
            return value if equals else following
    return None


def resolve(words: list[str]) -> list[str]:
    if words[:1] in (["export"], ["build"]):
        return words
    resolved = []
    for previous, word in zip(["", *words], words, strict=False):
        address = word.partition("=")[2] if word.startswith(("--input", "--lora", "--model")) else word
        if not address.startswith(_hub.PREFIX) or previous in ("-o", "--processor") or previous.startswith("--output"):
            resolved.append(word)
            continue
        is_checkpoint = words[0] == "import"
        local = _hub.download_checkpoint(address, cache_dir_in(words)) if is_checkpoint else _hub.download(address)
        resolved.append(word.removesuffix(address) + str(local))
    return resolved


def main() -> int:
    words = sys.argv[1:]
    try:
        program = _executable.executable()
        os.execve(program, [str(program), *resolve(words)], _executable.environment())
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
