"""The package's modules import each other without a cycle, wherever in a module the import stands."""

import ast
import graphlib
import importlib.util
from pathlib import Path

import pytest
from conftest import ROOT


def imported_by(path, package, modules):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            source = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            names = (f"{source}.{alias.name}" for alias in node.names)
            yield from (name if name in modules else source for name in names)
        elif isinstance(node, ast.Constant) and isinstance(node.value, str) and node.value.startswith(f"{package}."):
            yield node.value  # for importlib


def import_graph(folder):
    modules = {
        ".".join(path.relative_to(folder.parent).with_suffix("").parts).removesuffix(".__init__"): path
        for path in folder.rglob("*.py")
    }
    return {
        name: modules.keys() & imported_by(path, ".".join(path.relative_to(folder.parent).parts[:-1]), modules)
        for name, path in modules.items()
    }


def cycle_in(graph):
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        return error.args[1][::-1]
    return []


def test_the_package_has_no_import_cycle():
    graph = import_graph(ROOT / "python/onnxsmith")
    assert "onnxsmith._export.run" in graph["onnxsmith._callback"]
    assert cycle_in(graph) == []


@pytest.mark.parametrize(
    "way_back",
    [
        "import toy.a",
        "from toy import a",
        "from toy.a import thing",
        "from .. import a",
        "from ..a import thing",
        "def late():\n    from toy.a import thing",
        "if TYPE_CHECKING:\n    from toy.a import Thing",
    ],
)
def test_a_cycle_is_found_however_it_is_written(way_back):
    Path("toy/inner").mkdir(parents=True)
    Path("toy/a.py").write_text("from toy.inner import thing")
    Path("toy/inner/__init__.py").write_text("from .b import thing")
    Path("toy/inner/b.py").write_text("import json")
    assert cycle_in(import_graph(Path("toy"))) == []
    Path("toy/inner/b.py").write_text(way_back)
    assert set(cycle_in(import_graph(Path("toy")))) == {"toy.a", "toy.inner", "toy.inner.b"}
