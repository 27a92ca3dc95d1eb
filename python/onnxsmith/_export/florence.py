"""Florence-2 in parts: from transformers' own classes, or from the code that comes with Microsoft's checkpoints."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
import transformers

from onnxsmith._errors import InputError
from onnxsmith._export.checking import Check, Session
from onnxsmith._export.examples import picture
from onnxsmith._export.florence_code import load_with_own_code
from onnxsmith._export.florence_decoder import Decoder, as_past
from onnxsmith._export.loading import load_whole
from onnxsmith._export.plan import read_json
from onnxsmith._export.request import Request
from onnxsmith._export.tracing import Tensors, trace

IMAGENET = (torch.tensor([0.485, 0.456, 0.406]), torch.tensor([0.229, 0.224, 0.225]))
PUBLISHED_SIDE = 768
# "<s>What does the image describe?</s>" and "</s><s>A green car parked in" in BART's vocabulary.
PROMPT = [0, 2264, 473, 5, 2274, 6190, 116, 2]
ANSWER = [2, 0, 250, 2272, 512, 9181, 11]
AXES = {
    "pixel_values": "batch_size,,height,width",
    "image_features": "batch_size,image_tokens",
    "input_ids": "batch_size,sequence",
    "attention_mask": "batch_size,encoder_sequence",
    "last_hidden_state": "batch_size,encoder_sequence",
    "encoder_attention_mask": "batch_size,encoder_sequence",
    "encoder_hidden_states": "batch_size,encoder_sequence",
    "past_key_values.encoder": "batch_size,,encoder_sequence",
    "present.encoder": "batch_size,,encoder_sequence",
}
# The axes that are not in AXES or here have only the batch size.
AXES_IN = {
    "embed_tokens": {"inputs_embeds": "batch_size,sequence"},
    "encoder": {"inputs_embeds": "batch_size,encoder_sequence"},
    "decoder": {
        "inputs_embeds": "batch_size,decoder_sequence",
        "logits": "batch_size,decoder_sequence",
        "present.decoder": "batch_size,,decoder_sequence",
    },
    "decoder_with_past": {
        "past_key_values.decoder": "batch_size,,past_sequence",
        "present.decoder": "batch_size,,past_sequence + 1",
    },
    "decoder_with_fixed_cache": {"past_key_values.decoder": "batch_size,,cache_length"},
}
Sample = tuple[Tensors, Tensors]


@dataclass
class Florence:
    whole: Any
    see: Callable[[Any], Any]
    text: Any
    decoder: Decoder
    takes_any_size: bool

    def vision_encoder(self, pixel_values: Any) -> Tensors:
        return {"image_features": self.see(pixel_values)}

    def embed_tokens(self, input_ids: Any) -> Tensors:
        return {"inputs_embeds": self.whole.get_input_embeddings()(input_ids)}

    def encoder(self, attention_mask: Any, inputs_embeds: Any) -> Tensors:
        return {"last_hidden_state": self.text.encoder(inputs_embeds=inputs_embeds, attention_mask=attention_mask)[0]}

    def part(self, name: str) -> Any:
        return getattr(self.decoder if hasattr(self.decoder, name) else self, name)


def load(request: Request) -> Florence:
    folder = request.plan.folder
    if "auto_map" in read_json(folder / "config.json"):
        model = load_with_own_code(request, folder)
        language = model.language_model
        decoder = Decoder(language.model.decoder, lambda x: language.lm_head(x) + language.final_logits_bias)
        # Its code turns square roots of the number of patches into Python's numbers, which tracing keeps as they are.
        return Florence(model, model._encode_image, language.model, decoder, takes_any_size=False)
    model = load_whole(request, transformers.Florence2ForConditionalGeneration, folder, attn_implementation="eager")

    def see(pixels: Any) -> Any:
        features = model.get_image_features(pixels)
        return getattr(features, "pooler_output", features)  # transformers 5 wraps them

    text = model.model.language_model
    return Florence(model, see, text, Decoder(text.decoder, model.lm_head), takes_any_size=True)


def real_size(folder: Path) -> tuple[int, int]:
    """The height and the width that the checkpoint's processor gives."""
    for name in ("processor_config.json", "preprocessor_config.json"):
        settings = read_json(folder / name) if (folder / name).exists() else {}
        settings = settings.get("image_processor", settings)
        if size := settings.get("crop_size" if settings.get("do_center_crop") else "size"):
            sides: list[Any] = [size.get(side) if isinstance(size, dict) else size for side in ("height", "width")]
            if not all(isinstance(side, int) and side > 0 for side in sides):
                raise InputError(f"{folder / name}: the size of pictures must have a height and a width, not {size}")
            return sides[0], sides[1]
    return PUBLISHED_SIDE, PUBLISHED_SIDE


