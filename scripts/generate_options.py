#!/usr/bin/env python3
"""Writes the Python keywords and the manual's page from the table of options: generate_options.py EXECUTABLE"""

from __future__ import annotations

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
Listing = dict[str, list[dict[str, Any]]]

FUNCTIONS = {
    "optimize": "optimize",
    "quantize": "quantize",
    "import": "import_checkpoint",
    "export": "export",
    "build": "build",
    "inspect": "inspect",
    "compare": "compare",
    "edit": "edit",
    "extract": "extract",
    "split": "split",
    "make-tests": "make_tests",
}
ANNOTATIONS = {
    "switch": "bool",
    "word": "str",
    "integer": "int",
    "real": "float",
    "size": "int | str",
    "file": "PathLike",
    "numbers": "Numbers",
    "list": "Names",
    "files": "PathLike | Sequence[PathLike]",
    "table": "Mapping[str, Any]",
}
# Python takes richer values for these than the command line does.
RICHER = {"data": "Data", "shapes": "Shapes", "dims": "SizeSets", "at": "str | Sequence[Names]"}

PYTHON_HEAD = '''"""Each function's keywords. scripts/generate_options.py writes this from src/request/options.h."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypedDict

from onnxsmith._types import Data, Names, Numbers, PathLike, Shapes, SizeSets
'''
PAGE_HEAD = """<!-- scripts/generate_options.py writes this page from src/request/options.h. -->

# Options

Every option of every command. The key is the keyword of the command's Python function, and the last column says
whether it is also the key in a [recipe](recipes.md). A flag such as `--no-verify` has the key `verify`, which is true
unless you set it to false. Flags may be typed with underscores. The flags of other tools that are accepted too are
under [migrating](migrating.md).
"""


def annotation(row: dict[str, Any]) -> str:
    if row["type"] == "switch":
        return "bool"
    if row["type"] == "word" and row["choices"] and row["value"]:
        return f"Literal[{', '.join(json.dumps(choice) for choice in row['choices'])}] | None"
    return f"{RICHER.get(row['keyword'], ANNOTATIONS[row['type']])} | None"


def python_module(listing: Listing) -> str:
    lines = [PYTHON_HEAD]
    flags: dict[str, tuple[str, str]] = {}
    for command in FUNCTIONS:
        lines += ["", f"class {command.title().replace('-', '')}Options(TypedDict, total=False):"]
        for row in filter(lambda row: row["keyword"], listing[command]):
            lines.append(f"    {row['keyword']}: {annotation(row)}")
            own = f"--{row['keyword'].replace('_', '-')}"
            spelled = (own if own in row["flags"] else row["flags"][-1], row["type"])
            if flags.setdefault(row["keyword"], spelled) != spelled:
                sys.exit(f"the rows of {row['keyword']} differ in their flag or their type")
        lines.append("")
    lines += ["", "# The flag and the type of each keyword.", "FLAGS = {"]
    lines += [f'    "{key}": ("{flag}", "{kind}"),' for key, (flag, kind) in flags.items()]
    return "\n".join([*lines, "}", ""])


def cell(row: dict[str, Any]) -> str:
    value = row["value"] or "|".join(row["choices"])
    names = ", ".join(row["flags"]) if row["flags"][0].startswith("-") else row["flags"][0]
    default = f" (default {row['default']})" if row["default"] else ""
    return f"`{f'{names} {value}'.strip()}` | {row['help']}{default}".replace("|", "\\|").replace("` \\| ", "` | ", 1)


def manual_page(listing: Listing) -> str:
    lines = [PAGE_HEAD]
    for command, rows in listing.items():
        function = FUNCTIONS.get(command)
        lines += [f"## {command}", ""] + ([f"In Python: `onnxsmith.{function}`.", ""] if function else [])
        lines += ["| Flag | Meaning | Key | In recipes |", "|---|---|---|---|"]
        for row in rows:
            key = f"`{row['keyword']}`" if function and row["keyword"] else ""
            in_recipes = "under `edit`" if row["recipe_key"].startswith("edit.") else "yes" * bool(row["recipe_key"])
            lines.append(f"| {cell(row)} | {key} | {in_recipes} |")
        lines.append("")
    return "\n".join(lines)


def listing_of(executable: str) -> Listing:
    listing: Listing = json.loads(subprocess.check_output([executable, "internal-options"]))
    return listing


def generated(listing: Listing) -> dict[Path, str]:
    return {
        ROOT / "python/onnxsmith/_options.py": python_module(listing),
        ROOT / "docs/options.md": manual_page(listing),
    }


if __name__ == "__main__":
    for path, content in generated(listing_of(sys.argv[1])).items():
        path.write_text(content)
