"""What each input of a model is for: by the names that transformers gives them, or else by how the graph uses it."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np

Arrays = dict[str, Any]
BY_NAME = {
    "input_ids": "ids",
    "attention_mask": "mask",
    "token_type_ids": "types",
    "position_ids": "positions",
    "cache_position": "positions",
    "use_cache_branch": "zeros",
    "pixel_values": "picture",
    "pixel_mask": "picture mask",
    "input_features": "sound",
    "input_values": "sound",
}
KINDS = {"ids": "texts", "strings": "texts", "picture": "pictures", "sound": "sounds"}
MOST_TOKEN_TYPES = 16


@dataclass
class Port:
    name: str
    type: str
    shape: list[int | str] | None
    """An open size is given by its name."""
    use: str
    """"indices", "mask", "lengths" or "values"."""
    limit: int | None
    """Indices lie below it."""
    is_required: bool
    purpose: str = field(init=False, default="")

    @property
    def dtype(self) -> Any:
        return np.dtype({"float": "float32", "bfloat16": "float32", "string": "str"}.get(self.type, self.type))

    def size(self, axis: int) -> int | None:
        found = self.shape[axis] if self.shape and -len(self.shape) <= axis < len(self.shape) else None
        return found if isinstance(found, int) else None

    def __str__(self) -> str:
        return f"'{self.name}' ({self.type}[{', '.join(map(str, self.shape or []))}])"


def assign_purposes(ports: list[Port], media: str) -> None:
    """`media` is what an input of plain numbers would be for: "picture" or "sound"."""
    for port in ports:
        port.purpose = "cache" if port.name.startswith("past") else BY_NAME.get(port.name, "")

    def claim(purpose: str, candidates: list[Port]) -> None:
        free = [port for port in candidates if not port.purpose and port.is_required]
        if free and all(port.purpose != purpose for port in ports):
            free[0].purpose = purpose

    indices = sorted((port for port in ports if port.use == "indices"), key=lambda port: -(port.limit or 0))
    claim("ids", [port for port in indices if (port.limit or 0) > MOST_TOKEN_TYPES])
    claim("types", [port for port in indices if (port.limit or 0) <= MOST_TOKEN_TYPES])
    claim("mask", [port for port in ports if port.use == "mask"])
    claim("lengths", [port for port in ports if port.use == "lengths"])
    claim("strings", [port for port in ports if port.type == "string"])
    if media and all(port.purpose != "ids" for port in ports):
        numbers = [port for port in ports if port.dtype.kind == "f" or port.type == "uint8"]
        claim(media, sorted(numbers, key=lambda port: -len(port.shape or [])))


def port_for(purpose: str, ports: list[Port]) -> Port | None:
    return next((port for port in ports if port.purpose == purpose), None)


def empty_cache(port: Port, ids: Port, batch: int) -> Any:
    shape = port.shape or []
    batch_axis = shape.index(ids.shape[0]) if ids.shape and ids.shape[0] in shape else 0
    return np.zeros([size if isinstance(size, int) else batch * (i == batch_axis) for i, size in enumerate(shape)])
