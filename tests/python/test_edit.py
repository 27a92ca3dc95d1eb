import numpy as np
import onnx
import onnxsmith
import pytest
from conftest import EXAMPLE, execute, parse, report, run, save, with_functions
from encoders import encoder

BRANCHES = """(float[N] x, bool c) => (float[N] y) { y = If(c) <
    then_branch = a () => (float[N] r) { inner = Exp(x)  r = Neg(inner) },
    else_branch = b () => (float[N] r) { other = Abs(x)  r = Sqrt(other) }> }"""
LOOP = """(float[2] x) => (float[2] y) <int64 n = {3}> { y = Loop(n, , x) <
    body = b (int64 i, bool go, float[2] v) => (bool on, float[2] w) {
    on = Identity(go)  d = Add(v, v)  w = Neg(d) }> }"""


def clip_like(layers=12):
    outputs = ", ".join(f'float[B,S,4] "hidden_states.{i}"' for i in range(layers + 1))
    steps = " ".join(f'"hidden_states.{i + 1}" = Sin("hidden_states.{i}")' for i in range(layers))
    model = parse(f"""(int64[B,S] input_ids) => (float[B,S,4] last_hidden_state, float[B,4] pooler_output, {outputs}) {{
        "hidden_states.0" = Gather(table, input_ids)  {steps}
        last_hidden_state = Softmax("hidden_states.{layers}")
        end = ArgMax<axis = 1>(input_ids)  rows = GatherND<batch_dims = 1>(last_hidden_state, end)
        pooler_output = MatMul(rows, projection) }}""")
    random = np.random.default_rng(0)
    for name, shape in (("table", (50, 4)), ("projection", (4, 4))):
        model.graph.initializer.append(onnx.numpy_helper.from_array(random.standard_normal(shape, np.float32), name))
    return model


@pytest.mark.parametrize("penultimate", ["hidden_states.11", "hidden_states.-2"])
def test_the_clip_case_takes_one_command(penultimate):
    save(clip_like(), "clip.onnx")
    done = report(
        *f"edit clip.onnx -o text.onnx --keep-outputs text_embeddings,hidden_states --input-type input_ids=int32 "
        f"--rename {penultimate}=hidden_states --rename last_hidden_state=text_embeddings".split()
    )
    assert done["verified"]
    edited = onnx.load("text.onnx")
    onnx.checker.check_model(edited, full_check=True)
    assert [tensor.name for tensor in edited.graph.initializer] == ["table"]
    ids = np.array([[3, 49, 0]])
    wanted = execute("clip.onnx", input_ids=ids)
    got = execute("text.onnx", input_ids=ids.astype(np.int32))
    assert list(got) == ["text_embeddings", "hidden_states"]
    np.testing.assert_array_equal(got["text_embeddings"], wanted["last_hidden_state"])
    np.testing.assert_array_equal(got["hidden_states"], wanted["hidden_states.11"])


def test_names_can_be_swapped_and_sizes_renamed():
    model = parse("(float[N] a, float[N] b) => (float[N] y) { y = Sub(a, b) }")
    edited = onnxsmith.edit(
        model, rename={"a": "b", "b": "a"}, rename_dims={"N": "length"}, require_verified=True
    ).model
    assert execute(edited, a=np.float32([1]), b=np.float32([5]))["y"] == 4
    assert onnxsmith.inspect(edited).outputs[0].shape == ["length"]


@pytest.mark.parametrize("value", ["1,2,3", "[1, 2, 3]", [1, 2, 3], np.array([1.0, 2, 3])])
def test_a_frozen_input_pins_the_sizes_that_it_shares(value):
    model = parse("(float[N] a, float[N] b) => (float[N] y) { y = Sub(a, b) }")
    edited = onnxsmith.edit(model, freeze={"b": value}, require_verified=True).model
    assert [(each.name, each.shape) for each in onnxsmith.inspect(edited).inputs] == [("a", [3])]
    assert execute(edited, a=np.zeros(3, np.float32))["y"].tolist() == [-1, -2, -3]


def test_outputs_come_out_of_branches_loops_and_functions():
    x = np.float32([1, 2])
    branches = onnxsmith.edit(parse(BRANCHES), add_outputs="inner", require_verified=True).model
    np.testing.assert_allclose(execute(branches, x=x, c=np.array(True))["inner"], np.exp(x), rtol=1e-6)
    assert execute(branches, x=x, c=np.array(False))["inner"].size == 0
    loop = onnxsmith.edit(parse(LOOP), add_outputs="d", require_verified=True).model
    assert execute(loop, x=x)["d"].tolist() == [[2, 4], [-4, -8], [8, 16]]
    nested = onnxsmith.edit(with_functions(), add_outputs="first/once/scaled", require_verified=True).model
    assert execute(nested, x=np.float32([[1, 2]]))["first/once/scaled"].tolist() == [[2, 6]]


def test_functions_stay_unless_an_edit_reaches_into_them():
    assert len(onnxsmith.edit(with_functions(), rename={"y": "z"}, require_verified=True).model.functions) == 2


def test_metadata_is_set_replaced_and_removed():
    model = onnxsmith.edit(EXAMPLE, metadata={"a": "1", "b": "x=y, z"}).model
    model = onnxsmith.edit(model, metadata={"a": None, "b": "p=q, r"}).model
    assert onnxsmith.inspect(model).report["metadata"] == {"b": "p=q, r"}
    assert len(model.metadata_props) == 1


def test_the_optimizers_input_int32_flag_works():
    assert report("optimize", EXAMPLE, "-o", "out.onnx", "--input_int32")["verified"]
    assert {each.type for each in onnxsmith.inspect("out.onnx").inputs} == {"int32"}


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--keep-outputs last_hiden_state", "did you mean 'last_hidden_state'"),
        ("--add-output Softmax_output_0", "could mean 2 tensors"),
        ("--add-output /bert/embeddings/Add", "is a node, not a tensor"),
        ("--rename input_ids=attention_mask", "would be named 'attention_mask'"),
        ("--rename input_ids", "write it like OLD=NEW"),
        ("--input-type input_ids=int33", "did you mean 'int32'"),
        ("--freeze attention_mask=1", "pin its sizes"),
        ("--freeze attention_mask=0.5 --shape attention_mask=1x2", "0.5 is none"),
        ("--rename-dim bach=b", "did you mean 'batch'"),
    ],
)
def test_mistakes_are_named(flags, message, tmp_path):
    assert message in run("edit", EXAMPLE, "-o", "out.onnx", *flags.split(), status=2).stderr
    assert not list(tmp_path.iterdir())


def test_axes_that_share_a_name_do_not_fail_an_edit():
    """The runtime gives both sums one buffer, and so rejects the original too where the two sizes differ."""
    assert onnxsmith.edit(encoder("y = Identity(h)", weights=64), rename={"y": "z"}).verified
