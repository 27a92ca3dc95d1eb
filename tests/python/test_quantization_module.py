import inspect
from pathlib import Path

import numpy as np
import onnx
import onnxsmith
import pytest
from conftest import EXAMPLE, report, run, save
from int8_support import error, kinds, kinds_when_loaded, stored
from onnxruntime import quantization as theirs
from onnxsmith import quantization as ours
from test_int8_convolutions import PICTURE, PICTURES, residual_network


class Reader(ours.CalibrationDataReader):
    def __init__(self, sets=PICTURES):
        self.sets = iter(sets)

    def get_next(self):
        return next(self.sets, None)


@pytest.mark.parametrize("name", ["quantize_dynamic", "quantize_static", "quant_pre_process"])
def test_the_signatures_are_onnx_runtimes(name):
    def described(module):
        every = inspect.signature(getattr(module, name)).parameters.values()
        return [
            (each.name, getattr(each.default, "name", each.default)) for each in every if each.kind != each.VAR_KEYWORD
        ]

    wanted = described(theirs)
    assert [name for name, _ in described(ours)][: len(wanted)] == [name for name, _ in wanted]
    assert all(each in described(ours) for each in wanted if each[1] is not inspect.Parameter.empty)


@pytest.mark.parametrize("name", ["QuantType", "QuantFormat", "CalibrationMethod"])
def test_the_enums_are_onnx_runtimes(name):
    assert [(each.name, each.value) for each in getattr(ours, name)] == [
        (each.name, each.value) for each in getattr(theirs, name)
    ]


@pytest.mark.parametrize(
    ("weight_type", "dtype"), [(ours.QuantType.QInt8, np.int8), (theirs.QuantType.QUInt8, np.uint8)]
)
def test_dynamic(weight_type, dtype):
    ours.quant_pre_process(EXAMPLE, "out.onnx", skip_symbolic_shape=True)
    ours.quantize_dynamic("out.onnx", "out.onnx", ["MatMul"], weight_type=weight_type)
    result = onnx.load("out.onnx")
    assert kinds(result)["MatMulIntegerToFloat"] == sum(each.ndim == 2 for each in stored(result, dtype)) == 12
    assert onnxsmith.compare(EXAMPLE, result).same


@pytest.mark.parametrize("activation_type", [ours.QuantType.QInt8, ours.QuantType.QUInt8])
@pytest.mark.parametrize("quant_format", list(ours.QuantFormat))
def test_static(quant_format, activation_type):
    model = residual_network()
    ours.quantize_static(model, "out.onnx", Reader(), quant_format, activation_type=activation_type)
    result = onnx.load("out.onnx")
    assert ("QLinearConv" in kinds(result)) == (quant_format == ours.QuantFormat.QOperator)
    assert bool(stored(result, np.uint8)) == (activation_type == ours.QuantType.QUInt8)
    assert error(model, result, x=PICTURE) < 0.04


def test_only_the_listed_operators_are_quantized():
    ours.quantize_static(
        residual_network(), "out.onnx", Reader(), ours.QuantFormat.QOperator, ["Conv"], nodes_to_exclude=["last"]
    )
    after = kinds(onnx.load("out.onnx"))
    assert (after["QLinearConv"], after["Conv"], after["Add"]) == (2, 1, 1)


def test_a_convolutional_model_is_warned_of_and_a_copy_is_a_copy():
    with pytest.warns(UserWarning, match="convolutions stay in float"):
        ours.quantize_dynamic(residual_network(), "out.onnx")
    ours.quant_pre_process(EXAMPLE, "copy.onnx", skip_optimization=True)
    assert kinds(onnx.load("copy.onnx")) == kinds(onnx.load(EXAMPLE))


@pytest.mark.parametrize(
    ("options", "name"),
    [
        ({"activation_type": ours.QuantType.QUInt16}, "activation_type=QUInt16"),
        ({"weight_type": ours.QuantType.QInt4}, "weight_type=QInt4"),
        ({"extra_options": {"WeightSymmetric": False}}, "WeightSymmetric"),
        ({"extra_options": {"TensorQuantOverrides": {"a": [{}]}}}, "TensorQuantOverrides"),
        ({"extra_options": {"Misspelled": False}}, "Misspelled"),
        ({"calibration_data_reader": Reader([])}, "gave no data"),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name(options, name):
    with pytest.raises(onnxsmith.InputError, match=name):
        ours.quantize_static(residual_network(), "out.onnx", **{"calibration_data_reader": Reader(), **options})
    assert not Path("out.onnx").exists()


def test_the_static_runners_command_line_works():
    save(residual_network(), "model/in.onnx")
    for i, each in enumerate(PICTURES):
        Path(f"model/test_data_set_{i}").mkdir()
        onnx.save_tensor(onnx.numpy_helper.from_array(each["x"]), f"model/test_data_set_{i}/input_0.pb")
    words = ["quantize", "--input_model_path=model/in.onnx", "--output_quantized_model_path", "out.onnx", "--overwrite"]
    assert report(*words)["quantization"]["forms"] == {"static": 3}
    assert kinds(onnx.load("out.onnx"))["Conv"] == kinds_when_loaded(onnx.load("out.onnx"))["QLinearConv"] == 3
    run(
        *words, "--quant_format=qoperator", "--per_channel", "--calibration_method=entropy", "--nodes_to_quantize=inner"
    )
    assert kinds(onnx.load("out.onnx"))["QLinearConv"] == 1
    for flags in ["--activation_type qint16", "--dedicated_qdq_pair", "--op_per_channel_axis Conv 1"]:
        assert f"{flags} is not supported" in run(*words, *flags.split(), status=2).stderr
