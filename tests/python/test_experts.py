"""Mixtures of experts, against their definition in NumPy."""

import numpy as np
import onnx
import onnxsmith
import pytest
from conftest import report, run
from test_import import checkpoint, gated, llama_logits, llama_weights, prefill

CHOSEN = 2
IDS = [3, 1, 4, 49, 7]


def mixtral_weights(count):
    random = np.random.default_rng(1)
    shapes = {"gate": (count, 64)} | {f"experts.{i}.w{n}": (64, 64) for i in range(count) for n in (1, 2, 3)}
    return {name: None if ".mlp." in name else each for name, each in llama_weights().items()} | {
        f"model.layers.{layer}.block_sparse_moe.{name}.weight": random.normal(0, 0.1, shape).astype(np.float32)
        for layer in range(2)
        for name, shape in shapes.items()
    }


def mixtral(count):
    settings = {"num_local_experts": count, "num_experts_per_tok": CHOSEN, "rope_theta": 1e4, "rms_norm_eps": 1e-6}
    return checkpoint(mixtral_weights(count), architectures=["MixtralForCausalLM"], intermediate_size=64, **settings)


def mixtral_logits(count, ids):
    weights = {name: each for name, each in mixtral_weights(count).items() if each is not None}

    def mixture(h, layer):
        def matrix(name):
            return weights[f"{layer}.block_sparse_moe.{name}.weight"].T

        shares = np.exp(h @ matrix("gate"))
        shares *= shares >= np.sort(shares)[:, -CHOSEN, None]
        results = [gated(h, *(matrix(f"experts.{i}.w{n}") for n in (1, 3, 2))) for i in range(count)]
        return np.einsum("te,etw->tw", shares / shares.sum(-1, keepdims=True), results)

    return llama_logits(weights, ids, mixture)


@pytest.mark.parametrize("ids", [IDS, IDS[:1]])
def test_logits_follow_the_definition(ids):
    assert onnxsmith.import_checkpoint(mixtral(5), "out", precision="fp32").verified
    np.testing.assert_allclose(prefill("out/model.onnx", ids), mixtral_logits(5, ids), atol=1e-5)


@pytest.mark.parametrize(
    ("count", "flags", "kernel"),
    [
        (17, "", "QMoE"),
        (4, "-e cuda", "QMoE"),
        (4, "-e cuda -p fp16", "MoE"),
        (4, "-e cuda -p bf16", "MoE"),
        (4, "-e webgpu", "QMoE"),
        (16, "", None),
        (17, "-p fp32", None),
        (17, "--runtime-version 1.30", None),
        (17, "--asymmetric", None),
        (17, "--layer-bits *layers.*.experts.3.*=8", None),
        (60, "-e webgpu -p int8", None),
        (4, "-e dml", None),
    ],
)
def test_experts_get_one_kernel_only_where_it_is_right_and_faster(count, flags, kernel):
    done = report("import", "-i", mixtral(count), "-o", "out", *flags.split())
    assert done["verified"]
    nodes = onnx.load("out/model.onnx", load_external_data=False).graph.node
    assert [node.op_type for node in nodes if node.op_type.endswith("MoE")] == ([kernel] * 2 if kernel else [])
    assert ("waits for the CPU" in str(done["warnings"])) == (not kernel and "-e" in flags.split())
    if not kernel:
        assert {node.op_type for node in nodes if "router" in node.name} <= {"MatMul", "Gemm"}


def test_packed_experts_compute_what_they_do_apart():
    folder = mixtral(17)
    for name, flags in (("packed", []), ("apart", ["--runtime-version", "1.30"])):
        report("import", "-i", folder, "-o", name, "--no-verify", *flags)
    assert "QMoE" in str(report("inspect", "packed/model.onnx"))
    run("compare", "apart/model.onnx", "packed/model.onnx")  # exits 3 if they differ
