"""Writes `data=` given in memory as the files that the executable takes."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from onnxsmith._errors import InputError
from onnxsmith._inputs.files import kind_of
from onnxsmith._types import Data


def is_feeds(item: Any) -> bool:
    """Rather than a record such as {"text": "..."} or {"messages": [...]}."""

    def is_text(value: Any) -> bool:
        return isinstance(value, str) or (isinstance(value, list) and any(isinstance(each, Mapping) for each in value))

    return isinstance(item, Mapping) and not any(map(is_text, item.values()))


def is_file(item: Any) -> bool:
    if isinstance(item, str):
        kind = kind_of(Path(item))
        return bool(kind) and (os.path.exists(item) or (kind != "texts" and " " not in item))  # noqa: PTH110
    return isinstance(item, os.PathLike)


def in_users_terms(message: str, scratch: Path) -> str:
    """Names the item of `data` in the place of its file."""
    folder = re.escape(str(scratch))
    message = re.sub(rf"{folder}/data\.jsonl, lines? (\d+)( to \d+)?", lambda m: f"data[{int(m[1]) - 1}]", message)
    return re.sub(folder, "data", re.sub(rf"{folder}/(\d+)[^:,]*", r"data[\1]", message))


def data_path(data: Data | None, scratch: Path) -> Path | None:
    if data is None or isinstance(data, str | os.PathLike):
        return None if data is None else Path(data)
    import numpy as np

    scratch.mkdir()
    records = {}
    items = [data] if isinstance(data, Mapping) else data
    kinds = set()
    for number, item in enumerate(items):
        kinds.add(is_feeds(item))
        if len(kinds) > 1:
            raise InputError(f"data[{number}]: arrays cannot be mixed with texts, sounds or pictures")
        if is_feeds(item):
            np.savez(scratch / f"{number}.npz", **item)
        elif is_file(item):
            if not Path(item).exists():
                raise InputError(f"{item}: there is no such file")
            if Path(item).suffix == ".json":
                raise InputError(f"{item}: give a .json file as data itself, and not in a list")
            (scratch / f"{number} {Path(item).name}").symlink_to(Path(item).absolute())
        elif hasattr(item, "getexif"):
            item.convert("RGB").save(scratch / f"{number}.png", exif=item.getexif(), compress_level=1)
        elif isinstance(item, str | list | tuple | Mapping):
            records[number] = json.dumps(item, default=str)
        else:
            raise TypeError(
                f"data[{number}] is a {type(item).__name__}; expected a text, a pair, a chat, a file, a picture of "
                "Pillow's, or arrays by input name"
            )
    if records:
        (scratch / "data.jsonl").write_text("\n".join(records.get(number, "") for number in range(max(records) + 1)))
    return scratch
