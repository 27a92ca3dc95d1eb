"""Hostile files end quickly, under a cap on memory, with a cause or with their costly part left as it is."""

import json
import resource
import struct
import zipfile
from pathlib import Path

import numpy as np
import onnx
import pytest
from conftest import EXAMPLE, EXECUTABLE, parse, run, save

HEADER = '<ir_version: 8, opset_import: ["" : 17, "local" : 1]>'


def capped(*words, status):
    def cap():
        resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
        resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))

    # A sanitizer reserves terabytes.
    is_sanitized = "sanitize" in EXECUTABLE
    return run(*words, "--threads", 2, status=status, preexec_fn=None if is_sanitized else cap)


def nested_ifs(depth):
    body = "y0 = Neg(x)"
    for i in range(depth):
        branches = f"then_branch = t () => (float[2] y{i}) {{ {body} }}, else_branch = e () => (float[2] x) {{}}"
        body = f"y{i + 1} = If(c) <{branches}>"
    return f"{HEADER} g (float[2] x, bool c) => (float[2] y{depth}) {{ {body} }}"


def doubling_functions(depth):
    head = '<domain: "local", opset_import: ["" : 17, "local" : 1]>'
    calls = (f"{head} F{i} (a) => (c) {{ b = local.F{i + 1}(a)  c = local.F{i + 1}(b) }}" for i in range(depth))
    last = f"{head} F{depth} (a) => (c) {{ c = Neg(a) }}"
    return f"{HEADER} g (float[2] x) => (float[2] y) {{ y = local.F0(x) }} {' '.join(calls)} {last}"


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (nested_ifs(70), "nested more than 64"),
        (f"{HEADER} g ({'seq(' * 100_000}", "nest more than 256"),
        (doubling_functions(60), "expand to more than"),
        (f"{HEADER} g () => (float[] w) <float[4000000000,4000000000] w = {{1}}> {{}}", "impossible"),
    ],
    ids=["subgraphs", "types", "functions", "sizes"],
)
def test_a_model_past_a_limit_is_refused(source, cause):
    Path("m.onnxtxt").write_text(source)
    assert cause in capped("optimize", "m.onnxtxt", "-o", "out.onnx", status=2).stderr


def test_a_recipe_of_endlessly_nested_tables_is_refused():
    Path("r.toml").write_text("a." * 400_000 + "a = 1")
    assert "too many for a recipe" in run("build", "r.toml", status=2).stderr
    Path("r.toml").write_text("version = 1\ncomponents.c.shapes." + "a." * 4000 + "a = true")
    assert "r.toml" in run("build", "r.toml", status=2).stderr


@pytest.mark.parametrize(
    ("nodes", "left"),
    [
        ("s = Constant<value_ints = [100000, 100000]>()  c = ConstantOfShape(s)", "ConstantOfShape"),
        ("c = Conv(large, small)", "Conv"),
        ("c = MaxPool<kernel_shape = [700, 700]>(large)", "MaxPool"),
        (
            "n = Constant<value_int = 4000000000000000000>()  c = Loop(n, , small)"
            " <body = b (int64 i, bool go, float[] a) => (bool on, float[] z) { on = Identity(go)  z = Neg(a) }>",
            "Loop",
        ),
    ],
    ids=["bytes", "products", "windows", "trips"],
)
def test_costly_constants_are_not_folded(nodes, left):
    model = parse(f"(float[1] x) => (float[] y) {{ {nodes}  y = Add(x, c) }}")
    for name, size in (("large", 1400), ("small", 700)):
        model.graph.initializer.append(onnx.numpy_helper.from_array(np.ones((1, 1, size, size), np.float32), name))
    done = capped("optimize", save(model, "m.onnx"), "-o", "out.onnx", "--no-verify", "--json", status=0)
    assert left in json.loads(done.stdout)["operators_after"]


def test_an_input_too_large_to_make_up_goes_unchecked():
    model = save(parse("(float[100000,100000] x) => (float[100000,100000] y) { y = Neg(x) }"), "m.onnx")
    assert "Not verified" in capped("optimize", model, "-o", "out.onnx", status=0).stdout


