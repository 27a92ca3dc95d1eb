"""Captions a picture with Florence-2 in ONNX Runtime, as transformers' generate does with one beam."""

import argparse
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from PIL import Image
from tokenizers import Tokenizer

Tensors = dict[str, Any]
Model = Callable[[Tensors], Tensors]


def load_onnx(file: Path) -> Model:
    session = onnxruntime.InferenceSession(file)
    inputs, outputs = ([each.name for each in ports] for ports in (session.get_inputs(), session.get_outputs()))
    return lambda feeds: dict(zip(outputs, session.run(outputs, {name: feeds[name] for name in inputs}), strict=True))


def load_part(folder: Path, part: dict[str, Any]) -> Model:
    """On a board, open the .rknn file of the same name here if part["device"] is "npu"."""
    return load_onnx(folder / part["file"])


def load(folder: Path) -> Model:
    """A component is one model, or the parts that it was split into."""
    if (folder / "model.onnx").exists():
        return load_onnx(folder / "model.onnx")
    listing = json.loads((folder / "model/parts.json").read_text())
    parts = [load_part(folder / "model", part) for part in listing["parts"]]

    def run(feeds: Tensors) -> Tensors:
        for part in parts:
            feeds = feeds | part(feeds)
        return {name: feeds[name] for name in listing["outputs"]}

    return run


def as_past(outputs: Tensors) -> Tensors:
    return {name.replace("present.", "past_key_values."): each for name, each in outputs.items() if name != "logits"}


class GrowingDecoder:
    def __init__(self, folder: Path, encoded: Tensors) -> None:
        self.model, self.later = load(folder / "decoder"), load(folder / "decoder_with_past")
        self.feeds = dict(encoded)

    def step(self, embeds: Tensors, position: int) -> Any:
        outputs = (self.later if position else self.model)(self.feeds | embeds)
        self.feeds |= as_past(outputs)
        return outputs["logits"][0, 0]


class FixedDecoder:
    def __init__(self, folder: Path, encoded: Tensors, length: int) -> None:
        self.model = load(folder / "decoder_with_fixed_cache")
        cross = as_past(load(folder / "cross_attention_cache")(encoded))
        self.feeds = encoded | cross
        for name, each in cross.items():
            shape = (*each.shape[:2], length, each.shape[3])
            self.feeds[name.replace(".encoder.", ".decoder.")] = np.zeros(shape, np.float32)

    def step(self, embeds: Tensors, position: int) -> Any:
        outputs = self.model(self.feeds | embeds | {"position_ids": np.array([[position]])})
        for name, new in as_past(outputs).items():
            self.feeds[name][:, :, position] = new[:, :, 0]
        return outputs["logits"][0, 0]


def read_settings(folder: Path, *names: str) -> dict[str, Any]:
    """Later files win."""
    settings: dict[str, Any] = {}
    for stored in (json.loads((folder / name).read_text()) for name in names if (folder / name).exists()):
        inner = stored.get("text_config", stored.get("image_processor", stored))
        settings |= {key: value for key, value in inner.items() if value is not None}
    return settings


def pixels_of(picture: Path, settings: dict[str, Any]) -> Any:
    size = settings["size"]["width"], settings["size"]["height"]
    pixels = np.asarray(Image.open(picture).convert("RGB").resize(size, Image.Resampling.BICUBIC)) / 255
    return ((pixels - settings["image_mean"]) / settings["image_std"]).transpose(2, 0, 1)[None].astype(np.float32)


def choose(logits: Any, tokens: list[int], settings: dict[str, Any]) -> int:
    if len(tokens) == 1 and "forced_bos_token_id" in settings:
        return int(settings["forced_bos_token_id"])
    if size := settings.get("no_repeat_ngram_size"):
        grams = (tokens[start : start + size] for start in range(len(tokens) - size + 1))
        logits[[gram[-1] for gram in grams if gram[:-1] == tokens[len(tokens) - size + 1 :]]] = -np.inf
    return int(logits.argmax())


def caption(folder: Path, picture: Path, prompt: list[int], lengths: list[int], most_tokens: int) -> list[int]:
    processor = read_settings(folder, "preprocessor_config.json", "processor_config.json")
    settings = read_settings(folder, "config.json", "generation_config.json")
    is_for_npu = not (folder / "decoder_with_past").exists()
    embed = load(folder / "embed_tokens")
    features = load(folder / "vision_encoder")({"pixel_values": pixels_of(picture, processor)})["image_features"]
    embeds = np.concatenate([features, embed({"input_ids": np.array([prompt])})["inputs_embeds"]], 1)
    used = embeds.shape[1]
    if is_for_npu and used > max(lengths):
        raise SystemExit(f"The picture and the prompt have {used} tokens; add that to the recipe's lengths")
    length = min(each for each in lengths if each >= used) if is_for_npu else used
    mask = (np.arange(length) < used)[None].astype(np.int64)
    embeds = np.pad(embeds, ((0, 0), (0, length - used), (0, 0)))
    states = load(folder / "encoder")({"attention_mask": mask, "inputs_embeds": embeds})["last_hidden_state"]
    encoded = {"encoder_attention_mask": mask, "encoder_hidden_states": states}
    decoder = FixedDecoder(folder, encoded, most_tokens) if is_for_npu else GrowingDecoder(folder, encoded)
    tokens = [settings["decoder_start_token_id"]]
    for position in range(most_tokens):
        logits = decoder.step(embed({"input_ids": np.array([tokens[-1:]])}), position)
        tokens.append(choose(logits, tokens, settings))
        if tokens[-1] == settings["eos_token_id"]:
            break
    return tokens


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="what export wrote, or what florence2-rk3588.toml built")
    parser.add_argument("picture", type=Path)
    parser.add_argument("--prompt", default="What does the image describe?")
    parser.add_argument("--lengths", default="592,594,598,602", help="as in the recipe")
    parser.add_argument("--cache-length", type=int, default=1024, help="the most tokens; as in the recipe")
    asked = parser.parse_args()
    tokenizer = Tokenizer.from_file(str(asked.folder / "tokenizer.json"))
    lengths = [int(each) for each in asked.lengths.split(",")]
    tokens = caption(asked.folder, asked.picture, tokenizer.encode(asked.prompt).ids, lengths, asked.cache_length)
    print(tokenizer.decode(tokens))


if __name__ == "__main__":
    main()
