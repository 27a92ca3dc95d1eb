import numpy as np
import onnxsmith
import pytest
from conftest import execute, run, save, with_weights
from int8_support import error, forms, int8, kinds, kinds_when_loaded, largest_pair, normal, sets, stored, weights

PICTURES = sets(1, 3, 12, 12)
PICTURE = normal(2, 3, 12, 12)


def between_convolutions(nodes, channels=16, **more):
    """`nodes` make b from a."""
    graph = f"""(float[N,3,H,W] x) => (float[N,8,?,?] y)
        {{ [first] a = Conv<pads=[1,1,1,1]>(x, u, p)  {nodes}  [last] y = Conv(b, v) }}"""
    return with_weights(graph, u=weights(16, 3, 3, 3), p=normal(16, scale=0.3), v=weights(8, channels, 1, 1), **more)


def residual_network():
    nodes = """r = Relu(a)  m = MaxPool<kernel_shape=[2,2], strides=[2,2]>(r)  [inner] c = Conv<pads=[1,1,1,1]>(m, w, q)
        [join] s = Add(c, m)  b = Relu(s)"""
    return between_convolutions(nodes, w=weights(16, 16, 3, 3), q=normal(16, seed=1, scale=0.3))


@pytest.mark.parametrize("options", [{}, {"quant_format": "QDQ"}, {"target": "onnx"}])
def test_integers_go_from_layer_to_layer_in_a_form_that_the_runtime_fuses(options):
    model = residual_network()
    result = int8(model, data=PICTURES, **options)
    wanted = {"QuantizeLinear": 1, "QLinearConv": 3, "MaxPool": 1, "QLinearAdd": 1, "DequantizeLinear": 1}
    assert kinds_when_loaded(result.model) == wanted
    assert ("QLinearConv" in kinds(result.model)) == (not options)
    assert largest_pair(result.model) == 128
    assert error(model, result.model, x=PICTURE) < 0.04


def test_the_symmetric_form_has_signed_levels_without_zero_points_and_float_biases():
    model = residual_network()
    result = int8(model, data=PICTURES, target="onnx", symmetric_activations=True)
    assert not stored(result.model, np.uint8) + stored(result.model, np.int32)
    assert not any(each.any() for each in stored(result.model, np.int8) if each.ndim < 2)
    assert error(model, result.model, x=PICTURE) < 0.06


NUMBERS = {
    "zero": 0.0,
    "three": 3.0,
    "six": 6.0,
    "shift": normal(16, 1, 1),
    "sizes": [0, 0, 1, 2, 0, 0, 2, 1],
    "twice": [1.0, 1, 2, 2],
}


@pytest.mark.parametrize("target", ["cpu", "onnx"])
@pytest.mark.parametrize(
    ("nodes", "channels"),
    [
        ("b = Clip(a, zero, six)", 16),
        ("b = LeakyRelu<alpha=0.1>(a)", 16),
        ("g = Sigmoid(a)  b = Mul(a, g)", 16),
        ("b = HardSwish(a)", 16),
        ("s = Add(a, three)  c = Clip(s, zero, six)  m = Mul(a, c)  b = Div(m, six)", 16),
        ("r = Relu(a)  m = Mul(r, three)  b = Add(m, shift)", 16),
        ("m = GlobalAveragePool(a)  g = HardSigmoid(m)  b = Mul(a, g)", 16),
        ("l, r = Split<axis=1>(a)  s = Add(l, r)  b = Concat<axis=1>(s, a)", 24),
        ("t = Tanh(a)  b = Concat<axis=1>(t, a)", 32),
        ("b = AveragePool<kernel_shape=[3,3], pads=[1,1,1,1]>(a)", 16),
        ('b = Resize(a, "", twice)', 16),
        ('b = Resize<mode="linear">(a, "", twice)', 16),
        ("z = Pad(a, sizes)  b = AveragePool<kernel_shape=[3,3]>(z)", 16),
        ('b = Pad<mode="reflect">(a, sizes)', 16),
        ("b = DepthToSpace<blocksize=2>(a)", 4),
    ],
)
def test_what_lies_between_convolutions_is_right_in_integers(nodes, channels, target):
    model = between_convolutions(nodes, channels, **{name: each for name, each in NUMBERS.items() if name in nodes})
    result = int8(model, data=PICTURES, target=target)
    assert forms(result) == {"static": 2}
    assert error(model, result.model, x=PICTURE) < 0.05
    assert kinds_when_loaded(result.model)["QLinearConv"] == 2
    if target == "cpu":
        assert kinds(result.model)["DequantizeLinear"] == 1 + ("Tanh" in nodes)


