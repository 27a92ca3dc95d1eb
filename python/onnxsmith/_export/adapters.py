"""Adapters in the folders that PEFT saves, for the models of any library."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from onnxsmith._errors import InputError
from onnxsmith._export.lora_files import ADAPTER
from onnxsmith._export.plan import read_json

SCALABLE = ("LORA", "LOHA", "LOKR")


def attach(model: Any, folder: Path, scale: float = 1) -> Any:
    """Puts the adapter's layers into `model`. Returns the tuner, which can merge them."""
    import peft
    from peft.tuners.tuners_utils import BaseTunerLayer

    file = folder / ADAPTER
    kind = read_json(file).get("peft_type")
    if kind not in list(peft.PeftType):
        raise InputError(f"{file}: peft {peft.__version__} has no adapter of the peft_type {kind}")
    config = peft.PeftConfig.from_pretrained(folder)
    if config.is_prompt_learning or not any(folder.glob("adapter_model.*")):
        raise InputError(f"{file}: only an adapter whose weights lie beside it, and change layers, is merged")
    if scale != 1 and kind not in SCALABLE:
        raise InputError(f"{file}: --lora-scale does not apply to an adapter of the peft_type {kind}")
    misfit = f"{file}: the adapter does not fit {type(model).__name__}"
    try:
        adapted = peft.PeftModel(model, config)
        loading = adapted.load_adapter(str(folder), "default", torch_device="cpu")
    except (ValueError, RuntimeError) as error:
        raise InputError(f"{misfit}: {' '.join(map(str.strip, str(error).splitlines()[:2]))}") from error
    if strays := [*loading.unexpected_keys, *loading.missing_keys]:
        raise InputError(f"{misfit}, as in {min(strays)}")
    for layer in model.modules():
        if scale != 1 and isinstance(layer, BaseTunerLayer):
            layer.scale_layer(scale)
    return adapted.base_model


def merge(model: Any, folder: Path, scale: float = 1) -> None:
    attach(model, folder, scale).merge_and_unload(safe_merge=True)
    model.float().eval()
