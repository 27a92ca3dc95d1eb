"""Flags that only tune the method of one of ONNX Runtime's tools."""

from pathlib import Path

import onnxsmith
from conftest import EXAMPLE, report, run


def test_the_two_commands_of_phi_vision_builder():
    words = "--model_type clip --num_heads 16 --hidden_size 1024 --use_external_data_format --opt_level 0"
    done = run("optimize", "--input", EXAMPLE, "--output", "opt/m.onnx", *words.split(), "--disable_shape_inference")
    assert "--disable_shape_inference" in done.stderr
    words = "--input_model opt/m.onnx --output_model m.onnx --block_size 32 --accuracy_level 4"
    assert report("quantize", *words.split())["verified"]


def test_they_leave_the_result_as_it_is():
    flags = "--disable_symbolic_shape_infer --only_onnxruntime --enable_gemm_fast_gelu --bfloat16"
    run("optimize", EXAMPLE, "-o", "a.onnx")
    run("optimize", EXAMPLE, "-o", "b.onnx", *flags.split())
    assert Path("a.onnx").read_bytes() == Path("b.onnx").read_bytes()


def test_packing_drops_the_padding():
    packed = report("optimize", EXAMPLE, "-o", "a.onnx", "--convert_to_packing_mode")
    assert (
        packed["assumptions"] == report("optimize", EXAMPLE, "-o", "b.onnx", "--assume=padding-unread")["assumptions"]
    )
    assert packed["verified"] and Path("a.onnx").read_bytes() == Path("b.onnx").read_bytes()


def test_awq_is_calibrated_qdq():
    run("run", EXAMPLE, "-o", "data")
    words = "--quant_method nvidia_awq --calibration_method awq_clip --calib_dataset_name cnn --cache_dir c --data data"
    done = report("quantize", "--input_model", EXAMPLE, "--output_model", "m.onnx", *words.split())
    assert done["quantization"]["method"] == "calibrated"
    assert "DequantizeLinear" in onnxsmith.inspect("m.onnx").operators
