"""Synthetic inputs for the models of a transformers task, and what PyTorch gives for them."""

from __future__ import annotations

import inspect
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers

from onnxsmith._export import rotary
from onnxsmith._export.checking import Arrays, Session
from onnxsmith._export.examples import PROMPTS, picture, speech
from onnxsmith._export.task_tracing import as_past

Sample = tuple[Arrays, Arrays]


def synthetic_inputs(folder: Path, names: list[str], batch: int, trusts: bool) -> dict[str, Any]:
    """What the model's own tokenizer or processor makes of a text, a picture or a sound."""
    inputs: dict[str, Any] = {}
    if "input_ids" in names:
        tokenizer = transformers.AutoTokenizer.from_pretrained(folder, trust_remote_code=trusts)
        can_pad = tokenizer.pad_token is not None and "position_ids" not in names
        long, short = PROMPTS[0], PROMPTS[1] + " is here"
        # The batch and the single text must differ in length too.
        prompts = [[short], [PROMPTS[1], long]] if can_pad else [[long], [short, short]]
        inputs |= tokenizer(prompts[batch - 1], padding=can_pad, padding_side="right", return_tensors="pt")
        inputs.setdefault("token_type_ids", torch.zeros_like(inputs["input_ids"]))
        inputs.setdefault("attention_mask", torch.ones_like(inputs["input_ids"]))
        if not can_pad:
            inputs["attention_mask"][1:, -1] = 0
        inputs["position_ids"] = torch.arange(inputs["input_ids"].shape[1]).repeat(batch, 1)
    if "pixel_values" in names:
        processor = transformers.AutoImageProcessor.from_pretrained(folder, trust_remote_code=trusts)
        inputs |= processor([picture(480, 640 // batch)] * batch, return_tensors="pt")
    if "input_features" in names or "input_values" in names:
        extractor = transformers.AutoFeatureExtractor.from_pretrained(folder, trust_remote_code=trusts)
        rate = extractor.sampling_rate
        inputs |= extractor([speech(3 / batch, rate)] * batch, sampling_rate=rate, return_tensors="pt")
    return {name: inputs[name] for name in names if name in inputs}


def tensors_in(result: Any) -> dict[str, Any]:
    return {name: value for name, value in result.items() if isinstance(value, torch.Tensor)}


def empty_cache(session: Session, batch: int) -> dict[str, Any]:
    return {
        name: np.zeros([batch, *(size if isinstance(size, int) else 0 for size in each.shape[1:])], np.float32)
        for name, each in session.inputs.items()
        if name.startswith("past_key_values")
    }


def single_samples(model: Any, session: Session, inputs: dict[str, Any], batch: int) -> Iterator[Sample]:
    accepted = inspect.signature(model.forward).parameters

    def reference(feeds: dict[str, Any]) -> dict[str, Any]:
        return tensors_in(model(**{name: value for name, value in feeds.items() if name in accepted}))

    wanted, cache = reference(inputs), empty_cache(session, batch)
    if batch > 1 and "position_ids" in inputs:
        for module in rotary.varying_modules(model)[:1]:
            late = inputs | {"position_ids": inputs["position_ids"] * (1 + rotary.switching_length(module))}
            yield late | cache, reference(late)
    if not cache or batch > 1:
        yield inputs | cache, wanted
        return
    # A cache is checked by what follows from it: that of a prompt, and that of a step.
    length, start = inputs["input_ids"].shape[1], 0
    for end in (length - 2, length - 1, length):
        step = {name: value[:, 0 if name == "attention_mask" else start : end] for name, value in inputs.items()}
        if end < length:
            cache, start = as_past(session.run(step | cache)), end
    yield step | cache, {name: value[:, -1:] for name, value in wanted.items()}


def paired_samples(model: Any, sessions: dict[str, Session], inputs: dict[str, Any], batch: int) -> dict[str, Sample]:
    """One sample for the encoder, the decoder, and the decoder's step with a cache."""
    configs = (model.config, getattr(model, "generation_config", None))
    start = next(filter(None, (getattr(each, "decoder_start_token_id", None) for each in configs)), 0)
    ids = torch.tensor([[start, 50, 262, 13, 7][: batch + 3]] * batch)
    ids %= model.config.get_text_config(decoder=True).vocab_size
    wanted = tensors_in(model(**inputs, decoder_input_ids=ids))
    encoded = model.get_encoder()(**inputs).last_hidden_state
    common = {"encoder_hidden_states": encoded, "encoder_attention_mask": inputs.get("attention_mask")}
    samples: dict[str, Sample] = {
        "encoder_model": (inputs, {"last_hidden_state": encoded}),
        "decoder_model": (common | {"input_ids": ids}, wanted),
    }
    if "decoder_with_past_model" in sessions:

        def step(place: int, cache: dict[str, Any]) -> dict[str, Any]:
            return {"input_ids": ids[:, place, None], "cache_position": np.array([place]), **common, **cache}

        last = ids.shape[1] - 1
        cache = as_past(sessions["decoder_model"].run(common | {"input_ids": ids[:, :-2]}))
        cache |= as_past(sessions["decoder_with_past_model"].run(step(last - 1, cache)))
        latest = {name: value if name.startswith("encoder_") else value[:, -1:] for name, value in wanted.items()}
        samples["decoder_with_past_model"] = (step(last, cache), latest)
    return samples
