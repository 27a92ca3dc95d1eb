"""The user's files in batches, one source for each kind of input."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from onnxsmith._errors import InputError
from onnxsmith._inputs.files import Unfit, about, kind_of
from onnxsmith._inputs.ports import Arrays, Port, empty_cache, port_for
from onnxsmith._inputs.processor import Processor
from onnxsmith._inputs.texts import Text

BATCH = 8
T = TypeVar("T")


@dataclass
class Batch:
    origin: str
    arrays: Arrays
    """By purpose, or by the input's name after a colon."""
    items: int = 1
    """The rows after these only fill the batch."""
    queries: list[str] = field(default_factory=list)
    example: str = ""


def spread(items: Sequence[T], most: int | None) -> Sequence[T]:
    return items if most is None or len(items) <= most else [items[i * len(items) // most] for i in range(most)]


def spread_texts(texts: list[Text], most: int | None) -> Sequence[Text]:
    """The passages of a query stay together, so that there is something to rank."""
    if texts[0].kind != "pairs" or most is None or len(texts) <= most:
        return spread(texts, most)
    queries: dict[Any, list[Text]] = {}
    for text in texts:
        queries.setdefault(text.content[0], []).append(text)
    chosen = spread(list(queries.values()), max(1, most * len(queries) // len(texts)))
    return [text for group in chosen for text in group][:most]


def text_batches(
    texts: Sequence[Text], ports: list[Port], processor: Processor, most: dict[str, int]
) -> Iterator[Batch]:
    port = port_for("ids", ports) or port_for("strings", ports)
    assert port is not None
    is_flat = port.purpose == "ids" and port.shape is not None and len(port.shape) == 1
    is_decoder = port_for("cache", ports) or processor.architecture.endswith(("CausalLM", "LMHeadModel"))
    # A chat server runs each prompt by itself.
    is_alone = is_flat or is_decoder or (port.purpose == "ids" and not port_for("mask", ports))
    size = (None if is_flat else port.size(0)) or (1 if is_alone else most.get("batch", BATCH))
    if port.purpose == "ids":
        from onnxsmith._inputs.tokenizer import Tokenizer

        tokenizer = Tokenizer(processor)
        # A diffusion pipeline pads each prompt to the full length.
        pads_fully = processor.architecture.startswith("CLIPText") and not port_for("mask", ports)
        length = port.size(-1) or (tokenizer.longest if pads_fully else None)
        longest = min(length or tokenizer.longest, tokenizer.longest, length or most.get("tokens", tokenizer.longest))
    for start in range(0, len(texts), size):
        own = list(texts[start : start + size])
        lines = f"line {own[0].line}" if own[0].line == own[-1].line else f"lines {own[0].line} to {own[-1].line}"
        batch = Batch(f"{own[0].file}, {lines}", {}, len(own))
        batch.queries = [each.content[0] for each in own if isinstance(each.content, tuple)]
        batch.example = own[0].opening
        rows = own + own[-1:] * (size - len(own) if port.size(0) else 0)
        if port.purpose == "strings":
            if own[0].kind != "texts":
                raise Unfit(f"{batch.origin}: the input {port} takes single texts")
            strings = np.array([each.content for each in rows])
            batch.arrays = {"strings": strings.reshape(-1, *[1] * (len(port.shape or [0]) - 1))}
            yield batch
            continue
        encodings = []
        for text in rows:
            with about(f"{text.file}, line {text.line}"):
                encodings.append(tokenizer.encode(text.content, longest))
                if not encodings[-1].ids:
                    raise InputError("the tokenizer makes no token of it")
        arrays = tokenizer.padded(encodings, length)
        if port.limit and arrays["ids"].max() >= port.limit:
            raise Unfit(
                f"the tokenizer in {processor.folders[0]} gives the token {arrays['ids'].max()}, but the model has "
                f"only {port.limit}; --processor names another"
            )
        for each in ports:
            if each.purpose == "cache":
                arrays[f":{each.name}"] = empty_cache(each, port, len(rows))
            elif each.purpose == "zeros":
                arrays[f":{each.name}"] = np.zeros([1] * len(each.shape or []))
            elif each.purpose == "types" and each.limit == 1:
                arrays[f":{each.name}"] = arrays["types"] * 0
            elif each.purpose in arrays and arrays[each.purpose].ndim > len(each.shape or [0, 0]):
                arrays[f":{each.name}"] = arrays[each.purpose][0]
        batch.arrays = arrays
        yield batch


class Media:
    """Reads a picture, a sound or an array for an input. The libraries load when they are first needed."""

    def __init__(self, ports: list[Port], processor: Processor, mean: list[float], deviation: list[float]) -> None:
        self.ports, self.processor, self.mean, self.deviation = ports, processor, mean, deviation
        self.settings: dict[str, Any] = {}

    def read(self, file: Path, port: Port) -> Arrays:
        if kind_of(file) == "sounds":
            from onnxsmith._inputs import sounds

            if "sounds" not in self.settings:
                self.settings["sounds"] = sounds.settings_of(self.processor)
            arrays = sounds.sound_for(file, port, self.settings["sounds"])
            return arrays | {f":{port.name}": arrays["sound"]}
        if kind_of(file) == "pictures":
            from onnxsmith._inputs import pictures

            if "pictures" not in self.settings:
                self.settings["pictures"] = {} if self.mean or self.deviation else pictures.settings_of(self.processor)
            values = pictures.picture_for(file, port, self.settings["pictures"], self.mean, self.deviation)
            arrays = {f":{port.name}": values}
            if mask := port_for("picture mask", self.ports):
                sizes = [values.shape[0], *values.shape[-2:]]
                arrays["picture mask"] = np.ones([mask.size(axis) or size for axis, size in enumerate(sizes)])
            return arrays
        with about(file):
            if file.suffix.lower() != ".npy":
                raise InputError("expected a picture, a sound or a .npy file")
            try:
                array = np.load(file)
            except (EOFError, ValueError) as error:
                raise InputError(f"not a NumPy array of numbers: {error}") from None
            if (array.dtype.kind == "f") != (port.dtype.kind == "f"):
                raise InputError(f"it holds {array.dtype}, but the model takes {port}")
            return {f"={port.name}": array}

    def listed(self, origin: str, files: list[Path]) -> Batch:
        """In the order of the inputs."""
        required = [port for port in self.ports if port.is_required]
        leading = [port for port in required if port.purpose not in ("mask", "picture mask", "lengths")]
        takers = next((each for each in (self.ports, required, leading) if len(each) == len(files)), None)
        with about(origin):
            if takers is None:
                raise Unfit(f"it names {len(files)} files, and the model takes {', '.join(map(str, required))}")
            read = [self.read(file, port) for file, port in zip(files, takers, strict=True)]
        return Batch(origin, {key: array for arrays in read for key, array in arrays.items()})
