"""Which of the user's files hold what."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from onnxsmith._errors import InputError

ENDINGS = {
    "texts": (".txt", ".jsonl", ".ndjson", ".json", ".csv", ".tsv"),
    "sounds": (".wav", ".flac", ".ogg", ".opus", ".mp3", ".aif", ".aiff", ".m4a", ".aac"),
    "pictures": (".png", ".jpg", ".jpeg", ".webp", ".bmp", ".gif", ".tif", ".tiff", ".avif", ".heic"),
}
LISTED = (*ENDINGS["sounds"], *ENDINGS["pictures"], ".npy")


class Unfit(InputError):
    """The files may be sound, but they are not what this model takes."""


@contextmanager
def about(place: object) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{place}: cannot read it: {error.strerror or error}") from None
    except InputError as error:
        raise type(error)(f"{place}: {error}") from None


def kind_of(file: Path) -> str | None:
    return next((kind for kind, endings in ENDINGS.items() if file.suffix.lower() in endings), None)


def read_text(file: Path) -> str:
    with about(file):
        try:
            text = file.read_bytes().decode("utf-8-sig")
        except UnicodeDecodeError as error:
            line = error.object.count(b"\n", 0, error.start) + 1
            raise InputError(f"line {line} is not UTF-8; save the file in that encoding") from None
        if "\0" in text:
            raise InputError("it has zero bytes, as UTF-16 does; save the file as UTF-8")
        return text.replace("\r\n", "\n").replace("\r", "\n")


def numbered_lines(file: Path) -> list[tuple[int, str]]:
    return [(number, line) for number, line in enumerate(read_text(file).split("\n"), 1) if line.strip()]


def files_in(folder: Path) -> list[Path]:
    """At any depth, with 10.png after 9.png."""
    found, seen = [], set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        if Path(parent).resolve() in seen:
            folders.clear()
            continue
        seen.add(Path(parent).resolve())
        folders[:] = sorted(name for name in folders if not name.startswith(".") and name != "__MACOSX")
        found += [Path(parent, name) for name in names if not name.startswith(".")]
    return sorted(found, key=lambda file: re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(file)))


def listed_in(file: Path) -> list[tuple[str, list[Path]]]:
    """The files on each line of a list such as Rockchip's dataset.txt; nothing for a file of texts."""
    if file.suffix.lower() != ".txt" or file.is_dir():
        return []

    def names_on(line: str) -> list[str]:
        line = re.sub(r"[\s,]+\d+$", "", line)  # its class, as in ImageNet's lists
        return [line] if os.path.isfile(file.parent / line) else line.split()  # noqa: PTH113 (any text may be asked)

    lines = [(number, line.strip()) for number, line in numbered_lines(file)]
    if not lines or not all(name.lower().endswith(LISTED) for name in names_on(lines[0][1])):
        return []
    return [(f"{file}, line {number}", [file.parent / name for name in names_on(line)]) for number, line in lines]


def files_of(data: Path, kind: str) -> list[Path]:
    if not data.is_dir():
        return [data] if kind_of(data) == kind else []
    # A folder's .json files are more often settings or labels than texts.
    return [file for file in files_in(data) if kind_of(file) == kind and file.suffix.lower() != ".json"]
