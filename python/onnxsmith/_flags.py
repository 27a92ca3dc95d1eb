"""Turns Python arguments into the words and files that the executable takes."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from onnxsmith import _executable, _hub
from onnxsmith._data import data_path, in_users_terms
from onnxsmith._errors import InputError, VerificationError
from onnxsmith._options import FLAGS
from onnxsmith._types import Measure, Model, PathLike

if TYPE_CHECKING:
    import onnx


@contextmanager
def scratch_folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="onnxsmith-") as folder:
        try:
            yield Path(folder)
        except InputError as error:
            raise InputError(in_users_terms(error.args[0], Path(folder, "data"))) from None


def model_file(model: Model, scratch: Path) -> Path:
    if isinstance(model, str) and model.startswith(_hub.PREFIX):
        return _hub.download(model)
    if isinstance(model, str | os.PathLike):
        return Path(model)
    if not hasattr(model, "graph"):
        raise TypeError(f"expected a path or an onnx.ModelProto, not {type(model).__name__}")
    import onnx

    if sum(tensor.ByteSize() for tensor in model.graph.initializer) < 1 << 30:
        scratch.write_bytes(model.SerializeToString())
    else:
        copy = onnx.ModelProto()  # saving external data empties the tensors, and the caller's must stay
        copy.CopyFrom(model)
        onnx.save(copy, scratch, save_as_external_data=True, location=f"{scratch.name}.data")
    return scratch


def with_commas(values: object) -> str:
    return ",".join(map(str, values)) if isinstance(values, list | tuple | range) else str(values)


def values_for(key: str, value: Any, scratch: Path) -> list[object]:
    """One for each time that the flag is given."""
    kind = FLAGS[key][1]
    if key == "data":
        return [data_path(value, scratch / "data")]
    if isinstance(value, list | tuple | Mapping) and not value:
        return []
    if key == "shapes":
        return [f"{name}={'x'.join('?' if n is None else str(n) for n in sizes)}" for name, sizes in value.items()]
    if isinstance(value, Mapping):
        return [f"{name}={with_commas(each) if key == 'dims' else each}" for name, each in value.items()]
    if kind in ("list", "files", "table") and isinstance(value, list | tuple):
        return [with_commas(each) for each in value]
    return [] if kind == "list" and value == "" else [with_commas(value)]


def flags(options: Mapping[str, Any], known: type, scratch: Path) -> list[str]:
    """`known` is the TypedDict that `options` should be."""
    words = []
    for key, value in options.items():
        if key not in known.__annotations__:
            raise TypeError(f"unexpected keyword argument '{key}'")
        flag, kind = FLAGS[key]
        if kind == "switch":
            words += [flag] if bool(value) != flag.startswith("--no-") else []
        elif value is not None and value is not False:
            words += [f"{flag}={each}" for each in values_for(key, value, scratch)]
    return words


def report_of(command: str, options: Mapping[str, Any], known: type, *models: Model) -> dict[str, Any]:
    """For a command that writes nothing."""
    with scratch_folder() as scratch:
        files = [model_file(model, scratch / f"model{number}.onnx") for number, model in enumerate(models)]
        return _executable.run(command, flags(options, known, scratch), files)


def run_job(
    command: str,
    options: Mapping[str, Any],
    known: type,
    source: Model,
    output: PathLike | None,
    measure: Measure | None = None,
    min_score: float | None = None,
) -> tuple[dict[str, Any], onnx.ModelProto | None]:
    """Returns the report and, when no output is named, the result as a ModelProto."""
    with scratch_folder() as scratch:
        words = flags(options, known, scratch)
        if measure or min_score is not None:
            if not measure or min_score is None or options.get("precision") != "auto":
                raise InputError('measure, min_score and precision="auto" need each other')
            words.append(f"--internal-min-score={float(min_score)}")
        # The executable fetches a checkpoint itself.
        file = str(source) if command == "import" else model_file(source, scratch / "model.onnx")
        if output is None and options.get("external_data"):
            raise InputError("external_data needs an output path")
        if output is None and Path(file).is_dir():
            raise InputError(f"{source}: a folder needs an output path")
        destination = scratch / "result.onnx" if output is None else output
        report = passed(command, [*words, f"--output={destination}"], file, measure)
        if output is not None:
            return report, None
        if Path(destination).is_dir():
            raise InputError(f"{source}: a folder needs an output path")
        import onnx

        report.update(output=None, data_file=None)
        return report, onnx.load(destination)


def passed(command: str, words: list[str], source: PathLike, measure: Measure | None = None) -> dict[str, Any]:
    report = _executable.run(command, words, [source], measure)
    if "error" in report:
        raise VerificationError(report["error"], report)
    return report
