"""Checkpoints from both transformers. $ONNXSMITH_SAVING_PYTHON names a Python that has version 4."""

import os
import subprocess
import sys
from pathlib import Path

SAVERS = {"5": sys.executable, "4": os.environ.get("ONNXSMITH_SAVING_PYTHON")}


def saved_by(script, root):
    """Runs a script of this folder in each Python, which fills the folder of its version."""
    path = Path(__file__).with_name(script)
    savers = [subprocess.Popen([python, path, root / version]) for version, python in SAVERS.items() if python]
    assert not any([saver.wait() for saver in savers])  # noqa: C419
    return root
