"""What the functions' arguments may be."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

if TYPE_CHECKING:
    import onnx

PathLike: TypeAlias = "str | os.PathLike[str]"
Model: TypeAlias = "PathLike | onnx.ModelProto"
Data: TypeAlias = "PathLike | Mapping[str, Any] | Iterable[Any]"
Measure: TypeAlias = "Callable[[Path], float]"
Shapes: TypeAlias = "Mapping[str, Sequence[int | None]]"
Numbers: TypeAlias = "float | Sequence[float]"
SizeSets: TypeAlias = "Mapping[str, int | Sequence[int]]"
Names: TypeAlias = "str | Sequence[str]"
