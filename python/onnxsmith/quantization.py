"""The functions of `onnxruntime.quantization` with their signatures, so that changing the import is enough.

They optimize the model as well, check the result, and raise InputError for a setting that they cannot honour.
"""

from __future__ import annotations

import abc
import enum
import warnings
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from onnxsmith._data import data_path
from onnxsmith._errors import InputError
from onnxsmith._flags import model_file, passed, scratch_folder
from onnxsmith._types import Model, PathLike

__all__ = [
    "CalibrationDataReader",
    "CalibrationMethod",
    "QuantFormat",
    "QuantType",
    "quant_pre_process",
    "quantize_dynamic",
    "quantize_static",
]


class _Named(enum.Enum):
    def __str__(self) -> str:
        return self.name

    @classmethod
    def from_string(cls, name: str) -> Any:
        if name not in cls.__members__:
            raise ValueError(f"{cls.__name__} has no '{name}'")
        return cls[name]


class QuantType(_Named):
    QInt8 = 0
    QUInt8 = 1
    QFLOAT8E4M3FN = 2
    QInt16 = 3
    QUInt16 = 4
    QInt4 = 5
    QUInt4 = 6


class QuantFormat(_Named):
    QOperator = 0
    QDQ = 1


class CalibrationMethod(_Named):
    MinMax = 0
    Entropy = 1
    Percentile = 2
    Distribution = 3


class CalibrationDataReader(abc.ABC):
    """Gives sets of inputs for `quantize_static`. Any object with `get_next` will do."""

    @classmethod
    def __subclasshook__(cls, other: type) -> Any:
        return (cls is CalibrationDataReader and callable(getattr(other, "get_next", None))) or NotImplemented

    @abc.abstractmethod
    def get_next(self) -> Mapping[str, Any] | None:
        """Arrays by input name, or None after the last set."""

    def __iter__(self) -> Iterator[Mapping[str, Any]]:
        return self

    def __next__(self) -> Mapping[str, Any]:
        if (feeds := self.get_next()) is None:
            raise StopIteration
        return feeds


# These tune the other tool's search for ranges and its smoothing, or ask for what happens here in any case.
_WITHOUT_EFFECT = {
    "CalibMaxIntermediateOutputs",
    "CalibMovingAverage",
    "CalibMovingAverageConstant",
    "CalibPercentile",
    "CalibStridedMinMax",
    "DefaultTensorType",
    "DisableShapeInference",
    "EnableSubgraph",
    "ForceQuantizeNoInputCheck",
    "MatMulConstBOnly",
    "QDQKeepRemovableActivations",
    "SmoothQuant",
    "SmoothQuantAlpha",
    "SmoothQuantFolding",
}
_SWITCHED_OFF = {
    "ActivationRestrictedAsymmetric",
    "AddQDQPairToWeight",
    "DedicatedQDQPair",
    "OpTypesToExcludeOutputQuantization",
    "QDQDisableWeightAdjustForInt32Bias",
    "QDQOpTypePerChannelSupportToAxis",
    "TensorQuantOverrides",
    "UseQDQContribOps",
    "extra.Sigmoid.nnapi",
}


def _name(parameter: str, value: Any, allowed: Sequence[str]) -> str:
    """ONNX Runtime's own enums have the same names."""
    name = str(getattr(value, "name", value))
    if name not in allowed:
        raise InputError(f"{parameter}={name} is not supported; choose from {', '.join(allowed)}")
    return name


def _type_flag(parameter: str, value: Any) -> str:
    return f"--{parameter}={_name(parameter, value, ['QInt8', 'QUInt8']).lower()}"


def _extra_flags(extra_options: Mapping[str, Any] | None, is_static: bool) -> list[str]:
    words = []
    for key, value in (extra_options or {}).items():
        if key in ("ActivationSymmetric", "CalibTensorRangeSymmetric"):
            words += ["--calib_tensor_range_symmetric"] if value and is_static else []
        elif key == "QuantizeBias":
            words += ["--disable_quantize_bias"] if not value and is_static else []
        elif key == "MinimumRealRange":
            words += [] if value is None else [f"--minimum_real_range={value}"]
        elif not (
            key in _WITHOUT_EFFECT or (key == "WeightSymmetric" and value) or (key in _SWITCHED_OFF and not value)
        ):
            raise InputError(f"extra_options['{key}']={value!r} is not supported")
    return list(dict.fromkeys(words))


def _selection(
    kinds: Sequence[str] | None, included: Sequence[str] | None, excluded: Sequence[str] | None
) -> list[str]:
    lists = {"op_types_to_quantize": kinds, "include": included, "exclude": excluded}
    return [f"--{flag}={name}" for flag, names in lists.items() for name in names or []]


def _run(command: str, words: list[str], source: Model, output: PathLike, external: bool, scratch: Path) -> None:
    words = [*words, f"--output={output}", "--overwrite", *(["--use-external-data-format"] if external else [])]
    report = passed(command, words, model_file(source, scratch / "model.onnx"))
    is_checked = report["verified"] or "--no-verify" in words
    unchecked = [] if is_checked else [f"the result is not verified: {report['not_verified_because']}"]
    for warning in report["warnings"] + unchecked:
        warnings.warn(warning, stacklevel=3)


