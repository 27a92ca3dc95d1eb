"""Loads a Florence-2 that comes with Microsoft's code, which was written for transformers 4.41."""

from __future__ import annotations

from pathlib import Path
from typing import Any
from unittest import mock

import safetensors.torch
import torch
import transformers
from transformers.dynamic_module_utils import get_class_from_dynamic_module

from onnxsmith._errors import InputError
from onnxsmith._export.loading import completed, merged, refuse_missing
from onnxsmith._export.request import Request
from onnxsmith._export.weight_files import weights_in

TIED = [
    f"language_model.{name}.weight"
    for name in ("model.shared", "model.encoder.embed_tokens", "model.decoder.embed_tokens", "lm_head")
]


def stored_weights(folder: Path) -> dict[str, Any]:
    if not (files := weights_in(folder)[0]):
        raise InputError(f"{folder}: holds neither model.safetensors nor pytorch_model.bin")
    return {key: tensor for file in files for key, tensor in read_weights(folder / file).items()}


def read_weights(file: Path) -> Any:
    try:
        if file.suffix == ".safetensors":
            return safetensors.torch.load_file(file)
        return torch.load(file, map_location="cpu", weights_only=True)
    except Exception as error:  # its classes have no common base
        raise InputError(f"{file}: its weights cannot be read: {error}") from error


def constructed(folder: Path) -> Any:
    config = transformers.AutoConfig.from_pretrained(folder, trust_remote_code=True)
    # The code insists on this name, and yet saves a fine-tuned model without it.
    config.vision_config.model_type = config.vision_config.model_type or "davit"
    config._attn_implementation = config.text_config._attn_implementation = "eager"
    kind = get_class_from_dynamic_module(config.auto_map["AutoModelForCausalLM"], folder)
    with mock.patch.object(transformers.PreTrainedModel, "post_init", lambda _: None):
        return kind(config)


def load_with_own_code(request: Request, folder: Path) -> Any:
    """Not by from_pretrained, whose way to tie and to initialize weights has changed under this code."""
    if not request.trust_remote_code:
        raise InputError(f"{folder}: this checkpoint brings code of its own, which runs only with --trust-remote-code")
    try:
        # The code reads these settings, which have no defaults in transformers 5.
        with mock.patch.multiple(
            transformers.PretrainedConfig, create=True, forced_bos_token_id=None, pad_token_id=None
        ):
            model = constructed(folder)
    except (AssertionError, AttributeError, TypeError) as error:
        raise InputError(
            f"{folder}: its own code fails with transformers {transformers.__version__}: {error}"
        ) from error
    weights = stored_weights(folder)
    is_tied = getattr(model.config.text_config, "tie_word_embeddings", True)
    tied = TIED if is_tied else TIED[:-1]
    if tables := [weights[name] for name in tied if name in weights]:
        weights = dict.fromkeys(tied, tables[0]) | weights
    missing = model.load_state_dict(weights, strict=False, assign=True).missing_keys
    # Buffers follow from the configuration.
    refuse_missing(model, folder, set(missing) - dict(model.named_buffers()).keys())
    return merged(completed(model, folder))
