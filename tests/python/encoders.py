"""Small transformer encoders in many spellings, and masks of every kind for them."""

import re

import numpy as np
import onnx
from conftest import parse

CONSTANTS = """float zero = {0}, float one = {1}, float scale = {0.3}, float lowest = {-3.4028235e38},
    float minus_inf = {-inf}, float finite = {-10000}, float huge = {1e9}, float slope = {-0.25}, int64 i0 = {0},
    int64 i1 = {1}, int64 i2 = {2}, int64 back = {-1}, int64[1] a0 = {0}, int64[1] a1 = {1}, int64[1] a2 = {2},
    int64[1] am1 = {-1}, int64[2] middle = {1,2}, int64[2] ends = {1,3}, int64[4] heads = {0,0,2,-1},
    int64[3] merge = {0,0,-1}"""
PLACES = """sizes = Shape(mask)  batch = Gather(sizes, i0)  length = Gather(sizes, i1)  keys = Range(i0, length, i1)
    queries = Unsqueeze(keys, a1)  ahead = Sub(keys, queries)  apart = Abs(ahead)  real = Cast<to = 1>(mask)
    row = Unsqueeze(real, middle)  is_key = Cast<to = 9>(row)  column = Unsqueeze(real, a2)"""
# Each makes `bias`.
MASKS = {
    "lowest": "off = Sub(one, row)  bias = Mul(off, lowest)",
    "finite": "off = Sub(one, row)  bias = Mul(off, finite)",
    "infinite": "bias = Where(is_key, zero, minus_inf)",
    "expanded": """square = Shape(ahead)  wide = Expand(row, square)  off = Sub(one, wide)  is_off = Cast<to = 9>(off)
        bias = Where(is_off, lowest, off)""",
    "causal": "past = LessOrEqual(ahead, i0)  seen = And(past, is_key)  bias = Where(seen, zero, lowest)",
    "summed": """past = LessOrEqual(ahead, i0)  b1 = Where(past, zero, lowest)  b2 = Where(is_key, zero, lowest)
        bias = Add(b1, b2)""",
    "window": "near = LessOrEqual(apart, i1)  seen = And(near, is_key)  bias = Where(seen, zero, lowest)",
    "pairs": """own = Unsqueeze(real, ends)  both = Mul(own, row)  seen = Cast<to = 9>(both)
        bias = Where(seen, zero, lowest)""",
    "distance": """far = Cast<to = 1>(apart)  b1 = Mul(far, slope)  b2 = Where(is_key, zero, lowest)
        bias = Add(b1, b2)""",
}
# Each makes `y` from the hidden states `h`.
READERS = {
    "first": "y = Gather<axis = 1>(h, i0)",
    "last": "y = Gather<axis = 1>(h, back)",
    "two": "y = Slice(h, a0, a2, a1)",
    "first and last": "y1 = Gather<axis = 1>(h, i0)  y2 = Gather<axis = 1>(h, back)  y = Add(y1, y2)",
    "mean": """shape = Shape(h)  weights = Expand(column, shape)  kept = Mul(h, weights)
        sum = ReduceSum<keepdims = 0>(kept, a1)  count = ReduceSum<keepdims = 0>(weights, a1)  some = Max(count, one)
        y = Div(sum, some)""",
    "product": "weights = Unsqueeze(real, a1)  y = MatMul(weights, h)",
    "einsum": 'y = Einsum<equation = "bsh, bs -> bh">(h, real)',
    "unit vectors": """size = ReduceL2<axes = [2]>(h)  shape = Shape(h)  each = Expand(size, shape)  unit = Div(h, each)
        y = Mul(unit, column)""",
    "channels first": """t = Transpose<perm = [0,2,1]>(h)  weights = Unsqueeze(real, a1)  kept = Mul(weights, t)
        y = ReduceSum<keepdims = 0>(kept, a2)""",
    "filled maximum": """is_pad = Equal(column, zero)  filled = Where(is_pad, finite, h)
        y = ReduceMax<axes = [1], keepdims = 0>(filled)""",
    "lowered maximum": """pad = Sub(one, column)  penalty = Mul(pad, huge)  lowered = Sub(h, penalty)
        y = ReduceMax<axes = [1], keepdims = 0>(lowered)""",
    "last token": """counts = CumSum(mask, i1)  end = ArgMax<axis = 1>(counts)
        y = GatherND<batch_dims = 1>(h, end)""",
    "flat last token": """counts = CumSum(mask, i1)  end = ArgMax<axis = 1, keepdims = 0>(counts)
        samples = Range(i0, batch, i1)  starts = Mul(samples, length)  at = Add(starts, end)
        flat = Flatten<axis = 2>(h)  y = Gather(flat, at)""",
    "first token": """start = ArgMax<axis = 1>(mask)  at = Unsqueeze(start, a2)  width = Shape<start = 2>(h)
        each = Expand(at, width)  y = GatherElements<axis = 1>(h, each)""",
}
# From `@n` to `@f`, with W features and an inner width of F.
FEED_FORWARDS = {
    "plain": "@u = MatMul(@n, $@w1[W,F])  @b = Add(@u, $@b1[F])  @a = Relu(@b)  @f = MatMul(@a, $@w2[F,W])",
    "gated": """@u = MatMul(@n, $@w1[W,G])  @l, @r = Split<axis = 2>(@u)  @g = Sigmoid(@l)  @a = Mul(@g, @r)
        @f = MatMul(@a, $@w2[F,W])""",
    "flattened": """@shape = Shape(@n)  @flat = Flatten<axis = 2>(@n)  @u = Gemm(@flat, $@w1[W,F], $@b1[F])
        @a = Tanh(@u)  @d = Gemm<transB = 1>(@a, $@w2[W,F])  @f = Reshape(@d, @shape)""",
    "positions first": """@pf = Transpose<perm = [1,0,2]>(@n)  @shape = Shape(@pf)  @flat = Flatten<axis = 2>(@pf)
        @u = Gemm(@flat, $@w1[W,F])  @a = Relu(@u)  @d = Gemm(@a, $@w2[F,W])  @e = Reshape(@d, @shape)
        @f = Transpose<perm = [1,0,2]>(@e)""",
    "one more axis": """@u = MatMul(@n, $@w1[W,F])  @e = Unsqueeze(@u, a1)  @a = ReduceL1<axes = [1], keepdims = 0>(@e)
        @f = MatMul(@a, $@w2[F,W])""",
    "centred": """@u = MatMul(@n, $@w1[W,F])  @mean = ReduceMean<axes = [2]>(@u)  @a = Sub(@u, @mean)
        @d = MatMul(@a, $@w2[F,W])  @l = Slice(@d, a0, a2, a2)  @end = Constant<value_ints = [9999]>()
        @r = Slice(@d, a2, @end, a2)  @f = Concat<axis = 2>(@r, @l)""",
}
ATTENTION = """@q0 = MatMul(@in, $@wq[W,W])  @k0 = MatMul(@in, $@wk[W,W])  @k1 = Add(@k0, $@bk[W])  @k2 = KEYS
    @v0 = MatMul(@in, $@wv[W,W])  @q4 = Reshape(@q0, heads)  @k4 = Reshape(@k2, heads)  @v4 = Reshape(@v0, heads)
    @q = Transpose<perm = [0,2,1,3]>(@q4)  @k = Transpose<perm = [0,2,3,1]>(@k4)  @v = Transpose<perm = [0,2,1,3]>(@v4)
    @raw = MatMul(@q, @k)  @s = Mul(@raw, scale)  @m = Add(@s, bias)  @p = Softmax(@m)  @c = MatMul(@p, @v)
    @t = Transpose<perm = [0,2,1,3]>(@c)  @j = Reshape(@t, merge)  @o = MatMul(@j, $@wo[W,W])"""