def test_variables_cannot_multiply():
    doubling = "".join(f'v{i + 1:02} = "${{v{i:02}}}${{v{i:02}}}"\n' for i in range(60))
    Path("r.toml").write_text(f'version = 1\n[variables]\nv00 = "x"\n{doubling}')
    assert "grows beyond" in capped("build", "r.toml", status=2).stderr


def test_entries_of_an_archive_cannot_share_their_bytes():
    np.savez_compressed("one.npz", x=np.zeros(1 << 22, np.uint8))
    whole = Path("one.npz").read_bytes()
    start, end = whole.index(b"PK\x01\x02"), whole.index(b"PK\x05\x06")
    trailer = struct.pack("<4s4H2IH", b"PK\x05\x06", 0, 0, 9999, 9999, 9999 * (end - start), start, 0)
    Path("many.npz").write_bytes(whole[:start] + whole[start:end] * 9999 + trailer)
    assert "damaged" in capped("optimize", EXAMPLE, "-o", "out.onnx", "--data", "many.npz", status=2).stderr


@pytest.mark.parametrize("fault", ["checksum", "ratio"])
def test_an_entry_of_an_archive_is_whole_and_no_bomb(fault):
    np.save("x.npy", np.zeros(1 << 22, np.uint8))
    with zipfile.ZipFile("in.npz", "w", zipfile.ZIP_BZIP2 if fault == "ratio" else zipfile.ZIP_STORED) as archive:
        archive.write("x.npy")
    if fault == "checksum":
        Path("in.npz").write_bytes(Path("in.npz").read_bytes().replace(bytes(999), b"\1" * 999, 1))
    assert "archive is damaged" in capped("optimize", EXAMPLE, "-o", "out.onnx", "--data", "in.npz", status=2).stderr


@pytest.mark.parametrize("flags", [[], ["--precision", "fp16", "--no-verify"]])
def test_the_json_says_when_memory_was_short(flags):
    graph = """(float[1] x) => (float y) {
        n = Constant<value_ints=[100000000]>() big = Expand(x, n) s = Sin(big) y = ReduceMax<keepdims=0>(s) }"""
    words = ["optimize", "-o", "out.onnx", "--overwrite", "--json", "--memory-limit", "256M", *flags]
    assert json.loads(capped(*words, save(parse(graph), "m.onnx"), status=0).stdout)["short_of_memory"] is True
    assert "short_of_memory" not in json.loads(capped(*words, EXAMPLE, status=0).stdout)


@pytest.mark.parametrize("file", ["../m.onnx", "/dev/zero"])
def test_parts_stay_in_their_folder(file):
    ports = {"inputs": [], "outputs": []}
    wiring = {"format": "onnxsmith-parts", "version": 1, **ports, "parts": [{"file": file, **ports}]}
    Path("parts.json").write_text(json.dumps(wiring))
    assert "outside its folder" in capped("compare", EXAMPLE, "parts.json", status=2).stderr


@pytest.mark.parametrize("flags", [[], ["--json"], ["--target", "rk3588"]])
def test_a_name_cannot_command_the_terminal(flags):
    name = "a\x1b[2J\x9b\u202e\nVerified"
    model = parse("(float[2] x) => (float[2] y) { y = Sin(x) }")
    model.graph.input[0].name = model.graph.node[0].input[0] = model.graph.node[0].name = name
    shown = run("inspect", save(model, "m.onnx"), *flags).stdout
    assert "Verified" in shown
    assert not any(code in shown for code in ("\x1b", "\x9b", "\u202e", "\nVerified"))


@pytest.mark.parametrize("shape", ["1,8", "1x8", "1X8", "[1, 8]", "(1,8)", "1 x 8", "1\u00d78"])
def test_shapes_and_paths_as_people_type_them(shape):
    model = save(onnx.load(EXAMPLE), "мои модели/小 model (1).onnx")
    run("optimize", model, "-o", "結果 1/a b.onnx", "-e", "--shape", f"input_ids={shape}")
    assert [dim.dim_value for dim in onnx.load("結果 1/a b.onnx").graph.input[0].type.tensor_type.shape.dim] == [1, 8]