def test_a_mask_between_convolutions_stays_in_float():
    mask = np.where(normal(16, 1, 1) > 0, 0, -1e9)
    model = between_convolutions("m = Add(a, mask)  b = Sigmoid(m)", mask=mask)
    assert error(model, int8(model, data=PICTURES, disable="absorb-bias").model, x=PICTURE) < 0.03


@pytest.mark.parametrize("seed", range(16))
def test_convolutions_of_any_geometry(seed):
    random = np.random.default_rng(seed)
    axes, groups = seed % 3 + 1, int(random.choice([1, 1, 2, 6]))
    inputs, outputs = (groups * int(each) for each in random.integers(1, 6, 2))
    kernel, strides, dilations = (random.integers(1, high, axes).tolist() for high in (4, 3, 3))
    padding = (
        'auto_pad="SAME_UPPER"'
        if seed % 5 == 0
        else f"pads={random.integers(0, 2, 2 * axes).tolist()}, dilations={dilations}"
    )
    graph = f"""(float[N,{inputs}{",?" * axes}] x) => (float[N,{outputs}{",?" * axes}] y)
        {{ y = Conv<group={groups}, strides={strides}, {padding}>(x, w, b) }}"""
    model = with_weights(graph, w=np.abs(weights(outputs, inputs // groups, *kernel)), b=normal(outputs))
    data = sets(2, inputs, *[9] * axes)
    result = int8(model, data=data)
    assert kinds(result.model)["QLinearConv"] == 1
    assert largest_pair(result.model) <= 128
    assert error(model, result.model, **data[0]) < 0.03


@pytest.mark.parametrize("seed", range(16))
def test_a_transposed_convolution_becomes_an_integer_one(seed):
    random = np.random.default_rng(seed)
    axes, stride = seed % 2 + 1, int(random.integers(1, 4))
    kernel = random.integers(stride, 2 * stride + 3, axes)
    pads = [int(random.integers(0, (size + 1) // 2)) for size in [*kernel, *kernel]]
    extra = [int(random.integers(0, min(stride - 1, pad) + 1)) for pad in pads[axes:]]
    graph = f"""(float[N,6{",?" * axes}] x) => (float[N,5{",?" * axes}] y)
        {{ y = ConvTranspose<strides={[stride] * axes}, pads={pads}, output_padding={extra}>(x, w, b) }}"""
    model = with_weights(graph, w=weights(6, 5, *kernel), b=normal(5))
    result = int8(model, data=sets(2, 6, *[7] * axes), target=["cpu", "onnx"][seed // 8])
    assert kinds_when_loaded(result.model)["QLinearConv"] == 1
    assert error(model, result.model, x=normal(1, 6, *[4] * axes)) < 0.03


@pytest.mark.parametrize("target", ["cpu", "onnx"])
def test_a_grouped_transposed_convolution_only_gets_smaller(target):
    graph = "(float[N,8,H,W] x) => (float[N,16,?,?] y) { y = ConvTranspose<group=2, strides=[2,2]>(x, w) }"
    model = with_weights(graph, w=weights(8, 8, 2, 2))
    result = int8(model, data=sets(1, 8, 5, 5), target=target)
    assert forms(result) == {"weights_only": 1}
    assert error(model, result.model, x=normal(1, 8, 5, 5)) < 0.01


def test_without_data_it_says_that_convolutions_need_some():
    save(residual_network(), "in.onnx")
    done = run("optimize", "in.onnx", "-o", "out.onnx", "--precision", "int8")
    assert "give some with --data" in done.stderr
    assert "not quantized: the Conv node 'inner' and 2 more" in done.stdout


def test_unlike_channels_are_evened_out_through_a_residual_sum():
    sizes = np.ones(16, np.float32)
    sizes[[2, 9]] = 100
    graph = """(float[N,3,H,W] x) => (float[N,8,H,W] y) { a = Conv<pads=[1,1,1,1]>(x, u)  r = Relu(a)  c = Conv(r, w)
        s = Add(c, r)  y = Conv(s, v) }"""
    out, into = sizes.reshape(-1, 1, 1, 1), sizes.reshape(1, -1, 1, 1)
    model = with_weights(
        graph, u=weights(16, 3, 3, 3) * out, w=weights(16, 16, 1, 1) * out / into, v=weights(8, 16, 1, 1) / into
    )
    result = int8(model, data=PICTURES)
    assert (forms(result), kinds(result.model)["Mul"]) == ({"static": 3}, 0)
    assert error(model, result.model, x=PICTURE) < 0.06


def test_rounding_by_the_data_beats_rounding_to_nearest():
    model = between_convolutions("b = Relu(a)")
    options = {
        "activations": "static",
        "data": [{"x": normal(1, 3, 1, 1, seed=i) + each["x"] / 20} for i, each in enumerate(PICTURES)],
    }
    kernels = []
    for method in ("rtn", "calibrated"):
        result = int8(model, method=method, disable="smooth-channels", **options)
        levels = next(each for each in stored(result.model, np.int8) if each.shape == (16, 3, 3, 3))
        scales = next(each for each in stored(result.model, np.float32) if each.shape == (16,))
        # Smooth pictures meet little but the sum of a filter's taps.
        kernels.append(np.linalg.norm((levels * scales.reshape(-1, 1, 1, 1) - weights(16, 3, 3, 3)).sum((2, 3))))
    assert kernels[1] < 0.6 * kernels[0]


def test_a_dead_filter_keeps_its_bias():
    kernel = weights(8, 3, 3, 3)
    kernel[2], kernel[5] = 0, 1e-12 * kernel[5]
    model = with_weights("(float[N,3,H,W] x) => (float[N,8,?,?] y) { y = Conv(x, w, b) }", w=kernel, b=np.full(8, 2.0))
    assert error(model, int8(model, data=PICTURES).model, x=PICTURE) < 0.02


def test_scores_are_not_rounded_with_the_boxes_or_clipped_to_the_data():
    graph = """(float[N,3,H,W] x) => (float[N,5,H,W] y) { a = Conv<pads=[2,2,2,2]>(x, u)  r = Relu(a)
        boxes = Conv(r, v)  logits = Conv(r, w, low)  scores = Sigmoid(logits)  y = Concat<axis=1>(boxes, scores) }"""
    model = with_weights(
        graph, u=weights(64, 3, 5, 5), v=300 * weights(4, 64, 1, 1), w=weights(1, 64, 1, 1), low=[-2.0]
    )
    wanted, got = (execute(each, x=PICTURE)["y"][:, 4] for each in (model, int8(model, data=PICTURES).model))
    np.testing.assert_allclose(got, wanted, atol=0.02)


@pytest.mark.parametrize("target", ["cpu", "onnx"])
def test_an_excluded_layer_really_runs_in_float(target):
    model = between_convolutions("[inner] c = Conv(a, w)  b = Relu(c)", w=weights(16, 16, 1, 1))
    loaded = kinds_when_loaded(int8(model, data=PICTURES, target=target, exclude="inner").model)
    assert (loaded["QLinearConv"], loaded["Conv"] + loaded["FusedConv"]) == (2, 1)
    result = int8(residual_network(), data=PICTURES, exclude="join")
    assert ("QLinearAdd" not in kinds(result.model), result.warnings) == (True, [])


def test_a_static_result_can_be_made_portable():
    quantized = int8(between_convolutions("g = Sigmoid(a)  s = Mul(a, g)  b = Concat<axis=1>(s, a)", 32), data=PICTURES)
    portable = onnxsmith.optimize(quantized.model, target="onnx", data=PICTURES[:2], require_verified=True)
    assert [each.domain for each in portable.model.opset_import] == [""]


@pytest.mark.parametrize("target", ["cpu", "onnx"])
@pytest.mark.parametrize(
    "pool", ["strides=[2,2], ceil_mode=1, count_include_pad=1", "dilations=[2,2]", "dilations=[1,1]"]
)
def test_a_pool_that_the_integer_kernel_gets_wrong_is_kept_from_it(pool, target):
    model = between_convolutions(f"b = AveragePool<kernel_shape=[3,3], {pool}>(a)")
    model.opset_import[0].version = 19
    result = int8(model, data=PICTURES, target=target)
    assert kinds_when_loaded(result.model)["QLinearAveragePool"] == ("[1,1]" in pool)
    assert error(model, result.model, x=PICTURE) < 0.05


@pytest.mark.parametrize("picture", [PICTURE[:1], np.ones_like(PICTURE[:1])])
def test_dummy_data_is_warned_of(picture):
    assert "distinct sample" in int8(residual_network(), data=[{"x": picture}] * 16).warnings[0]
