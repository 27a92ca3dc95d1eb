"""What the readers of kernel tables have in common."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple


class Kernel(NamedTuple):
    op: str
    domain: str
    # The versions of the operator that it serves.
    first: int
    last: int
    # For each type parameter, such as T, the element types by their names in ONNX.
    types: dict[str, list[str]]


def element_types(names: Iterable[str]) -> list[str]:
    """Those of names such as tensor(float). Sequences and optionals are left out."""
    return [name.removeprefix("tensor(").removesuffix(")") for name in names if name.startswith("tensor(")]
