from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from conftest import EXAMPLE, linear, parse, report, run, save

FEEDS = {"input_ids": np.array([[1, 2, 3]]), "attention_mask": np.array([[1, 1, 0]])}


def test_optimize_prints_a_summary():
    done = run("optimize", EXAMPLE, "-o", "models with spaces/ü.onnx", "--explain")
    assert done.stderr == ""
    for expected in ("before", "SkipLayerNormalization", "fuse-layer-norm", "Verified on 3 input sets"):
        assert expected in done.stdout


def test_the_result_gives_the_same_values_in_python():
    result = report("optimize", EXAMPLE, "--output=out.onnx", "--require_verified")
    assert result["verified"] and result["nodes_after"] < result["nodes_before"] / 2
    before, after = (onnxruntime.InferenceSession(path).run(None, FEEDS)[0] for path in (EXAMPLE, "out.onnx"))
    np.testing.assert_allclose(after, before, atol=1e-5)


def test_an_unverified_result_says_why():
    result = report("optimize", EXAMPLE, "-o", "out.onnx", "--no-verify")
    assert (result["verified"], result["not_verified_because"]) == (False, "--no-verify was given")


def test_optimizing_twice_finds_nothing_more():
    once = report("optimize", EXAMPLE, "-o", "once.onnx")
    assert report("optimize", "once.onnx", "-o", "twice.onnx")["operators_after"] == once["operators_after"]


def test_attention_is_counted_explained_and_can_be_required():
    assert "attention 2/2 fused" in run("optimize", EXAMPLE, "-o", "a.onnx", "--require-fused").stdout
    words = ["optimize", EXAMPLE, "-o", "b.onnx", "--target", "onnx"]
    assert "2 of 2 attention blocks are not fused" in run(*words, "--require-fused", status=3).stderr
    assert not Path("b.onnx").exists()
    assert run(*words, "--explain").stdout.count("pass --opset 23") == 2
    result = report(*words, "--opset", 23, "--overwrite")
    assert result["attention"] == {"blocks": 2, "fused": 2, "not_fused": []}
    onnx.checker.check_model("b.onnx", full_check=True)


def test_the_runtimes_optimizer_command_line_works():
    words = "--model_type bert --num_heads 4 --hidden_size 32 --use_external_data_format".split()  # noqa: SIM905
    done = run("optimize", "--input", EXAMPLE, "--output", "out.onnx", *words)
    assert done.stderr == "note: not needed, so ignored: --model_type, --num_heads, --hidden_size\n"


@pytest.mark.parametrize(
    ("flag", "gone", "present"),
    [
        ("--disable_attention", "com.microsoft::Attention", "Softmax"),
        ("--disable_layer_norm", "com.microsoft::SkipLayerNormalization", "ReduceMean"),
        ("--disable_skip_layer_norm", "com.microsoft::SkipLayerNormalization", "LayerNormalization"),
        ("--disable_embed_layer_norm", "com.microsoft::EmbedLayerNormalization", "LayerNormalization"),
        ("--disable_gelu", "com.microsoft::BiasGelu", "Erf"),
        ("--disable_bias_gelu", "com.microsoft::BiasGelu", "com.microsoft::Gelu"),
        ("--enable_gelu_approximation", "com.microsoft::BiasGelu", "com.microsoft::FastGelu"),
        ("--use_multi_head_attention", "com.microsoft::Attention", "com.microsoft::MultiHeadAttention"),
        ("--no_attention_mask", "com.microsoft::Attention", "com.microsoft::MultiHeadAttention"),
    ],
)
def test_fusion_switches(flag, gone, present):
    result = report("optimize", EXAMPLE, "-o", "out.onnx", flag)
    assert result["verified"] and gone not in result["operators_after"] and present in result["operators_after"]


def write_data_set(folder, named):
    Path(folder).mkdir(parents=True)
    for index, (name, values) in enumerate(FEEDS.items()):
        onnx.save_tensor(onnx.numpy_helper.from_array(values, name if named else ""), f"{folder}/input_{index}.pb")


def test_every_form_of_data():
    write_data_set("sets/test_data_set_0", named=True)
    write_data_set("sets/test_data_set_1", named=False)
    np.savez("plain.npz", **FEEDS)
    np.savez_compressed("packed.npz", **{name: values.astype(np.int32) for name, values in FEEDS.items()})
    for data, count in {"sets": 2, "sets/test_data_set_1": 1, "plain.npz": 1, "packed.npz": 1}.items():
        sets = report("compare", EXAMPLE, EXAMPLE, "--data", data)["input_sets"]
        assert len(sets) == count and "input_ids 1x3" in sets[0]


def test_a_column_major_npy_is_read_in_the_right_order():
    first = save(parse("(float[2,2] x) => (float[2,2] y) { y = Trilu(x) }"), "a.onnx")
    second = save(parse("(float[2,2] x) => (float[2,2] y) { y = Identity(x) }"), "b.onnx")
    np.save("upper.npy", np.asfortranarray([[1.0, 2.0], [0.0, 3.0]]))
    assert report("compare", first, second, "--data", "upper.npy")["same"]


