"""Florence-2 as four models: from transformers' own classes, or from the code that comes with older checkpoints."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
import transformers

from onnxsmith._errors import InputError
from onnxsmith._export.checking import Check
from onnxsmith._export.examples import picture
from onnxsmith._export.loading import load_whole
from onnxsmith._export.plan import read_json
from onnxsmith._export.request import Request
from onnxsmith._export.tracing import Tensors, export_traced

IMAGENET = (torch.tensor([0.485, 0.456, 0.406]), torch.tensor([0.229, 0.224, 0.225]))
AXES = {
    "pixel_values": "batch_size,,height,width",
    "image_features": "batch_size,image_tokens",
    "encoder_hidden_states": "batch_size,encoder_sequence",
    "encoder_attention_mask": "batch_size,encoder_sequence",
    "last_hidden_state": "batch_size,encoder_sequence",
    "attention_mask": "batch_size,encoder_sequence",
    "input_ids": "batch_size,sequence",
    "logits": "batch_size,decoder_sequence",
}


@dataclass
class Florence:
    whole: Any
    see: Any
    text: Any
    head: Any

    def vision_encoder(self, pixel_values: Any) -> Tensors:
        return {"image_features": self.see(pixel_values)}

    def embed_tokens(self, input_ids: Any) -> Tensors:
        return {"inputs_embeds": self.text.get_encoder().embed_tokens(input_ids)}

    def encoder(self, inputs_embeds: Any, attention_mask: Any) -> Tensors:
        return {
            "last_hidden_state": self.text.get_encoder()(inputs_embeds=inputs_embeds, attention_mask=attention_mask)[0]
        }

    def decoder(self, inputs_embeds: Any, encoder_hidden_states: Any, encoder_attention_mask: Any) -> Tensors:
        states = self.text.get_decoder()(
            inputs_embeds=inputs_embeds,
            encoder_hidden_states=encoder_hidden_states,
            encoder_attention_mask=encoder_attention_mask,
            use_cache=False,
        )
        return {"logits": self.head(states[0])}


def load(request: Request) -> Florence:
    folder, eager = request.plan.folder, {"attn_implementation": "eager"}
    if "auto_map" not in read_json(folder / "config.json"):
        model = load_whole(request, transformers.Florence2ForConditionalGeneration, folder, **eager)

        def see(pixels: Any) -> Any:
            features = model.get_image_features(pixels)
            return getattr(features, "pooler_output", features)  # transformers 5 wraps them

        return Florence(model, see, model.model.language_model, model.lm_head)
    if not request.trust_remote_code:
        raise InputError(f"{folder}: this checkpoint brings code of its own, which runs only with --trust-remote-code")
    model = load_whole(request, transformers.AutoModelForCausalLM, folder, trust_remote_code=True, **eager)
    language = model.language_model
    return Florence(model, model._encode_image, language, lambda x: language.lm_head(x) + language.final_logits_bias)


def samples_of(model: Florence, folder: Path, batch: int, side: int, words: int) -> dict[str, Tensors]:
    """Each part's inputs in one pass over a picture."""
    pixels = ((torch.tensor(picture(side, side)) / 255 - IMAGENET[0]) / IMAGENET[1]).permute(2, 0, 1)
    pixels = torch.stack([pixels, pixels.flip(2)][:batch])
    # "<s>What does the image describe?</s>" in BART's vocabulary.
    ids = torch.tensor([[0, 2264, 473, 5, 2274, 6190, 116, 2][:words]] * batch)
    ids %= read_json(folder / "config.json")["text_config"]["vocab_size"]
    tokens = model.embed_tokens(ids)["inputs_embeds"]
    joined = torch.cat([model.see(pixels), tokens], 1)
    mask = torch.ones(joined.shape[:2], dtype=torch.int64)
    mask[1:, -2:] = 0
    encoded = model.encoder(joined, mask)["last_hidden_state"]
    return {
        "vision_encoder": {"pixel_values": pixels},
        "embed_tokens": {"input_ids": ids},
        "encoder": {"inputs_embeds": joined, "attention_mask": mask},
        "decoder": {"inputs_embeds": tokens[:, :-3], "encoder_hidden_states": encoded, "encoder_attention_mask": mask},
    }


def export_part(request: Request, name: str) -> list[Check]:
    folder = request.plan.folder
    model = load(request)
    samples = [samples_of(model, folder, *sizes)[name] for sizes in ((2, 160, 8), (1, 384, 4))]
    length = {"encoder": "encoder_sequence", "decoder": "decoder_sequence"}.get(name, "sequence")
    axes = AXES | {"inputs_embeds": f"batch_size,{length}"}
    return [export_traced(model.whole, getattr(model, name), samples, axes, request.output / name / "model.onnx")]
