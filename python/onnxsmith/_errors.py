class OnnxsmithError(Exception):
    """Any failure of onnxsmith."""


class InputError(OnnxsmithError):
    """A bad file or option. The message names it and the cause."""


class VerificationError(OnnxsmithError):
    """The result failed its check, so nothing was written."""
