"""What a request is resolved to, and where its inputs come from."""

from pathlib import Path

import numpy as np
import pytest
from conftest import EXAMPLE, report, run, save, with_weights


def plan_of(*words, command="optimize"):
    return report(command, EXAMPLE, "-o", "a.onnx", "--explain", "--overwrite", *words)["plan"]


@pytest.mark.parametrize(
    ("words", "precision"),
    [
        ("optimize", ("as the input", "float", "float")),
        ("optimize --precision fp16", ("fp16", "float", "float")),
        ("optimize --precision int4", ("fp32", "int4", "int8")),
        ("optimize --precision int4 --accuracy-level 1", ("fp32", "int4", "float")),
        ("optimize --precision int8 --target cuda", ("fp16", "int8", "float")),
        ("optimize --precision int8 --target onnx", ("as the input", "int8", "float")),
        ("optimize --precision int8 --float16", ("fp16", "int8", "int8")),
        ("quantize", ("as the input", "int4", "float")),
        ("quantize --bits 8", ("as the input", "int8", "float")),
    ],
)
def test_what_precision_means(words, precision):
    command, *flags = words.split()
    plan = plan_of(*flags, command=command)
    assert (plan["compute"], plan["weights"], plan["activations"]) == precision


def test_the_plan_holds_only_the_passes_that_are_called_for():
    plain = plan_of()["passes"]
    assert plain == [
        "simplify",
        "choose-inputs",
        "expand",
        "fuse",
        "prune",
        "lower",
        "guard",
        "declare",
        "count-attention",
        "record-assumptions",
    ]
    both = plan_of("--target", "cuda", "--precision", "int4")["passes"]
    assert both.index("lower") < both.index("measure-ranges") < both.index("convert-to-fp16") < both.index("quantize")
    assert not {"simplify", "fuse", "lower"} & set(plan_of(command="quantize")["passes"])


def test_explain_prints_the_plan_first():
    shown = run("optimize", EXAMPLE, "-o", "a.onnx", "--target", "cuda", "--precision", "fp16", "--explain").stdout
    plan = shown.split("\n\n")[1].splitlines()
    assert plan[0] == "Plan" and plan[1].split() == ["target", "cuda"] and "synthetic inputs" in plan[3]
    assert [line.split()[1] for line in plan[4:]] == plan_of("--target", "cuda", "--precision", "fp16")["passes"]
    assert "Plan" not in run("optimize", EXAMPLE, "-o", "b.onnx").stdout


COMMANDS = [
    "optimize m.onnx -o a.onnx",
    "compare m.onnx m.onnx",
    "edit m.onnx -o a.onnx --rename y=z",
    "extract m.onnx -o a.onnx --outputs h",
    "split m.onnx -o parts --at h",
]


def input_sets_of(words):
    result = report(*words.split())
    return result.get("verification", result)["input_sets"]


@pytest.fixture
def with_samples():
    save(with_weights("(float[N,4] x) => (float[N,4] y) { h = MatMul(x, w)  y = Tanh(h) }", w=np.eye(4)), "m.onnx")
    Path("m.samples").mkdir()
    np.savez("m.samples/0.npz", x=np.ones((37, 4), np.float32))


@pytest.mark.usefixtures("with_samples")
@pytest.mark.parametrize("words", COMMANDS)
def test_every_command_runs_on_the_samples_beside_a_model(words):
    sample, *synthetic = input_sets_of(words)
    assert "37x4" in sample
    assert bool(synthetic) != words.startswith("optimize")


@pytest.mark.usefixtures("with_samples")
@pytest.mark.parametrize("words", COMMANDS)
def test_data_comes_before_samples(words):
    np.savez("mine.npz", x=np.ones((11, 4), np.float32))
    (only,) = input_sets_of(f"{words} --data mine.npz")
    assert "11x4" in only or "mine.npz" in only


@pytest.mark.usefixtures("with_samples")
def test_samples_that_do_not_fit_are_pointed_out():
    np.savez("m.samples/0.npz", x=np.ones((3, 5), np.float32))
    result = report("edit", "m.onnx", "-o", "a.onnx", "--rename", "y=z")
    assert result["verified"] and result["inputs"] != "real"
    assert "samples do not fit" in result["warnings"][0] and "3x5" in result["warnings"][0]


@pytest.mark.usefixtures("with_samples")
def test_samples_do_not_hide_a_difference_that_other_inputs_show():
    save(with_weights("(float[N,4] x) => (float[N,4] y) { h = Abs(x)  y = Tanh(h) }"), "positive.onnx")
    assert not report("compare", "m.onnx", "positive.onnx", "--layers", status=3)["same"]


@pytest.mark.usefixtures("with_samples")
@pytest.mark.parametrize("words", COMMANDS[1:])
def test_samples_that_cannot_be_read_stop_no_edit(words):
    Path("m.samples/0.npz").write_text("notes")
    assert "0.npz" in report(*words.split())["warnings"][0]
