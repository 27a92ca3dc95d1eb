"""What --lora names, and which components of a pipeline it changes. This never loads PyTorch."""

from __future__ import annotations

import json
from pathlib import Path

from onnxsmith._errors import InputError

ADAPTER = "adapter_config.json"
# How the names of tensors start in the formats of diffusers and kohya. All others are the UNet's.
OWNERS = {"text_encoder_2": ("text_encoder_2.", "lora_te2_"), "text_encoder": ("text_encoder.", "lora_te")}


def peft_folders(lora: str) -> dict[str, Path]:
    """By component, if PEFT saved it: the UNet's folder, or one with a folder for each component."""
    path = Path(lora)
    if path.is_file() and path.stem == "adapter_model":
        path = path.parent
    if (path / ADAPTER).exists():
        return {"unet": path}
    return {name: path / name for name in ("unet", *OWNERS) if (path / name / ADAPTER).exists()}


def lora_file(lora: str) -> Path:
    files = sorted(Path(lora).glob("*.safetensors")) if Path(lora).is_dir() else [Path(lora)]
    if len(files) != 1 or files[0].suffix != ".safetensors" or not files[0].is_file():
        raise InputError(f"{lora}: a LoRA is a .safetensors file, a folder with just one, or a folder that PEFT saved")
    return files[0]


def tensor_names(path: Path) -> list[str]:
    with path.open("rb") as file:
        try:
            header = json.loads(file.read(min(int.from_bytes(file.read(8), "little"), 100_000_000)))
            return [name for name, _ in header.items() if name != "__metadata__"]
        except (ValueError, AttributeError) as error:
            raise InputError(f"{path}: not a safetensors file") from error


def lora_targets(lora: str) -> set[str]:
    if folders := peft_folders(lora):
        return set(folders)
    names = tensor_names(path := lora_file(lora))
    if not names:
        raise InputError(f"{path}: it holds no tensor")
    if any("base_model.model." in name for name in names):
        raise InputError(
            f"{path}: PEFT saved it, and keeps its strength in {ADAPTER}; name a folder with that file and "
            "adapter_model.safetensors"
        )
    # diffusers would drop these and merge the rest.
    if any("dora_scale" in name for name in names):
        raise InputError(f"{path}: it is a DoRA in kohya's format, which diffusers cannot merge")
    return {next((owner for owner, starts in OWNERS.items() if name.startswith(starts)), "unet") for name in names}
