"""The executable's requests for inputs. Tensors go back as .npz files."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from onnxsmith._errors import InputError
from onnxsmith._inputs.batches import Batch, Media, spread, spread_texts, text_batches
from onnxsmith._inputs.files import ENDINGS, Unfit, files_of, kind_of, listed_in
from onnxsmith._inputs.ports import KINDS, Port, assign_purposes
from onnxsmith._inputs.processor import Processor
from onnxsmith._inputs.texts import Text, read_texts

BUILT_IN = Path(__file__).with_name("built_in.txt")


def built_in_texts(processor: Processor) -> list[Text]:
    texts = [replace(each, file=Path("the built-in texts")) for each in read_texts(BUILT_IN)]
    if not processor.reranks:
        return texts
    # A reranker gets each question with the texts that follow it, the first of which answers it.
    questions = [i for i, each in enumerate(texts) if str(each.content).endswith("?")][:8]
    return [
        replace(each, content=(str(texts[i].content), str(each.content)))
        for i in questions
        for each in texts[i + 1 : i + 8]
    ]


def users_texts(files: list[Path], processor: Processor) -> list[Text]:
    texts = [text for file in files for text in read_texts(file)]
    if not texts:
        raise InputError(f"{files[0]}: it holds no text")
    if processor.embeds or processor.find("modules.json"):
        # An embedder sees each side of a pair by itself.
        sides = [(each, side) for each in texts if isinstance(each.content, tuple) for side in each.content]
        singles = {side: replace(each, content=side) for each, side in sides}
        texts = [each for each in texts if each.kind != "pairs"] + list(singles.values())
    if odd := next((each for each in texts if (each.kind == "pairs") != (texts[0].kind == "pairs")), None):
        raise InputError(f"{odd.file}, line {odd.line}: pairs and single texts cannot be mixed")
    if processor.reranks and texts[0].kind != "pairs":
        processor.warnings.append(
            f'{files[0]} has single texts; if the model is a reranker, give a "query" and a "passage"'
        )
    return texts


def joined(sources: list[Iterable[Batch]]) -> Iterator[Batch]:
    """For a model of several kinds of input. The first source leads, and the others start over as needed."""
    for first, *others in zip(sources[0], *map(itertools.cycle, sources[1:]), strict=False):
        for other in others:
            first.arrays = other.arrays | first.arrays
        yield first


def gather(
    data: Path | None, ports: list[Port], processor: Processor, media: Media, most: dict[str, int]
) -> tuple[str, int, Iterable[Batch]]:
    """What the inputs are, how many there are in all, and the batches."""
    if data and (lines := listed_in(data)):
        kind = kind_of(lines[0][1][0]) or "arrays"
        assign_purposes(ports, kind.removesuffix("s"))
        return kind, len(lines), (media.listed(*line) for line in spread(lines, most.get(kind)))
    found = {kind: files_of(data, kind) for kind in ENDINGS} if data else {}
    if data and not any(found.values()):
        raise InputError(
            f"{data}: " + ("it holds no" if data.is_dir() else "expected") + " texts (.txt, .csv, .jsonl), sounds, "
            "pictures or tensors (.npz, .npy, input_K.pb)"
        )
    has_rate = found.get("sounds") and (not found["pictures"] or processor.for_media("feature_extractor"))
    assign_purposes(ports, "sound" if has_rate else "picture" if found.get("pictures") else "")
    takers = {KINDS[port.purpose]: port for port in ports if port.purpose in KINDS}
    given = " and ".join(kind for kind in found if found[kind]) or "texts"
    if not takers:
        raise Unfit(f"{data}: it holds {given}, but the model takes {', '.join(map(str, ports))}")
    if lacking := [kind for kind in takers if not found.get(kind) and (data or kind != "texts")]:
        raise Unfit(f"{data}: it holds {given}, but the input {takers[lacking[0]]} takes {lacking[0]}")
    sources: list[tuple[str, int, Iterable[Batch]]] = []
    for kind in sorted(takers):
        if kind == "texts":
            texts = users_texts(found[kind], processor) if data else built_in_texts(processor)
            chosen = spread_texts(texts, most.get(kind))
            sources.append((texts[0].kind, len(texts), text_batches(chosen, ports, processor, most)))
        else:
            read = lambda file, port=takers[kind]: Batch(str(file), media.read(file, port))  # noqa: E731
            sources.append((kind, len(found[kind]), map(read, spread(found[kind], most.get(kind)))))
    return *sources[0][:2], joined([batches for _, _, batches in sources])


def save(batch: Batch, ports: list[Port], file: Path) -> None:
    arrays = {}
    for port in ports:
        if (own := batch.arrays.get(f"={port.name}")) is not None:
            arrays[port.name] = own
        elif (made := batch.arrays.get(f":{port.name}", batch.arrays.get(port.purpose))) is not None:
            arrays[port.name] = np.asarray(made).astype(port.dtype, order="C")
        elif port.is_required:
            raise Unfit(f"{batch.origin}: nothing in it gives the input {port}; save all inputs as .npz files")
    # By position, since a name may be one of savez's keywords.
    np.savez(file, *(arrays.get(port.name, np.zeros(0)) for port in ports))


def prepare(
    data: str,
    folders: list[str],
    inputs: list[dict[str, Any]],
    output: str,
    most: dict[str, int],
    mean: list[float],
    deviation: list[float],
) -> dict[str, Any]:
    """Without `data`, takes the built-in texts. `most` limits each kind of input, "tokens" and "batch"."""
    processor, ports = Processor(folders), [Port(**each) for each in inputs]
    sets: list[dict[str, Any]] = []
    queries: dict[str, int] = {}
    example = ""
    try:
        kind, total, batches = gather(
            Path(data) if data else None, ports, processor, Media(ports, processor, mean, deviation), most
        )
        for batch in batches:
            save(batch, ports, Path(output, f"{len(sets)}.npz"))
            example = example or batch.example
            numbers = [queries.setdefault(query, len(queries)) for query in batch.queries]
            sets.append({"origin": batch.origin, "items": batch.items, "queries": numbers})
    except Unfit as error:
        return {"unfit": str(error)}
    except (AttributeError, KeyError, TypeError, ValueError, ZeroDivisionError) as error:
        raise InputError(f"{folders[0]}: a setting of its processor cannot be used ({error!r})") from None
    return {
        "kind": kind,
        "total": total,
        "sets": sets,
        "embeds": processor.embeds,
        "example": example,
        "warnings": processor.warnings,
    }


def listed_files(data: str) -> dict[str, Any]:
    return {"files": [str(file) for _, files in listed_in(Path(data)) for file in files]}
