"""Compares an exported model with PyTorch, and saves the inputs beside it."""

from __future__ import annotations

import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnxruntime

from onnxsmith._errors import VerificationError
from onnxsmith._export.request import TOLERANCE

Arrays = Mapping[str, Any]


class Check(NamedTuple):
    path: Path
    relative_error: float
    samples: int


class Session:
    def __init__(self, path: Path) -> None:
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.log_severity_level = 4
        options.add_session_config_entry("session.disable_prepacking", "1")
        self.path = path
        self._session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
        self.inputs = {each.name: each for each in self._session.get_inputs()}
        self.outputs = [each.name for each in self._session.get_outputs()]

    def run(self, feeds: Arrays) -> dict[str, Any]:
        try:
            results = self._session.run(None, {name: np.asarray(feeds[name]) for name in self.inputs})
        except Exception as error:  # its classes have no common base
            raise VerificationError(f"the exported {self.name} does not run: {error}") from error
        return dict(zip(self.outputs, results, strict=True))

    @property
    def name(self) -> str:
        return f"{self.path.parent.name}/{self.path.name}"

    def check(self, samples: Sequence[tuple[Arrays, Arrays]]) -> Check:
        """Each sample is inputs, and what PyTorch gives for all outputs but a cache, which later steps check."""
        worst = 0.0
        for number, (feeds, wanted) in enumerate(samples):
            got = self.run(feeds)
            if extra := [name for name in got if name not in wanted and not name.startswith("present")]:
                raise VerificationError(
                    f"nothing was written, since PyTorch's model has nothing to check '{extra[0]}' of the exported "
                    f"{self.name} against"
                )
            for name in wanted.keys() & got.keys():
                error = relative_error(np.asarray(wanted[name]), got[name])
                if not error <= TOLERANCE:
                    raise VerificationError(
                        f"nothing was written, since '{name}' of the exported {self.name} is off from PyTorch's by "
                        f"{error:.2g} where {TOLERANCE} is allowed"
                    )
                worst = max(worst, error)
            save_arrays(
                {name: feeds[name] for name in self.inputs}, self.path.with_suffix(".samples") / f"{number}.npz"
            )
        return Check(self.path, worst, len(samples))


def relative_error(wanted: Any, got: Any) -> float:
    if wanted.shape != got.shape:
        return float("inf")
    size = np.abs(wanted.astype(np.float64))
    return float(np.max(np.abs(wanted.astype(np.float64) - got) / (size + max(size.max(initial=0), 1e-30)), initial=0))


def save_arrays(arrays: Arrays, path: Path) -> None:
    """As numpy.savez, but without the time of day in the file."""
    path.parent.mkdir(exist_ok=True)
    with zipfile.ZipFile(path, "w") as archive:
        for name, array in arrays.items():
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w") as entry:
                np.save(entry, np.asarray(array, order="C"))
