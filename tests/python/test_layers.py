import re

from conftest import ROOT

ORDER = """base algebra tensor ir io ops analysis target runtime rewrite passes inputs execute verify assess
importers request publish plan compile commands build report cli"""
LAYERS = ORDER.split()


def includes():
    for file in sorted((ROOT / "src").rglob("*.[ch]*")):
        for header in re.findall(r'^#include ["<](.+)[">]', file.read_text(), re.MULTILINE):
            yield file.relative_to(ROOT / "src"), header


def test_a_folder_includes_only_folders_above_it():
    assert {folder.name for folder in (ROOT / "src").iterdir()} == set(LAYERS)
    for file, header in includes():
        if (layer := header.split("/")[0]) in LAYERS:
            assert LAYERS.index(layer) <= LAYERS.index(file.parts[0]), f"{file} includes {header}"


def test_protobuf_stays_in_its_bridges_and_passes_open_no_runtime():
    for file, header in includes():
        if header.startswith(("onnx/", "google/", "ops/libonnx.h")):
            assert file.parts[0] in ("io", "ops"), f"{file} includes {header}"
        assert not (file.parts[0] in ("passes", "rewrite") and header.startswith("runtime/")), file


def test_system_calls_stay_in_base():
    # Standard headers have no ".h", so any other is the system's unless it is of one of our libraries.
    libraries = ("onnx", "google/", "hwy/", "zip.h", "toml++/")
    for file, header in includes():
        is_ours = (ROOT / "src" / header).exists() or (ROOT / "src" / file.parent / header).exists()
        is_posix = header == "csignal" or (header.endswith(".h") and not is_ours and not header.startswith(libraries))
        assert not is_posix or file.parts[0] == "base" or file.parent.name == "engine", f"{file} includes {header}"
