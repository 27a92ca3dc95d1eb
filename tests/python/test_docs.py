"""Runs the worked examples of the manual."""

import os
import re
import subprocess
from pathlib import Path

import pytest
from conftest import EXAMPLE, EXECUTABLE, ROOT, run


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / "docs" / page).read_text(), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize(
    "page", ["commands.md", "surgery.md", "rules.md", "debugging.md", "recipes.md", "engine.md", "npu.md", "report.md"]
)
def test_examples_run_as_written(page):
    Path("examples").symlink_to(ROOT / "examples")
    environment = {**os.environ, "PATH": f"{Path(EXECUTABLE).parent}:{os.environ['PATH']}"}
    for rules in blocks(page, "rules"):
        Path("sloppy.rules").write_text(rules)
        run("optimize", EXAMPLE, "-o", "parsed.onnx", "--rules", "sloppy.rules", "--no-verify", "--overwrite")
    for recipe in blocks(page, "toml"):
        Path("recipe.toml").write_text(recipe)
    commands = "".join(blocks(page, "sh")).replace("\\\n", "").splitlines()
    assert commands
    for command in commands:
        done = subprocess.run(command, shell=True, env=environment, capture_output=True, text=True, check=False)
        assert done.returncode == (3 if "# exits 3" in command else 0), f"{command}\n{done.stderr}"
    for program in blocks(page, "python"):
        exec(program, {})
