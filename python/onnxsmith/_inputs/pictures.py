"""Pictures, resized, cropped and normalised as transformers' image processors and timm do."""

from __future__ import annotations

import warnings
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from onnxsmith._errors import InputError
from onnxsmith._inputs.files import about
from onnxsmith._inputs.ports import Port
from onnxsmith._inputs.processor import Processor, Settings

MOST_PIXELS = 200_000_000
MOST_ELEMENTS = 1 << 28
BILINEAR, BICUBIC = 2, 3
IMAGENET = {"image_mean": [0.485, 0.456, 0.406], "image_std": [0.229, 0.224, 0.225]}
CLIP = {"image_mean": [0.48145466, 0.4578275, 0.40821073], "image_std": [0.26862954, 0.26130258, 0.27577711]}
CROPPED = {"number": "shortest_edge", "do_center_crop": True, "crop_size": 224}
DETR = {"number": "shortest_edge", "size": 800, "max_size": 1333, **IMAGENET}
# What each kind of processor does where its file is silent. "number" is what a size of one number stands for.
USUAL = {"size": 224, "number": "square", "resample": BILINEAR, "image_mean": 0.5, "image_std": 0.5}
KINDS: dict[str, Settings] = {
    "beit": {"resample": BICUBIC, "size": 256, "do_center_crop": True, "crop_size": 224},
    "bit": {"resample": BICUBIC, **CROPPED, **CLIP},
    "blip": {"resample": BICUBIC, "size": 384, **CLIP},
    "clip": {"resample": BICUBIC, **CROPPED, **CLIP},
    "conditionaldetr": DETR,
    "convnext": {"number": "shortest_edge", "size": 384, "crop_pct": 0.875},
    "deformabledetr": DETR,
    "deit": {"resample": BICUBIC, "size": 256, "do_center_crop": True, "crop_size": 224},
    "detr": DETR,
    "dpt": {"resample": BICUBIC, "size": 384},
    "mobilenetv1": {"size": 256, **CROPPED},
    "mobilenetv2": {"size": 256, **CROPPED},
    "mobilevit": {**CROPPED, "crop_size": 256, "do_normalize": False, "do_flip_channel_order": True},
    "rtdetr": {"size": 640, "do_normalize": False},
    "segformer": {"size": 512, **IMAGENET},
    "siglip": {"resample": BICUBIC},
    "vit": {},
}


def settings_of(processor: Processor) -> Settings:
    """Empty if the model has none."""
    saved = {key: value for key, value in processor.for_media("image_processor").items() if value is not None}
    if not saved and (timm := processor.config.get("pretrained_cfg")):
        side = timm["input_size"][-1]
        return {
            **USUAL,
            "number": "square" if timm.get("crop_mode") == "squash" else "shortest_edge",
            "size": int(side / timm.get("crop_pct", 1)),
            "resample": BICUBIC if timm.get("interpolation") == "bicubic" else BILINEAR,
            "do_center_crop": True,
            "crop_size": side,
            "image_mean": timm["mean"],
            "image_std": timm["std"],
        }
    if not saved:
        return {}
    name = saved.get("image_processor_type") or saved.get("feature_extractor_type") or "ViT"
    kind = name.lower().split("imageprocessor")[0].split("featureextractor")[0]
    if kind not in KINDS:
        processor.warnings.append(
            f"onnxsmith does not know what a {name} does, so the pictures follow only its size, crop, mean and "
            "deviation; to be sure, give its own tensors as .npz files"
        )
    settings = USUAL | KINDS.get(kind, {}) | saved
    return settings if kind == "convnext" else settings | {"crop_pct": None}


def read_picture(file: Path) -> Image.Image:
    Image.MAX_IMAGE_PIXELS = None
    with file.open("rb") as stream, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            picture: Image.Image = Image.open(stream, formats=["PNG", "JPEG", "WEBP", "BMP", "GIF", "TIFF", "AVIF"])
            if picture.width * picture.height > MOST_PIXELS:
                raise InputError(f"it has {picture.width}x{picture.height} pixels, and the limit is {MOST_PIXELS:,}")
            picture = ImageOps.exif_transpose(picture)
            if picture.mode.startswith("I;16"):
                picture = Image.fromarray((np.asarray(picture) >> 8).astype(np.uint8))
            return picture.convert("RGB")
        except UnidentifiedImageError:
            raise InputError("it is no PNG, JPEG, WebP, BMP, GIF, TIFF or AVIF picture") from None
        except (OSError, SyntaxError, ValueError) as error:
            raise InputError(f"the picture is damaged: {error}") from None


