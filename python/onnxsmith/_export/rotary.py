"""Rotary embeddings whose angles change with the length. transformers chooses them in Python, which tracing freezes."""

from __future__ import annotations

import functools
from typing import Any

import torch
from transformers.modeling_rope_utils import ROPE_INIT_FUNCTIONS

from onnxsmith._errors import InputError

VARYING = ("dynamic", "longrope")


def varying_modules(model: Any) -> list[Any]:
    modules = [each for each in model.modules() if hasattr(each, "rope_type")]
    if any(kind in VARYING for each in modules if isinstance(each.rope_type, dict) for kind in each.rope_type.values()):
        raise InputError("rotary angles that change both with the length and with the kind of layer cannot be traced")
    return [each for each in modules if each.rope_type in VARYING]


def switching_length(module: Any) -> int:
    """The longest sequence that has the first angles."""
    config, key = module.config, "original_max_position_embeddings"
    if module.rope_type == "dynamic":
        return int(config.max_position_embeddings)
    return int(
        getattr(config, key, None) or getattr(config, "rope_parameters", {}).get(key, config.max_position_embeddings)
    )


def traceable_forward(module: Any, short: Any, long: Any, x: Any, position_ids: Any) -> tuple[Any, Any]:
    length, limit = position_ids.max() + 1, switching_length(module)
    if module.rope_type == "longrope":
        frequencies = torch.where(length > limit, long, short)
    else:
        frequencies = ROPE_INIT_FUNCTIONS["dynamic"](module.config, device="cpu", seq_len=length)[0]
    angles = position_ids[..., None].float() * frequencies.float()
    angles = torch.cat([angles, angles], -1)
    return angles.cos() * module.attention_scaling, angles.sin() * module.attention_scaling


def make_traceable(model: Any) -> None:
    for module in varying_modules(model):
        short, long = (
            ROPE_INIT_FUNCTIONS[module.rope_type](module.config, device="cpu", seq_len=length)[0]
            for length in (1, switching_length(module) + 1)
        )
        module.forward = functools.partial(traceable_forward, module, short, long)
