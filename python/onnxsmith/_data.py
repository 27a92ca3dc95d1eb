"""Writes `data=` given in memory as the files that the executable takes."""

from __future__ import annotations

import json
import os
import shutil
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
        return kind_of(Path(item)) in ("pictures", "sounds") and (" " not in item or os.path.exists(item))  # noqa: PTH110
    return isinstance(item, os.PathLike)


def data_path(data: Data | None, scratch: Path) -> Path | None:
    if data is None or isinstance(data, str | os.PathLike):
        return None if data is None else Path(data)
    import numpy as np

    scratch.mkdir()
    records = []
    for number, item in enumerate([data] if isinstance(data, Mapping) else data):
        if is_feeds(item):
            np.savez(scratch / f"{number}.npz", **item)
        elif is_file(item):
            if not Path(item).is_file():
                raise InputError(f"{item}: there is no such file")
            shutil.copyfile(item, scratch / f"{number} {Path(item).name}")
        elif hasattr(item, "getexif"):
            item.convert("RGB").save(scratch / f"{number}.png", exif=item.getexif(), compress_level=1)
        elif isinstance(item, str | list | tuple | Mapping):
            records.append(item)
        else:
            raise TypeError(
                f"data[{number}] is a {type(item).__name__}; expected a text, a pair, a chat, a file, a picture of "
                "Pillow's, or arrays by input name"
            )
    if records:
        (scratch / "data.jsonl").write_text("".join(f"{json.dumps(each, default=str)}\n" for each in records))
    return scratch