@pytest.mark.parametrize(
    ("feeds", "cause"),
    [
        ({"input_ids": FEEDS["input_ids"]}, "no tensor for the input 'attention_mask'"),
        (FEEDS | {"input_ids": np.ones(3, np.int64)}, "has the shape 3"),
        (FEEDS | {"input_ids": np.ones((1, 3))}, "holds double"),
        (FEEDS | {"input_ids": np.full((1, 3), 10**6)}, "rejects these inputs"),
    ],
)
def test_data_that_does_not_fit(feeds, cause):
    np.savez("data.npz", **feeds)
    message = run("optimize", EXAMPLE, "-o", "out.onnx", "--data", "data.npz", status=2).stderr
    assert "data.npz" in message and cause in message


def test_another_runtime_can_be_chosen():
    result = report("optimize", EXAMPLE, "-o", "out.onnx", "--runtime", Path(onnxruntime.__file__).parent)
    assert result["verification"]["runtime_version"] == onnxruntime.__version__


def test_compare_exits_three_when_models_differ():
    result = report("compare", save(linear(seed=1), "a.onnx"), save(linear(seed=2), "b.onnx"), status=3)
    assert not result["same"] and "output 'y'" in result["different_because"]


def test_compare_follows_sizes_that_one_model_pins():
    run("optimize", EXAMPLE, "-o", "pinned.onnx", "--shape", "input_ids=1,6")
    assert "input_ids 1x6" in report("compare", EXAMPLE, "pinned.onnx")["input_sets"][0]


def test_inspect():
    model = save(linear(), "m.onnx", external=True)
    found = report("inspect", model)
    assert found["inputs"] == [{"name": "x", "type": "float", "shape": ["N", 64]}]
    assert (found["operators"], found["parameters"]) == ({"MatMul": 1, "Transpose": 1}, 4096)
    assert (found["flops"], found["flops_formula"]) == (None, "8192*N")
    assert report("inspect", model, "--dim", "N=3")["flops"] == 3 * 8192
    assert "float[N, 64]" in run("inspect", model).stdout


def test_names_cannot_steer_the_terminal():
    model = linear()
    model.graph.input[0].name = model.graph.node[1].input[0] = "\x1b[2Jx"
    assert "\x1b" not in run("inspect", save(model, "m.onnx")).stdout


@pytest.mark.parametrize("command", [[], ["optimize"], ["inspect"], ["compare"]])
def test_help(command):
    assert "onnxsmith" in run(*command, "--help").stdout


@pytest.mark.parametrize("shape", ["[3,64]", "x:3,64"])
def test_shapes_as_other_tools_write_them(shape):
    save(linear(), "m.onnx")
    assert "float[3, 64]" in run("inspect", "m.onnx", "--shape", shape).stdout


def test_misplaced_paths_are_explained():
    assert "an output goes after -o" in run("optimize", EXAMPLE, "b.onnx", status=2).stderr
    assert "takes a list" in run("optimize", "--force-fp32-ops", "Softmax", EXAMPLE, "-o", "b.onnx", status=2).stderr


def test_every_open_size_is_named_for_an_npu():
    assert "the sizes batch, sequence are dynamic" in run("inspect", EXAMPLE, "--target", "rk3588").stdout


def test_a_variant_that_changes_nothing_is_pointed_out():
    recipe = f'version = 1\noutput = "out"\n[components.m]\nonnx = "{EXAMPLE}"\nprecision = "fp32"\n'
    Path("r.toml").write_text(recipe + '[matrix]\nprecision = ["fp32", "int8"]')
    assert report("build", "r.toml", "--cache", "cache", "--dry-run")["warnings"] == [
        "variant int8: its precision has no effect, since every component sets another"
    ]


@pytest.mark.parametrize(
    "attention",
    [
        'com.microsoft.MultiHeadAttention<num_heads = 2>(x, x, x, "", "", "", past, past)',
        'Attention<q_num_heads = 2, kv_num_heads = 2>(x, x, x, "", past, past)',
    ],
)
def test_a_mask_covers_the_cache_of_fused_attention(attention):
    Path("m.onnxtxt").write_text(f"""<ir_version: 10, opset_import: ["": 23, "com.microsoft": 1]>
        m (float[1,S,8] x, float[1,2,P,4] past, int64[1,T] mask) => (float[1,S,8] y, float[1,2,N,4] k, float[1,T] seen)
        {{ y, k, v = {attention}  seen = Cast<to = 1>(mask) }}""")
    shapes = {each["name"]: each["shape"] for each in report("run", "m.onnxtxt")["runs"][0]["outputs"]}
    assert shapes["seen"][1] == shapes["k"][2]


@pytest.mark.parametrize("cut", ["0, 1", "-1, 9223372036854775807"])
def test_broadcasting_one_position_does_not_shrink_the_synthetic_inputs(cut):
    start, end = cut.split(", ")
    graph = f"""(float[B,S] x) => (float[B,S] y) <int64[1] start = {{{start}}}, int64[1] end = {{{end}}},
        int64[1] axes = {{1}}> {{ one = Slice(x, start, end, axes)  y = Sub(x, one) }}"""
    sets = report("optimize", save(parse(graph), "in.onnx"), "-o", "out.onnx")["verification"]["input_sets"]
    assert not any(each.endswith("x1") for each in sets)
