"""What the exporter of a component is given, and the error that it is allowed."""

from __future__ import annotations

import shutil
from dataclasses import dataclass, field
from pathlib import Path

from onnxsmith._export.plan import Plan

TOLERANCE = 1e-3


@dataclass
class Request:
    plan: Plan
    output: Path
    scratch: Path
    lora: str
    lora_scale: float
    clip_skip: int
    task: str
    trust_remote_code: bool
    warnings: list[str] = field(default_factory=list)

    def warn(self, warnings: list[str]) -> None:
        self.warnings += [each for each in warnings if each not in self.warnings]

    def copy_to_output(self, folder: Path, names: list[str]) -> None:
        for name in names:
            (self.output / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(folder / name, self.output / name)
