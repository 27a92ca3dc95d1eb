"""Which files of a checkpoint's folder hold its weights, where it has them in several formats or precisions."""

from __future__ import annotations

import re
from collections.abc import Iterable
from pathlib import Path

SHARD = r"(?:-\d+-of-\d+)?"
# Releases of diffusers differ in whether the variant or the shard comes first.
NAME = re.compile(
    rf"(?:model|pytorch_model|diffusion_pytorch_model){SHARD}(?:\.(?P<variant>fp32|fp16|bf16))?{SHARD}"
    r"\.(?P<format>safetensors|bin)"
)
VARIANTS = (None, "fp32", "fp16", "bf16")


def best_weights(names: Iterable[str]) -> tuple[list[str], str | None]:
    """The files of the most precise variant among those of one folder, and its name for `from_pretrained`."""
    ranks = {
        name: (VARIANTS.index(parts["variant"]), parts["format"] == "bin")
        for name in names
        if (parts := NAME.fullmatch(name))
    }
    best = min(ranks.values(), default=(0, False))
    return sorted(name for name, rank in ranks.items() if rank == best), VARIANTS[best[0]]


def weights_in(folder: Path) -> tuple[list[str], str | None]:
    return best_weights(path.name for path in folder.iterdir())
