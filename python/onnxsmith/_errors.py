from typing import Any


class OnnxsmithError(Exception):
    """Any failure of onnxsmith."""


class InputError(OnnxsmithError):
    """A bad file or option. The message names it and the cause."""


class VerificationError(OnnxsmithError):
    """The result failed its check, so nothing was written."""

    def __init__(self, message: str, report: dict[str, Any] | None = None) -> None:
        super().__init__(message)
        self.report = report or {}
