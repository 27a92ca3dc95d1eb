"""Merges --lora into a component of a Stable Diffusion pipeline."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

import diffusers

from onnxsmith._errors import InputError
from onnxsmith._export import adapters
from onnxsmith._export.lora_files import OWNERS, lora_file, peft_folders
from onnxsmith._export.plan import read_json
from onnxsmith._export.request import Request


def with_owners(named: dict[str, Any]) -> dict[str, Any]:
    """A UNet that saves its own adapter leaves its name out of the keys."""
    owners = tuple(f"{name}." for name in ("unet", *OWNERS))
    return {key if key.startswith(owners) else f"unet.{key}": each for key, each in named.items()}


def merge_file(request: Request, name: str, model: Any, file: Path) -> None:
    from peft.tuners.tuners_utils import BaseTunerLayer

    is_xl = "text_encoder_2" in request.plan.components
    loader = diffusers.StableDiffusionXLPipeline if is_xl else diffusers.StableDiffusionPipeline
    unet_config = diffusers.configuration_utils.FrozenDict(read_json(request.plan.folder / "unet/config.json"))
    tensors, alphas, metadata = loader.lora_state_dict(
        file.parent, weight_name=file.name, unet_config=unet_config, return_lora_metadata=True
    )
    tensors, metadata = with_owners(tensors), metadata and with_owners(metadata)
    if name == "unet":
        loader.load_lora_into_unet(tensors, alphas, model, metadata=metadata)
    else:
        loader.load_lora_into_text_encoder(tensors, alphas, model, prefix=name, metadata=metadata)
    layers = {key: module for key, module in model.named_modules() if isinstance(module, BaseTunerLayer)}
    downs = [key for key in tensors if key.startswith(f"{name}.") and re.search(r"(lora_A|down)\.weight$", key)]
    if not layers or len(downs) > len(layers):
        stray = next((key for key in downs if not any(key.startswith(f"{name}.{each}.") for each in layers)), name)
        raise InputError(f"{file}: {len(layers)} of its {len(downs)} layers for the {name} fit, and {stray} does not")
    for layer in layers.values():
        layer.scale_layer(request.lora_scale)
        layer.merge(safe_merge=True)
    diffusers.utils.recurse_remove_peft_layers(model)


def merge_lora(request: Request, name: str, model: Any) -> None:
    if "lora" not in request.plan.components[name].settings:
        return
    if folders := peft_folders(request.lora):
        adapters.merge(model, folders[name], request.lora_scale)
    else:
        merge_file(request, name, model, lora_file(request.lora))
