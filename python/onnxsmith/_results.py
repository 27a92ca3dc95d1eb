from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

if TYPE_CHECKING:
    import onnx


class Figures:
    """Speed, size and quality. `report` has them in full."""

    report: dict[str, Any]

    @property
    def summary(self) -> str:
        """The three lines that the command starts with."""
        return "\n".join(f"{name.title():9}{line}" for name, line in self.report.get("summary", {}).items())

    @property
    def speedup(self) -> float | None:
        """Over the original; None where that was not timed."""
        return cast("float | None", (self.report.get("speed") or {}).get("speedup"))

    @property
    def agreement(self) -> float | None:
        """With the original, in the task's own terms; None without inputs to measure it on."""
        return cast("float | None", (self.report.get("quality") or {}).get("agreement"))


@dataclass(frozen=True)
class Optimization(Figures):
    """What `optimize` made: a file at `output`, or `model` when no output was named."""

    output: Path | None
    model: onnx.ModelProto | None = field(repr=False)
    nodes_before: int
    nodes_after: int
    verified: bool
    not_verified_because: str | None
    warnings: list[str]
    report: dict[str, Any] = field(repr=False)
    """Everything that `--json` prints."""


@dataclass(frozen=True)
class Package(Figures):
    """The folder that `import_checkpoint` made."""

    output: Path
    verified: bool
    not_verified_because: str | None
    warnings: list[str]
    report: dict[str, Any] = field(repr=False)


@dataclass(frozen=True)
class Surgery:
    """What `edit`, `extract`, `split` or `make_tests` made."""

    output: Path | None
    """The model, parts.json, or the folder of cases. None when the result is in `model`."""
    model: onnx.ModelProto | None = field(repr=False)
    files: list[Path]
    """Every model that was written."""
    verified: bool
    not_verified_because: str | None
    warnings: list[str]
    report: dict[str, Any] = field(repr=False)


@dataclass(frozen=True)
class Terminal:
    """An input or an output. A size is a number, a name, or None when unknown."""

    name: str
    type: str | None
    shape: list[int | str | None] | None
    has_default: bool = False


@dataclass(frozen=True)
class Inspection:
    inputs: list[Terminal]
    outputs: list[Terminal]
    nodes: int
    operators: dict[str, int]
    parameters: int
    flops: int | None
    """None until the sizes that it depends on are pinned."""
    report: dict[str, Any] = field(repr=False)


@dataclass(frozen=True)
class Comparison:
    """True when the models agree."""

    same: bool
    different_because: str | None
    report: dict[str, Any] = field(repr=False)

    def __bool__(self) -> bool:
        return self.same
