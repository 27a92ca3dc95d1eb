from pathlib import Path

import numpy as np
import onnx
import onnxsmith
import pytest
from conftest import EXAMPLE, ZOO, execute, parse, report, run, save, stored_tensors, with_functions


def assert_passes(path):
    """As a user would run a case: in plain ONNX Runtime."""
    model = onnx.load(path)
    onnx.checker.check_model(model, full_check=True)
    assert len(model.graph.node) == 1
    assert not model.graph.initializer
    data = Path(path).parent / "test_data_set_0"
    got = execute(path, **stored_tensors(data, "input", model.graph.input))
    wanted = stored_tensors(data, "output", model.graph.output)
    assert list(wanted) == list(got)
    for name, tensor in wanted.items():
        np.testing.assert_allclose(got[name], tensor, rtol=1e-4, atol=1e-5)


@pytest.mark.skipif(not ZOO.exists(), reason="needs the shared corpora")
@pytest.mark.parametrize(
    ("case", "flag"), [("sd_unet-hf4.43-functions17-eager", "--function"), ("sd_unet-hf4.57-dynamo18-sdpa", "--module")]
)
def test_a_unet_has_four_geglus(case, flag):
    done = report("make-tests", "--model_path", ZOO / case / "model.onnx", flag, "GEGLU", "--output-dir", "cases")
    assert [each["path"] for each in done["models"]] == [f"cases/GEGLU_{i}/GEGLU_{i}.onnx" for i in range(4)]
    assert done["inputs"] == "real"
    for each in done["models"]:
        assert_passes(each["path"])


def test_nested_calls_get_their_attributes_and_real_values():
    done = onnxsmith.make_tests(with_functions(), "cases", function="Sca", data={"x": np.float32([[1, -2]])})
    assert len(done.files) == 4
    for path, alpha in zip(done.files, [0.5, 0.5, 0.25, 0.25], strict=True):
        assert_passes(path)
        model = onnx.load(path)
        assert model.graph.node[0].attribute[0].f == alpha
        assert [function.name for function in model.functions] == ["Scale"]
    first = stored_tensors(done.files[0].parent / "test_data_set_0", "output", onnx.load(done.files[0]).graph.output)
    assert next(iter(first.values())).tolist() == [[2, -3]]


def test_a_caller_brings_the_functions_that_it_needs():
    done = onnxsmith.make_tests(with_functions(), "cases", function="Twice", max_outputs=1, name="unit")
    assert done.files == [Path("cases/unit_0/unit_0.onnx")]
    assert len(onnx.load(done.files[0]).functions) == 2
    assert_passes(done.files[0])


def labelled(graph, modules):
    model = parse(graph)
    for node, module in zip(model.graph.node, modules, strict=True):
        if module:
            node.metadata_props.add(key="pkg.torch.onnx.name_scopes", value=str(["", module, "op"]))
            node.metadata_props.add(
                key="pkg.torch.onnx.class_hierarchy", value=str(["a.Net", f"a.{module}", "aten.op"])
            )
    return model


def test_unlabelled_nodes_belong_by_connectivity_and_shared_modules_count_per_call():
    graph = """(float[N,4] x) => (float[N,2] y) { t = Abs(x)  a, b = Split<axis = 1>(t)  g = Mul(a, b)
        between = Exp(g)  again = Sin(between)  y = Neg(again) }"""
    done = onnxsmith.make_tests(labelled(graph, ["Gate", None, "Gate", "Other", "Gate", None]), "cases", module="Gate")
    bodies = [[node.op_type for node in onnx.load(path).functions[0].node] for path in done.files]
    assert bodies == [["Abs", "Split", "Mul"], ["Sin"]]


def test_a_gap_in_the_labels_is_no_second_call_but_twins_are():
    graph = "(float[N] x) => (float[N] y, float[N] cache) { a = Abs(x)  cache = Exp(a)  y = Sin(cache) }"
    assert len(onnxsmith.make_tests(labelled(graph, ["Gate", None, "Gate"]), "gap", module="Gate").files) == 1
    graph = "(float[N] x, float[N] z) => (float[N] y) { a = Abs(x)  b = Abs(z)  y = Add(a, b) }"
    assert len(onnxsmith.make_tests(labelled(graph, ["Gate", "Gate", "Other"]), "twins", module="Gate").files) == 2


def test_scopes_come_from_node_names_and_other_cases_stay():
    for scope in ("intermediate", "layer.*"):
        done = onnxsmith.make_tests(EXAMPLE, "cases", scope=scope, require_verified=True)
        assert len(done.files) == 2
        for path in done.files:
            assert_passes(path)
    assert len(list(Path("cases").iterdir())) == 4
    assert "already exists" in run("make-tests", EXAMPLE, "--scope", "intermediate", "-o", "cases", status=2).stderr


def test_a_word_that_matches_nothing_gets_advice():
    save(with_functions(), "m.onnx")
    assert "did you mean 'Twice'" in run("make-tests", "m.onnx", "--function", "twice", "-o", "c", status=2).stderr
    assert "try --module or --scope" in run("make-tests", EXAMPLE, "--function", "A", "-o", "c", status=2).stderr
    assert "only the dynamo exporter" in run("make-tests", EXAMPLE, "--module", "A", "-o", "c", status=2).stderr
