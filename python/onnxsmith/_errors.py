import re
from typing import Any


def printable(untrusted: str) -> str:
    """Without control codes, which a model's names may hold."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]", "?", untrusted)


class OnnxsmithError(Exception):
    """Any failure of onnxsmith."""

    def __str__(self) -> str:
        return printable(super().__str__())


class InputError(OnnxsmithError):
    """A bad file or option. The message names it and the cause."""


class VerificationError(OnnxsmithError):
    """The result failed its check, so it was not written."""

    def __init__(self, message: str, report: dict[str, Any] | None = None) -> None:
        super().__init__(message)
        self.report = report or {}