@dataclass
class Captioning:
    """One pass over a picture. A method for each part gives its inputs, and what PyTorch makes of them."""

    model: Florence
    batch: int
    size: tuple[int, int]
    words: int

    def ids(self, tokens: list[int]) -> Any:
        return torch.tensor([tokens] * self.batch) % self.model.whole.get_input_embeddings().weight.shape[0]

    @cached_property
    def vision_encoder(self) -> Sample:
        pixels = ((torch.tensor(picture(*self.size)) / 255 - IMAGENET[0]) / IMAGENET[1]).permute(2, 0, 1)
        pixels = torch.stack([pixels, pixels.flip(2)][: self.batch])
        return {"pixel_values": pixels}, self.model.vision_encoder(pixels)

    @cached_property
    def embed_tokens(self) -> Sample:
        ids = self.ids(PROMPT[: self.words])
        return {"input_ids": ids}, self.model.embed_tokens(ids)

    @cached_property
    def encoder(self) -> Sample:
        joined = torch.cat([self.vision_encoder[1]["image_features"], self.embed_tokens[1]["inputs_embeds"]], 1)
        mask = torch.ones(joined.shape[:2], dtype=torch.int64)
        mask[1:, -2:] = 0
        return {"attention_mask": mask, "inputs_embeds": joined}, self.model.encoder(mask, joined)

    @cached_property
    def decoder(self) -> Sample:
        feeds = {
            "encoder_attention_mask": self.encoder[0]["attention_mask"],
            "encoder_hidden_states": self.encoder[1]["last_hidden_state"],
            **self.model.embed_tokens(self.ids(ANSWER[: self.words - 1])),
        }
        return feeds, {**self.model.decoder.decoder(**feeds), "logits": self.model.decoder.own_logits(**feeds)}

    @property
    def cross_attention_cache(self) -> Sample:
        feeds, wanted = self.decoder
        cache = {name: each for name, each in wanted.items() if ".encoder." in name}
        return {"encoder_hidden_states": feeds["encoder_hidden_states"]}, cache

    @property
    def decoder_with_past(self) -> Sample:
        """The last token, after the others."""
        feeds, wanted = self.decoder
        past = {name: each[:, :, :-1] if ".decoder." in name else each for name, each in as_past(wanted).items()}
        grown = {name: each for name, each in wanted.items() if ".decoder." in name}
        step = {
            "encoder_attention_mask": feeds["encoder_attention_mask"],
            "inputs_embeds": feeds["inputs_embeds"][:, -1:],
        }
        return step | past, {"logits": wanted["logits"][:, -1:], **grown}

    @property
    def decoder_with_fixed_cache(self) -> Sample:
        """A token from the middle, and in a second row the first. The later slots are full, and must not count."""
        feeds, wanted = self.decoder
        rows, at = torch.arange(self.batch), torch.tensor([self.words // 2, 0][: self.batch])
        step = {
            "encoder_attention_mask": feeds["encoder_attention_mask"],
            "inputs_embeds": feeds["inputs_embeds"][rows, at, None],
            "position_ids": at[:, None],
        }
        new = {name: each[rows, :, at, None] for name, each in wanted.items() if ".decoder." in name}
        return step | as_past(wanted), {"logits": wanted["logits"][rows, at, None], **new}


def passes_for(model: Florence, part: str, folder: Path) -> list[Captioning]:
    """The first is traced."""
    small = Captioning(model, 2, (160, 160), 8)
    if part != "vision_encoder":
        return [small, Captioning(model, 1, (256, 256), 4)]
    # Its sums run over all patches, so only a picture of the real size shows where fp16 overflows.
    real = Captioning(model, 1, real_size(folder), 0)
    if not model.takes_any_size:
        return [real, replace(real, batch=2)]
    return [replace(small, size=(128, 128)) if 160 in real.size else small, real]


def refuse_two_embeddings(model: Florence, folder: Path) -> None:
    ids = torch.arange(model.text.decoder.embed_tokens.weight.shape[0])
    if not torch.equal(model.embed_tokens(ids)["inputs_embeds"], model.text.decoder.embed_tokens(ids)):
        raise InputError(f"{folder}: the prompt and the decoder have different embeddings, but share embed_tokens")


def dynamic_axes(model: Florence, part: str, tensor: str) -> dict[int, str]:
    # past_key_values.3.decoder.key is of the kind past_key_values.decoder.
    kind = ".".join(tensor.split(".")[::2])
    axes = AXES | AXES_IN.get(part, {}) | ({} if model.takes_any_size else {"pixel_values": "batch_size"})
    return {axis: size for axis, size in enumerate(axes.get(kind, "batch_size").split(",")) if size}


def export_part(request: Request, name: str) -> list[Check]:
    folder, path = request.plan.folder, request.output / name / "model.onnx"
    model = load(request)
    if name == "embed_tokens":
        refuse_two_embeddings(model, folder)
    samples = [getattr(each, name) for each in passes_for(model, name, folder)]
    feeds, wanted = samples[0]
    axes = {tensor: dynamic_axes(model, name, tensor) for tensor in [*feeds, *wanted]}
    trace(model.whole, model.part(name), feeds, axes, path)
    return [Session(path).check(samples)]