def resized_size(settings: Settings, height: int, width: int) -> tuple[int, int]:
    size = settings["size"]
    if isinstance(size, int) and settings["number"] == "shortest_edge":
        size = {"shortest_edge": size, "longest_edge": settings.get("max_size")}
    if isinstance(size, dict) and size.get("shortest_edge"):
        wanted, most = size["shortest_edge"], size.get("longest_edge")
        if settings.get("crop_pct"):
            if wanted >= 384:
                return wanted, wanted
            wanted = int(wanted / settings["crop_pct"])
        short, long = sorted((height, width))
        exact = most * short / long if most and long / short * wanted > most else wanted
        sides = (short, long) if round(exact) == short else (round(exact), int(exact * long / short))
        return sides if height <= width else sides[::-1]
    rows, columns = two_sides(size)
    scales = [rows / height, columns / width]
    if settings.get("keep_aspect_ratio"):
        scales = [min(scales, key=lambda scale: abs(1 - scale))] * 2
    step = settings.get("ensure_multiple_of", 1)
    return round(scales[0] * height / step) * step, round(scales[1] * width / step) * step


def two_sides(size: Any) -> tuple[int, int]:
    if isinstance(size, dict):
        return size["height"], size["width"]
    return (size, size) if isinstance(size, int) else (size[0], size[1])


def resize(picture: Image.Image, height: int, width: int, resample: int) -> Image.Image:
    if 3 * height * width > MOST_ELEMENTS:
        raise InputError(f"it would be resized to {width}x{height} pixels, which is too large")
    return picture.resize((max(width, 1), max(height, 1)), Image.Resampling(resample))


def framed(picture: Image.Image, settings: Settings) -> Image.Image:
    if settings.get("do_resize", True):
        picture = resize(picture, *resized_size(settings, picture.height, picture.width), settings["resample"])
    if settings.get("crop_pct") and settings.get("do_resize", True):
        size = settings["size"]
        height = width = size if isinstance(size, int) else size["shortest_edge"]
    elif settings.get("do_center_crop"):
        height, width = two_sides(settings["crop_size"])
    else:
        return picture
    top, left = (picture.height - height) // 2, (picture.width - width) // 2
    return picture.crop((left, top, left + width, top + height))


def normalized(levels: Any, port: Port, settings: Settings, mean: list[float], deviation: list[float]) -> Any:
    if any(len(each) not in (0, 1, levels.shape[-1]) for each in (mean, deviation)):
        raise InputError(f"--mean and --std need one number, or one for each of {levels.shape[-1]} channels")
    is_float = port.dtype.kind == "f"
    if not settings or not is_float:
        values = (levels - np.array(mean or 0)) / np.array(deviation or (255 if is_float and not mean else 1))
        return values if is_float else values.round().clip(0, 255)
    values = levels * (settings.get("rescale_factor", 1 / 255) if settings.get("do_rescale", True) else 1)
    if settings.get("do_normalize", True):
        channels = slice(levels.shape[-1])
        values = (values - np.ravel(settings["image_mean"])[channels]) / np.ravel(settings["image_std"])[channels]
    return values[..., ::-1] if settings.get("do_flip_channel_order") else values


def picture_for(file: Path, port: Port, settings: Settings, mean: list[float], deviation: list[float]) -> Any:
    """In the input's layout, stretched to the sizes that it fixes, and repeated to fill its batch."""
    with about(file):
        rank = len(port.shape) if port.shape is not None else 4
        if rank not in (3, 4) or not (port.dtype.kind == "f" or port.type == "uint8"):
            raise InputError(f"a picture is for an input of floats or bytes with 3 or 4 axes, not for {port}")
        is_planar = port.size(-3) in (1, 3) or port.size(-1) not in (1, 3)
        channels, height, width = (port.size(axis) for axis in ((-3, -2, -1) if is_planar else (-1, -3, -2)))
        if channels not in (None, 1, 3):
            raise InputError(f"the input has {channels} channels, and a picture has 1 or 3")
        picture = read_picture(file)
        original = picture
        picture = framed(picture, settings) if settings else picture
        wanted = width or picture.width, height or picture.height
        if picture.size != wanted:
            is_cropped = settings.get("do_center_crop") or settings.get("crop_pct")
            picture = resize(picture if is_cropped else original, *wanted[::-1], settings.get("resample", BILINEAR))
        levels = np.atleast_3d(np.asarray(picture.convert("L") if channels == 1 else picture, np.float32))
        values = normalized(levels, port, settings, mean, deviation).astype(port.dtype)
        values = values.transpose(2, 0, 1) if is_planar else values
        batch = port.size(0) or 1
        if rank == 4 and batch * values.size > MOST_ELEMENTS:
            raise InputError(f"the input {port} is too large for a picture")
        return np.repeat(values[None], batch, 0) if rank == 4 else values
