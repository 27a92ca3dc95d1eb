"""Traces a transformers model into the files, inputs and outputs that optimum gives it, where optimum cannot run."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
import transformers
from transformers.modeling_outputs import BaseModelOutput

from onnxsmith._export.tracing import Tensors, trace

TEXT = ("input_ids", "attention_mask", "token_type_ids", "position_ids")
MEDIA = ("pixel_values", "input_features", "input_values")
PARTS = ("key", "value")


def input_names(model: Any, task: str) -> list[str]:
    accepted = inspect.signature(model.forward).parameters
    if task.startswith("text-generation"):
        return [name for name in TEXT if name in accepted and name != "token_type_ids"]
    media = [name for name in MEDIA if name in accepted]
    if "input_ids" not in accepted or (media and model.config.is_encoder_decoder):
        return media
    has_segments = "token_type_ids" in accepted and getattr(model.config, "type_vocab_size", 0) > 1
    return [*TEXT[: 3 if has_segments else 2], *media]


def size_name(name: str, axis: int, tokens: str) -> str:
    if axis == 0:
        return "batch_size"
    if name.startswith(("past_key_values", "present")):
        if ".encoder." in name:
            return "encoder_sequence_length"
        return "past_sequence_length" if name.startswith("past") else "total_sequence_length"
    if name.startswith("encoder_"):
        return "encoder_sequence_length"
    if name == "attention_mask" and tokens == "step_length":
        return "total_sequence_length"
    return "sequence_length" if tokens and axis == 1 else f"{name}_axis_{axis}"


def trace_samples(model: Any, compute: Callable[..., Tensors], samples: Sequence[Tensors], path: Path) -> list[Tensors]:
    """Only sizes that differ between the samples are dynamic, since the check could not show that others are frozen."""
    results = [compute(**sample) for sample in samples]
    first, second = ({**sample, **result} for sample, result in zip(samples, results, strict=True))
    tokens = "" if "input_ids" not in first else "step_length" if "past_key_values.0.key" in first else "length"
    axes = {
        name: {i: size_name(name, i, tokens) for i, size in enumerate(each.shape) if size != second[name].shape[i]}
        for name, each in first.items()
    }
    trace(model, compute, samples[0], axes, path)
    return results


def cache_of(tensors: Tensors, side: str = "") -> Any:
    """Built without the configuration, so that no layer drops what is outside its window."""
    cache = transformers.DynamicCache()
    layer = 0
    while f"past_key_values.{layer}{side}.key" in tensors:
        keys, values = (tensors[f"past_key_values.{layer}{side}.{part}"] for part in PARTS)
        cache.update(keys, values, layer)
        # As they are, since update has joined them to an empty tensor.
        cache.layers[layer].keys, cache.layers[layer].values = keys, values
        layer += 1
    return cache


def presents(caches: Mapping[str, Any]) -> dict[str, Any]:
    return {
        f"present.{number}{side}.{part}": tensor
        for number, layers in enumerate(zip(*(cache.layers for cache in caches.values()), strict=True))
        for side, layer in zip(caches, layers, strict=True)
        for part, tensor in zip(PARTS, (layer.keys, layer.values), strict=True)
    }


def as_past(outputs: Tensors) -> dict[str, Any]:
    return {name.replace("present", "past_key_values"): each for name, each in outputs.items() if "present" in name}


def main_outputs(result: Any) -> dict[str, Any]:
    tensors = {name: each for name, each in result.items() if isinstance(each, torch.Tensor)}
    first = next(iter(tensors))
    if first == "last_hidden_state":
        return {first: tensors[first]}
    return {name: each for name, each in tensors.items() if not name.endswith("last_hidden_state")}


def trace_decoder(model: Any, samples: Sequence[Tensors], folder: Path) -> None:
    def compute(**tensors: Any) -> Tensors:
        cache = cache_of(tensors)
        result = model(
            **{name: tensors[name] for name in TEXT if name in tensors}, past_key_values=cache, use_cache=True
        )
        return main_outputs(result) | presents({"": cache})

    def after(sample: Tensors, past: int) -> Tensors:
        earlier = as_past(compute(**{name: each[:, :past] for name, each in sample.items()}))
        return {name: each if name == "attention_mask" else each[:, past:] for name, each in sample.items()} | earlier

    trace_samples(model, compute, [after(samples[0], 2), after(samples[1], 1)], folder / "model.onnx")


def trace_pair(model: Any, samples: Sequence[Tensors], has_cache: bool, folder: Path) -> None:
    def encode(**tensors: Any) -> Tensors:
        return {"last_hidden_state": model.get_encoder()(**tensors).last_hidden_state}

    encoded = [
        each["last_hidden_state"] for each in trace_samples(model, encode, samples, folder / "encoder_model.onnx")
    ]

    def decode(input_ids: Any, encoder_hidden_states: Any = None, **tensors: Any) -> Tensors:
        own, cross = cache_of(tensors, ".decoder"), cache_of(tensors, ".encoder")
        caches = {".decoder": own} if encoder_hidden_states is None else {".decoder": own, ".encoder": cross}
        if encoder_hidden_states is None:
            # With a cache, only its sizes are read.
            keys = cross.layers[0].keys
            encoder_hidden_states = keys.new_zeros(keys.shape[0], keys.shape[2], encoded[0].shape[2])
        options = {"past_key_values": transformers.EncoderDecoderCache(own, cross)} if has_cache else {}
        if "encoder_attention_mask" in tensors:
            options["attention_mask"] = tensors["encoder_attention_mask"]
        states = BaseModelOutput(last_hidden_state=encoder_hidden_states)
        result = model(encoder_outputs=states, decoder_input_ids=input_ids, use_cache=has_cache, **options)
        return main_outputs(result) | (presents(caches) if has_cache else {})

    masks = [{"encoder_attention_mask": each["attention_mask"]} if "attention_mask" in each else {} for each in samples]
    ids = [torch.ones(len(each), len(each) + 2, dtype=torch.int64) for each in encoded]
    prompts = [{"input_ids": ids[i], "encoder_hidden_states": encoded[i], **masks[i]} for i in range(2)]
    decoded = trace_samples(model, decode, prompts, folder / "decoder_model.onnx")
    if has_cache:
        steps = [{"input_ids": ids[i][:, :1], **masks[i], **as_past(decoded[i])} for i in range(2)]
        trace_samples(model, decode, steps, folder / "decoder_with_past_model.onnx")


def trace_task(model: Any, task: str, samples: Sequence[Tensors], folder: Path) -> None:
    """The first sample is a padded batch, and the second a single input of another length."""
    has_cache = task.endswith("-with-past")
    if model.config.is_encoder_decoder and task.startswith(("text2text", "automatic", "image-to-text", "feature")):
        trace_pair(model, samples, has_cache, folder)
    elif has_cache:
        trace_decoder(model, samples, folder)
    else:
        model.config.use_cache = False
        trace_samples(model, lambda **tensors: main_outputs(model(**tensors)), samples, folder / "model.onnx")