def encoder(
    reader=READERS["first"],
    mask=MASKS["lowest"],
    feed_forward=FEED_FORWARDS["plain"],
    *,
    outputs="float[] y",
    sizes="B,S",
    width=16,
    weights=800_000,
    norm_first=False,
    turns_keys=False,
):
    """Three layers with about this many weights each, so that dropping tokens pays."""
    body = f"{PLACES} {mask} angles = Cast<to = 1>(queries)  turn = Cos(angles)  l0_x = Identity(x) "
    for layer in range(3):
        norm = "LayerNormalization({}, $@g{}[W], $@z{}[W])".format
        attention = ATTENTION.replace("KEYS", "Mul(@k1, turn)" if turns_keys else "Identity(@k1)")
        steps = (
            f"@in = {norm('@x', 1, 1)} {attention} @y = Add(@x, @o)  @n = {norm('@y', 2, 2)} {feed_forward} "
            f"l{layer + 1}_x = Add(@y, @f) "
            if norm_first
            else f"@in = Identity(@x) {attention} @y = Add(@x, @o)  @n = {norm('@y', 1, 1)} {feed_forward} "
            f"@sum = Add(@n, @f)  l{layer + 1}_x = {norm('@sum', 2, 2)} "
        )
        body += steps.replace("@", f"l{layer}_")
    body += f"h = Identity(l3_x) {reader}"
    pattern, inner = r"\$(\w+)\[([\w,]+)\]", weights // width // 2
    model = parse(
        f"(float[{sizes},{width}] x, int64[{sizes}] mask) => ({outputs}) <{CONSTANTS}> "
        + "{"
        + re.sub(pattern, r"\1", body)
        + "}"
    )
    random, named = np.random.default_rng(0), {"W": width, "F": inner, "G": 2 * inner}
    for name, dims in dict(re.findall(pattern, body)).items():
        shape = [named.get(size) or int(size) for size in dims.split(",")]
        values = random.standard_normal(shape, np.float32) / np.float32(np.sqrt(max(shape)) if len(shape) > 1 else 1)
        model.graph.initializer.append(onnx.numpy_helper.from_array(values, name))
    return model


def embedder(is_pad):
    """Its input `mask` holds token ids, and `is_pad` compares them with a number in braces."""
    number = re.search(r"{(\d+)}", is_pad)
    bias = f"""id = Constant<value_int = {number[1]}>()  is_pad = {is_pad.replace(number[0], "id")}
        hidden = Unsqueeze(is_pad, middle)  bias = Where(hidden, lowest, zero)  x = Gather($table[9,W], mask)"""
    model = encoder("y = Identity(h)", bias, outputs="float[B,S,16] y", weights=2048)
    del model.graph.input[0]
    return model


def token_ids(pad):
    others = [each for each in range(9) if each != pad]
    return {"mask": np.array([others[:5], [*others[5:], pad, pad]])}


def batches(random, width=16, shape=None):
    """Padding on the right, on the left and in holes; rows of all ones and all zeros; and marks other than 1."""
    for kind in range(6):
        size, length = shape or (random.integers(1, 5), random.integers(2, 10))
        mask = (np.arange(length) < random.integers(1, length + 1, (size, 1))).astype(np.int64)
        if kind == 1:
            mask = mask[:, ::-1].copy()
        elif kind > 1:
            mask = random.integers(0, 3 if kind == 5 else 2, (size, length))
        if kind in (3, 4):
            mask[random.integers(size)] = kind - 3
        yield {"x": random.standard_normal((size, length, width), np.float32), "mask": mask}
