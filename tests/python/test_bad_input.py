from pathlib import Path

import onnx
import pytest
from conftest import EXAMPLE, linear, parse, report, run, save


def refusal(*words):
    message = run(*words, status=2).stderr
    assert not Path("out.onnx").exists()
    return message


def refusal_of(path):
    message = refusal("optimize", path, "-o", "out.onnx")
    assert str(path) in message
    return message


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        (b"", "empty"),
        (EXAMPLE.read_bytes()[:5000], "truncated"),
        (b"hello, world\n" * 9, "not an ONNX model"),
        (b"PK\x03\x04" + bytes(99), "zip archive"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n", "Git LFS pointer"),
        (b"<ir_version: 8> g (float[2] x => ", "line: 1"),
        (parse("(float[2] x) => (float[2] b) { a = Add(x, b)  b = Neg(a) }").SerializeToString(), "cycle"),
        (
            parse("(float[2] x) => (float[2] y) { y = Neg(ghost) }").SerializeToString(),
            "'ghost', which nothing defines",
        ),
        (parse("(float[2] x) => (float[2] y) { y = Neg(x)  y = Abs(x) }").SerializeToString(), "defined twice"),
        (parse("(float[2] x) => (float[2] y) { y = Add(x) }").SerializeToString(), "needs at least 2"),
        (parse("(float[2] x) => (float[2] y) { y = Cast(x) }").SerializeToString(), "lacks its attribute 'to'"),
        (parse("() => (float[3] w) <float[3] w = {1,2}> {}").SerializeToString(), "call for 12 bytes, but it holds 8"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_named_with_its_cause(contents, cause):
    Path("bad.onnx").write_bytes(contents)
    assert cause in refusal_of("bad.onnx")


def test_a_missing_file_and_a_folder():
    assert "No such file" in refusal_of("absent.onnx")
    Path("folder").mkdir()
    assert "is a folder" in refusal_of("folder")


def test_a_function_that_calls_itself():
    Path("m.onnxtxt").write_text("""<ir_version: 8, opset_import: ["" : 17, "local" : 1]>
        g (float[2] x) => (float[2] y) { y = local.F(x) }
        <domain: "local", opset_import: ["local" : 1]> F (i) => (o) { o = local.F(i) }""")
    assert "calls itself" in refusal_of("m.onnxtxt")


def test_short_or_missing_external_data():
    model = save(linear(), "m.onnx", external=True)
    Path("m.onnx.data").write_bytes(b"1234")
    assert "'m.onnx.data' is too short" in refusal_of(model)
    Path("m.onnx.data").unlink()
    assert "'m.onnx.data' is missing" in refusal_of(model)


@pytest.mark.parametrize("location", ["../secret", "{cwd}/secret", "link", "inner/../../secret"])
def test_external_data_outside_the_folder(location):
    path = save(linear(), "models/m.onnx", external=True)
    Path("models/m.onnx.data").rename("secret")
    Path("models/link").symlink_to("../secret")
    model = onnx.load(path, load_external_data=False)
    model.graph.initializer[0].external_data[0].value = location.format(cwd=Path.cwd())
    path.write_bytes(model.SerializeToString())
    assert "outside the model's folder" in refusal_of(path)


def test_the_hugging_face_cache_layout_works():
    snapshot = save(linear(), "snapshots/main/onnx/m.onnx", external=True).parent
    Path("blobs").mkdir()
    for number, file in enumerate(list(snapshot.iterdir())):
        file.rename(f"blobs/{number}")
        file.symlink_to(f"../../../blobs/{number}")
    assert report("optimize", snapshot / "m.onnx", "-o", "out.onnx")["verified"]
    assert report("compare", snapshot / "m.onnx", "out.onnx")["same"]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--target gpu", "did you mean 'cpu'"),
        ("--no-verfy", "did you mean '--no-verify'"),
        ("--disable fold-constant", "did you mean 'fold-constants'"),
        ("--dim bacth=1", "did you mean 'batch'"),
        ("--dim batch", "like batch=1"),
        ("--shape input_id=1x8", "did you mean 'input_ids'"),
        ("--shape input_ids=1x8x3", "has 2 axes"),
        ("--shape input_ids=1xeight", "is not a size"),
        ("--shape input_ids=1x8 --dim batch=2", "pinned to both"),
        ("--dim sequence=9999", "cannot run with the pinned sizes"),
        ("--opset 99", "choose from 7"),
        ("--opset 20 --runtime-version 1.14", "up to 18"),
        ("--runtime-version new", "such as 1.17"),
        ("--runtime /dev/null", "not a regular file"),
        ("--data absent.npz", "absent.npz"),
        ("--assume right-paded", "did you mean 'right-padded'"),
        ("--provider rocm", "--provider cannot be 'rocm'"),
        ("--threads 0", "choose from 1"),
    ],
)
def test_a_bad_flag_is_explained(flags, cause):
    assert cause in refusal("optimize", EXAMPLE, "-o", "out.onnx", *flags.split())


def test_errors_are_json_when_asked_for():
    assert "absent.onnx" in report("inspect", "absent.onnx", status=2)["error"]
