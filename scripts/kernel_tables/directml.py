"""Reads the table of kernels out of the DirectML provider's Windows binary, which cannot be loaded here."""

from __future__ import annotations

import re
import struct
from pathlib import Path

import pefile
from kernel import Kernel

# By their bits in a mask, from 1. Release 1.20 put the 4-bit types in after the first.
TYPES = "float uint8 int8 uint16 int16 int32 int64 string bool float16 double uint32 uint64"


def kernels_in(binary: Path, minor: int) -> list[Kernel]:
    """A row starts with a name, a version and a domain. Further on are two spans: type parameters, and their masks."""
    executable = pefile.PE(str(binary), fast_load=True)
    image: bytes = executable.get_memory_mapped_image()
    base: int = executable.OPTIONAL_HEADER.ImageBase
    order = TYPES.replace("float ", "float uint4 int4 " if minor >= 20 else "float ", 1).split()
    words = struct.unpack_from(f"<{len(image) // 8}Q", image)

    def is_pointer(word: int) -> bool:
        return base < word < base + len(image)

    def string_at(word: int) -> str | None:
        found = re.match(rb"[\w.]*\0", image[word - base : word - base + 64]) if is_pointer(word) else None
        return found[0][:-1].decode() if found else None

    def span(count: int, start: int) -> tuple[int, ...]:
        return struct.unpack_from(f"<{count}Q", image, start - base)

    def types_after(row: int) -> dict[str, list[str]] | None:
        for at in range(row + 5, row + 12):
            count, names, again, masks = words[at : at + 4]
            if 0 < count == again < 8 and is_pointer(names) and is_pointer(masks):
                return {
                    string_at(name) or "": [each for bit, each in enumerate(order, 1) if mask >> bit & 1]
                    for name, mask in zip(span(count, names), span(count, masks), strict=True)
                }
        return None

    kernels = []
    for row in range(len(words) - 16):
        name, version, domain, create = words[row : row + 4]
        if 0 < version < 30 and is_pointer(create) and (op := string_at(name)) and string_at(domain) is not None:
            types = types_after(row)
            if types and op[0].isupper() and "" not in types:
                kernels.append(Kernel(op, string_at(domain) or "", version, version, types))
    assert all(each.types == {"T": ["float", "float16"]} for each in kernels if each.op == "Conv"), "the bits moved"
    return kernels
