from pathlib import Path

import numpy as np
import onnx
import pytest
from conftest import EXAMPLE, linear, parse, report, run, save
from onnx import TensorProto, helper, numpy_helper

TYPES = [kind for kind in TensorProto.DataType.values() if kind not in (TensorProto.UNDEFINED, TensorProto.STRING)]


def rewritten(model, *flags):
    run("optimize", save(model, "in.onnx"), "-o", "out.onnx", "--target", "onnx", "--no-verify", "--overwrite", *flags)
    return onnx.load("out.onnx")


def opaque_model(tensors):
    """An operator from an unknown domain reads the tensors, so that nothing can be folded."""
    node = helper.make_node("Magic", [each.name for each in tensors], ["y"], domain="custom")
    graph = helper.make_graph([node], "g", [], [helper.make_tensor_value_info("y", 1, [1])], tensors)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 25), helper.make_opsetid("custom", 3)])


@pytest.mark.parametrize("flags", [[], ["-e"]])
@pytest.mark.parametrize("raw", [True, False])
@pytest.mark.parametrize("count", [0, 5, 70001])
def test_every_element_type_survives(count, raw, flags):
    tensors = []
    for kind in TYPES:
        values = (np.arange(count) % 2 + (kind == TensorProto.FLOAT8E8M0)).astype(helper.tensor_dtype_to_np_dtype(kind))
        name = f"t{kind}"
        tensors.append(
            numpy_helper.from_array(values, name) if raw else helper.make_tensor(name, kind, [count], values)
        )
    for before, after in zip(tensors, rewritten(opaque_model(tensors), *flags).graph.initializer, strict=True):
        assert (after.name, after.data_type, after.dims) == (before.name, before.data_type, before.dims)
        assert numpy_helper.to_array(after).tobytes() == numpy_helper.to_array(before).tobytes()


def test_everything_else_survives():
    strings = helper.make_tensor("words", TensorProto.STRING, [2], [b"", "naïve".encode()])
    values = numpy_helper.from_array(np.array([1.5, 2], np.float32), "sparse")
    sparse = helper.make_sparse_tensor(values, numpy_helper.from_array(np.array([0, 7])), [3, 3])
    model = opaque_model([strings])
    graph, node = model.graph, model.graph.node[0]
    graph.sparse_initializer.append(sparse)
    graph.input.append(helper.make_tensor_sequence_value_info("list", TensorProto.INT64, ["n", None]))
    graph.input.append(helper.make_tensor_value_info("image", 1, ["N", 3], "doc", ["DATA_BATCH", "DATA_CHANNEL"]))
    graph.value_info.append(helper.make_tensor_value_info("inner", 1, ["M"]))
    body = parse("() => (float[N,3] r) { r = Neg(image) }").graph
    body.node[0].ClearField("domain")  # protobuf tells an empty string from an absent one; ONNX does not
    attributes = {"f": 0.1, "i": -3, "s": b"\xff", "t": values, "g": body, "sp": sparse, "tp": graph.input[0].type}
    attributes |= {f"{name}s": [value, value] for name, value in attributes.items()}
    node.attribute.extend(helper.make_attribute(name, value, "why") for name, value in attributes.items())
    node.input.extend(["", "sparse", "list"])
    node.output.extend(["", "inner"])
    node.name, model.producer_name, model.model_version = "magic", "someone", 7
    for part in (model, graph, node, graph.initializer[0], graph.output[0], graph.value_info[0]):
        part.doc_string = "doc"
        part.metadata_props.add(key="k", value="v")
    graph.quantization_annotation.add(tensor_name="y")
    assert rewritten(model) == model


def test_functions_survive_when_not_inlined():
    model = onnx.parser.parse_model("""<ir_version: 10, opset_import: ["" : 17, "local" : 1]>
        g (float[2] x) => (float[2] y) { y = local.Leak:strong<slope = 0.3>(x) }
        <domain: "local", overload: "strong", opset_import: ["" : 17], doc_string: "doc">
        Leak <slope, spare: int = 2> (i) => (o) { o = LeakyRelu<alpha: float = @slope>(i) }""")
    result = rewritten(model, "--disable", "inline-functions")
    assert onnx.printer.to_text(result) == onnx.printer.to_text(model)


def test_ir_3_initializers_are_constants():
    model = parse("(float[2] x, float[2] w) => (float[2] y) <float[2] w = {4,9}> { r = Sqrt(w)  y = Mul(x, r) }", 8, 3)
    result = report("optimize", save(model, "in.onnx"), "-o", "out.onnx")
    assert (result["operators_after"], result["warnings"], result["verified"]) == ({"Mul": 1}, [], True)
    onnx.checker.check_model("out.onnx", full_check=True)


def test_the_text_form_keeps_every_digit():
    assert report("optimize", EXAMPLE, "-o", "model.onnxtxt", "--target", "onnx")["verified"]
    run("optimize", EXAMPLE, "-o", "model.onnx", "--target", "onnx")
    assert report("compare", "model.onnx", "model.onnxtxt", "--tolerance", "0")["same"]


@pytest.mark.parametrize("flags", [[], ["-e"]])
def test_output_is_identical_for_any_thread_count(flags):
    source = save(linear(2500), "in.onnx", external=True)
    for threads in (1, 2, 7):
        run("optimize", source, "-o", f"{threads}/m.onnx", "--threads", threads, "--no-verify", *flags)
    contents = [{file.name: file.read_bytes() for file in Path(folder).iterdir()} for folder in "127"]
    assert contents[0] == contents[1] == contents[2]
    weights = numpy_helper.to_array(onnx.load("7/m.onnx").graph.initializer[0])
    assert np.array_equal(weights, numpy_helper.to_array(linear(2500).graph.initializer[0]).T)


def test_external_data_is_aligned():
    sizes = {"odd": 1025, "small": 2000, "large": 1 << 20}
    rewritten(opaque_model([numpy_helper.from_array(np.ones(n, np.uint8), name) for name, n in sizes.items()]), "-e")
    tensors = onnx.load("out.onnx", load_external_data=False).graph.initializer
    assert [onnx.external_data_helper.ExternalDataInfo(each).offset for each in tensors] == [0, 1088, 65536]


def test_a_model_over_two_gigabytes_gets_a_data_file_by_itself():
    tensor = TensorProto(
        name="w", data_type=TensorProto.UINT8, dims=[2_100_000_000], data_location=TensorProto.EXTERNAL
    )
    tensor.external_data.add(key="location", value="zeros")
    with Path("zeros").open("wb") as zeros:
        zeros.truncate(tensor.dims[0])
    Path("in.onnx").write_bytes(opaque_model([tensor]).SerializeToString())
    assert report("optimize", "in.onnx", "-o", "out.onnx", "--no-verify")["data_file"] == "out.onnx.data"
    assert Path("out.onnx.data").stat().st_size == tensor.dims[0]
    Path("out.onnx.data").unlink()


@pytest.mark.parametrize(
    ("size", "is_external", "flags", "has_data_file"),
    [
        (5100, True, [], True),
        (5100, True, ["--single-file"], False),
        (5100, True, ["--target", "cuda"], False),
        (5100, False, [], False),
        (500, True, [], False),
    ],
)
def test_a_large_model_keeps_its_data_file_where_that_loads_faster(size, is_external, flags, has_data_file):
    run("optimize", save(linear(size), "in.onnx", external=is_external), "-o", "out.onnx", "--no-verify", *flags)
    assert Path("out.onnx.data").exists() == has_data_file