def quantize_dynamic(
    model_input: Model,
    model_output: PathLike,
    op_types_to_quantize: Sequence[str] | None = None,
    per_channel: bool = False,
    reduce_range: bool = False,
    weight_type: QuantType = QuantType.QInt8,
    nodes_to_quantize: Sequence[str] | None = None,
    nodes_to_exclude: Sequence[str] | None = None,
    use_external_data_format: bool = False,
    extra_options: Mapping[str, Any] | None = None,
) -> None:
    """As `onnxsmith optimize --precision int8`.

    Weights always have a scale for each channel and never saturate, whatever `per_channel` and `reduce_range` say.
    """
    words = [
        "--precision=int8",
        "--keep-io-types",
        _type_flag("weight_type", weight_type),
        *_extra_flags(extra_options, False),
    ]
    words += _selection(op_types_to_quantize, nodes_to_quantize, nodes_to_exclude)
    with scratch_folder() as scratch:
        _run("optimize", words, model_input, model_output, use_external_data_format, scratch)


def quantize_static(
    model_input: Model,
    model_output: PathLike,
    calibration_data_reader: CalibrationDataReader | None = None,
    quant_format: QuantFormat = QuantFormat.QDQ,
    op_types_to_quantize: Sequence[str] | None = None,
    per_channel: bool = False,
    reduce_range: bool = False,
    activation_type: QuantType = QuantType.QInt8,
    weight_type: QuantType = QuantType.QInt8,
    nodes_to_quantize: Sequence[str] | None = None,
    nodes_to_exclude: Sequence[str] | None = None,
    use_external_data_format: bool = False,
    calibrate_method: CalibrationMethod = CalibrationMethod.MinMax,
    calibration_providers: Sequence[str] | None = None,
    extra_options: Mapping[str, Any] | None = None,
    calibration_cache_path: PathLike | None = None,
) -> None:
    """As `onnxsmith optimize --precision int8 --activations static`. The QDQ form has standard operators only.

    Ranges are chosen for the least error, on the CPU and without a cache, whatever `calibrate_method`,
    `calibration_providers` and `calibration_cache_path` say; see also `quantize_dynamic`.
    """
    if calibration_data_reader is None:
        raise InputError(
            "calibration_data_reader is needed, even with a cache: the weights are rounded by the data too"
        )
    _name("calibrate_method", calibrate_method, list(CalibrationMethod.__members__))
    if (str(activation_type), str(weight_type)) == ("QInt8", "QUInt8"):
        raise InputError("weight_type=QUInt8 needs activation_type=QUInt8")
    is_qdq = _name("quant_format", quant_format, list(QuantFormat.__members__)) == "QDQ"
    words = ["--precision=int8", "--keep-io-types", "--activations=static", f"--target={'onnx' if is_qdq else 'cpu'}"]
    words += [_type_flag("activation_type", activation_type), _type_flag("weight_type", weight_type)]
    words += _extra_flags(extra_options, True) + _selection(op_types_to_quantize, nodes_to_quantize, nodes_to_exclude)
    with scratch_folder() as scratch:
        data = scratch / "data"
        data_path(_sets_of(calibration_data_reader), data)
        if not any(data.iterdir()):
            raise InputError("calibration_data_reader gave no data")
        _run("optimize", [*words, f"--data={data}"], model_input, model_output, use_external_data_format, scratch)


def _sets_of(reader: CalibrationDataReader) -> Iterator[Mapping[str, Any]]:
    while feeds := reader.get_next():
        yield feeds


def quant_pre_process(
    input_model: Model | None = None,
    output_model_path: PathLike | None = None,
    skip_optimization: bool = False,
    skip_onnx_shape: bool = False,
    skip_symbolic_shape: bool = False,
    auto_merge: bool = False,
    int_max: int = 2**31 - 1,
    guess_output_rank: bool = False,
    verbose: int = 0,
    save_as_external_data: bool = False,
    all_tensors_to_one_file: bool = False,
    external_data_location: str | None = None,
    external_data_size_threshold: int = 1024,
    **deprecated_kwargs: Any,
) -> None:
    """As `onnxsmith optimize --target onnx`, or a copy with `skip_optimization`. The functions above do not need it.

    The options for shape inference have no effect. External data goes into one file, named after the model.
    """
    source = deprecated_kwargs.pop("input_model_path", None) if input_model is None else input_model
    if deprecated_kwargs:
        raise TypeError(f"unexpected keyword argument '{next(iter(deprecated_kwargs))}'")
    if source is None or output_model_path is None:
        raise InputError("input_model and output_model_path are needed")
    own_location = f"{Path(output_model_path).name}.data"
    if save_as_external_data and external_data_location not in (None, own_location):
        raise InputError(f"external_data_location='{external_data_location}' is not supported; it is '{own_location}'")
    command, words = ("edit", ["--no-verify"]) if skip_optimization else ("optimize", ["--target=onnx"])
    with scratch_folder() as scratch:
        _run(command, words, source, output_model_path, save_as_external_data, scratch)
