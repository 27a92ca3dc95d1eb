from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

from onnxsmith._flags import flags, passed, scratch_folder
from onnxsmith._options import BuildOptions, ExportOptions
from onnxsmith._types import PathLike

if TYPE_CHECKING:
    from typing_extensions import Unpack


def export(source: PathLike, output: PathLike, **options: Unpack[ExportOptions]) -> dict[str, Any]:
    """Exports a folder, or a name on the Hugging Face hub, from PyTorch. Returns what `--json` prints."""
    with scratch_folder() as scratch:
        return passed("export", [*flags(options, ExportOptions, scratch), f"--output={output}"], source)


def build(recipe: PathLike, output: PathLike | None = None, **options: Unpack[BuildOptions]) -> dict[str, Any]:
    """Runs a recipe. Returns what `--json` prints."""
    with scratch_folder() as scratch:
        words = flags(options, BuildOptions, scratch)
        return passed("build", words if output is None else [*words, f"--output={output}"], recipe)


def cmake_prefix() -> Path:
    """What to add to CMAKE_PREFIX_PATH for `find_package(onnxsmith)`."""
    return Path(__file__).with_name("_native") / "sdk"
