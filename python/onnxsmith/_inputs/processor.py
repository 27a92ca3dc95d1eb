"""A model's tokenizer and processor settings, as transformers saves them."""

from __future__ import annotations

import json
from functools import cached_property
from pathlib import Path
from typing import Any

from onnxsmith._errors import InputError
from onnxsmith._inputs.files import Unfit, read_text

Settings = dict[str, Any]


class Processor:
    """`folders` are searched in order."""

    def __init__(self, folders: list[str]) -> None:
        self.folders = [Path(folder) for folder in folders]
        self.warnings: list[str] = []

    def find(self, name: str) -> Path | None:
        return next((folder / name for folder in self.folders if (folder / name).is_file()), None)

    def settings(self, name: str) -> Settings:
        if (file := self.find(name)) is None:
            return {}
        try:
            found = json.loads(read_text(file))
        except (RecursionError, ValueError) as error:
            raise InputError(f"{file}: not JSON: {error}") from None
        if not isinstance(found, dict):
            raise InputError(f"{file}: expected a JSON object")
        return found

    def missing(self, what: str) -> Unfit:
        return Unfit(
            f"there is no {what} in {self.folders[0]}; --processor names the folder or the hub model that has one"
        )

    def for_media(self, part: str) -> Settings:
        """transformers 5 nests them in processor_config.json."""
        return self.settings("processor_config.json").get(part) or self.settings("preprocessor_config.json")

    @cached_property
    def config(self) -> Settings:
        return self.settings("config.json")

    @property
    def architecture(self) -> str:
        return str((self.config.get("architectures") or [""])[0])

    @property
    def reranks(self) -> bool:
        return self.architecture.endswith("SequenceClassification") and len(self.config.get("id2label", "")) == 1

    @property
    def embeds(self) -> bool:
        """Whether the model is known to have no head for a task."""
        return self.architecture.endswith(("Model", "WithProjection")) and "LMHead" not in self.architecture
