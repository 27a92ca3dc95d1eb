"""Seeded random valid graphs, each optimized for every target and run against its original.

python random_graphs.py FIRST_SEED COUNT prints the seeds that fail.
"""

import math
import random
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from conftest import EXECUTABLE
from onnx import TensorProto, helper, numpy_helper

TARGETS = ("cpu", "cuda", "dml", "onnx", "rk3588")
# The sizes that inputs leave open, in each run.
SIZES = ({"A": 2, "B": 3}, {"A": 1, "B": 1}, {"A": 5, "B": 2}, {"A": 0, "B": 4})


@dataclass(frozen=True)
class Tensor:
    name: str
    shape: tuple  # of numbers, "A", "B", or "?" for what depends on those


class Maker:
    """Each step takes a float tensor, often with others that exist already, and returns a new one or None."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.numbers = np.random.default_rng(seed)
        self.opset = self.random.choice([13, 14, 17, 18, 20, 21])
        self.nodes, self.constants, self.inputs, self.pool = [], [], [], []
        self.count = self.depth = 0

    def name(self):
        self.count += 1
        return f"v{self.count}"

    def constant(self, value, dtype=np.int64):
        self.constants.append(numpy_helper.from_array(np.asarray(value, dtype), self.name()))
        return self.constants[-1].name

    def weights(self, *shape):
        return self.constant(self.numbers.uniform(-1, 1, shape), np.float32)

    def number(self, value):
        return self.constant(value, np.float32)

    def node(self, kind, *inputs, outputs=1, **attributes):
        names = [self.name() for _ in range(outputs)]
        self.nodes.append(helper.make_node(kind, [getattr(each, "name", each) for each in inputs], names, **attributes))
        return names[0] if outputs == 1 else names

    def axis(self, x, fixed=False):
        axes = [i for i, size in enumerate(x.shape) if not fixed or isinstance(size, int)]
        return self.random.choice(axes) if axes else None

    def spelled(self, x, axis):
        return axis - len(x.shape) * self.random.randrange(2)

    def partner(self, x):
        """Something that broadcasts to x."""

        def fits(each):
            pairs = zip(each.shape[::-1], x.shape[::-1], strict=False)
            return len(each.shape) <= len(x.shape) and all(a == 1 or a == b != "?" for a, b in pairs)

        if self.random.random() < 0.6:
            return self.random.choice([x, *filter(fits, self.pool)])
        if self.random.random() < 0.4:
            return self.number(self.random.choice([0, 1, -1, 0.5, 2]))
        tail = x.shape[self.random.randint(0, len(x.shape)) :]
        return self.weights(*(size if isinstance(size, int) and self.random.random() < 0.7 else 1 for size in tail))

    def reduced(self, kind, x, axes, keepdims=1):
        if kind == "ReduceSum" or self.opset >= 18:
            return self.node(kind, x, self.constant(axes), keepdims=keepdims)
        return self.node(kind, x, axes=axes, keepdims=keepdims)

    def step_unary(self, x):
        kinds = ["Relu", "Tanh", "Sigmoid", "Neg", "Abs", "Identity", "Erf", "Softsign", "Selu", "Sin", "LeakyRelu"]
        return Tensor(self.node(self.random.choice(kinds), x), x.shape)

    def step_binary(self, x):
        operands = self.random.sample([x, self.partner(x)], 2)
        return Tensor(self.node(self.random.choice(["Add", "Sub", "Mul", "Max", "Min", "Mean"]), *operands), x.shape)

    def step_divide(self, x):
        root = self.node("Sqrt", self.node("Add", self.node("Abs", self.partner(x)), self.number(1)))
        is_direct = self.random.random() < 0.5
        return Tensor(
            self.node("Div", x, root) if is_direct else self.node("Mul", self.node("Reciprocal", root), x), x.shape
        )

    def step_where(self, x):
        test = self.node("Less", self.partner(x), self.number(0.3217))
        test = self.node("Not", test) if self.random.random() < 0.5 else test
        return Tensor(self.node("Where", test, x, self.partner(x)), x.shape)

    def step_cast(self, x):
        # ONNX Runtime always removes such a pair, and then loses it for subgraphs that read it directly.
        back = self.node("Cast", self.node("Cast", x, to=TensorProto.DOUBLE), to=TensorProto.FLOAT)
        return Tensor(self.node("Identity", back), x.shape)

    def step_gelu(self, x):
        gate = self.node("Add", self.node("Erf", self.node("Div", x, self.number(2**0.5))), self.number(1))
        first, second, third = self.random.sample([x, gate, self.number(self.random.choice([0.5, 0.5, 0.6]))], 3)
        return Tensor(self.node("Mul", self.node("Mul", first, second), third), x.shape)

    def step_transpose(self, x):
        order = self.random.sample(range(len(x.shape)), len(x.shape))
        return Tensor(self.node("Transpose", x, perm=order), tuple(x.shape[i] for i in order)) if order else None

    def step_reshape(self, x):
        """Regroups a run of fixed axes, and takes the others from the tensor's own shape."""
        start = self.random.randint(0, len(x.shape))
        end = start
        while end < len(x.shape) and isinstance(x.shape[end], int) and self.random.random() < 0.8:
            end += 1
        left, sizes = math.prod(x.shape[start:end]), []
        for _ in range(self.random.randrange(3)):
            sizes.append(self.random.choice([size for size in range(1, left + 1) if left % size == 0]))
            left //= sizes[-1]
        shape = (*x.shape[:start], *sizes, left, *x.shape[end:])
        whole = self.node("Shape", x)
        before, after = (
            self.node("Slice", whole, self.constant([a]), self.constant([b])) for a, b in ((0, start), (end, 99))
        )
        before = self.constant([0] * start) if self.random.random() < 0.3 else before
        target = self.node("Concat", before, self.constant([*sizes, left]), after, axis=0)
        return Tensor(self.node("Reshape", x, target), shape)

    def step_unsqueeze(self, x):
        axis = self.random.randint(0, len(x.shape))
        wider = self.node("Unsqueeze", x, self.constant([axis]))
        size = self.random.choice([1, 1, 2, 3])
        target = self.constant([size, *[1] * (len(x.shape) - axis)])
        return Tensor(self.node("Expand", wider, target), (*x.shape[:axis], size, *x.shape[axis:]))

    def along(self, x, axis, name, *sizes):
        return Tensor(name, (*x.shape[:axis], *sizes, *x.shape[axis + 1 :]))

    def step_slice(self, x):
        if (axis := self.axis(x)) is None:
            return None
        step = self.random.choice([1, 1, 1, 2, -1])
        start, end = self.random.choice([(0, 99), (1, 99), (0, -1), (-2, 99), (0, 2)] if step > 0 else [(-1, -99)])
        size = len(range(x.shape[axis])[start:end:step]) if isinstance(x.shape[axis], int) else "?"
        bounds = (self.constant([each]) for each in (start, end, self.spelled(x, axis), step))
        return self.along(x, axis, self.node("Slice", x, *bounds), size) if size else None

    def step_gather(self, x):
        if (axis := self.axis(x, fixed=True)) is None:
            return None
        indices = self.numbers.integers(-x.shape[axis], x.shape[axis], self.random.choice([(), (1,), (2,), (2, 1)]))
        name = self.node("Gather", x, self.constant(indices), axis=self.spelled(x, axis))
        return self.along(x, axis, name, *indices.shape)

    def step_split(self, x):
        if (axis := self.axis(x, fixed=True)) is None or x.shape[axis] < 2:
            return None
        first = self.random.randrange(1, x.shape[axis])
        sizes = self.random.choice([[first, x.shape[axis] - first], [1] * x.shape[axis]])
        names = self.node("Split", x, self.constant(sizes), axis=self.spelled(x, axis), outputs=len(sizes))
        self.pool += [self.along(x, axis, name, size) for name, size in zip(names, sizes, strict=True)]
        return self.pool.pop()

    def step_concat(self, x):
        if (axis := self.axis(x)) is None:
            return None
        size = 2 * x.shape[axis] if isinstance(x.shape[axis], int) else "?"
        if self.random.random() < 0.3:
            return self.along(
                x, axis, self.node("Tile", x, self.constant([1 + (i == axis) for i in range(len(x.shape))])), size
            )
        other = self.random.choice([x, *(each for each in self.pool if each.shape == x.shape and "?" not in x.shape)])
        return self.along(x, axis, self.node("Concat", x, other, axis=self.spelled(x, axis)), size)

    def step_pad(self, x):
        if (axis := self.axis(x, fixed=True)) is None:
            return None
        pads = [self.random.randrange(2) * (i % len(x.shape) == axis) for i in range(2 * len(x.shape))]
        return self.along(x, axis, self.node("Pad", x, self.constant(pads)), x.shape[axis] + sum(pads))

    def step_reduce(self, x):
        if (axis := self.axis(x, fixed=True)) is None:
            return None
        keeps = self.random.randrange(2)
        kind = self.random.choice(["ReduceSum", "ReduceMean", "ReduceMax", "ReduceL1", "ReduceSumSquare"])
        return self.along(x, axis, self.reduced(kind, x, [axis], keeps), *[1] * keeps)

    def step_softmax(self, x):
        axis = self.axis(x)
        return None if axis is None else Tensor(self.node("Softmax", x, axis=self.spelled(x, axis)), x.shape)

    def step_norm(self, x):
        if (axis := self.random.choice([len(x.shape) - 1, self.axis(x)])) in (None, -1) or not isinstance(
            x.shape[axis], int
        ):
            return None
        centred = self.node("Sub", x, self.reduced("ReduceMean", x, [axis])) if self.random.random() < 0.6 else x
        square = self.reduced("ReduceMean", self.node("Pow", centred, self.number(2)), [axis])
        unit = self.node("Div", centred, self.node("Sqrt", self.node("Add", square, self.number(0.1))))
        return Tensor(self.node("Add", self.node("Mul", unit, self.partner(x)), self.partner(x)), x.shape)

    def step_linear(self, x):
        if not x.shape or not isinstance(x.shape[-1], int):
            return None
        width = self.random.choice([1, 4, 6])
        return Tensor(self.node("MatMul", x, self.weights(x.shape[-1], width)), (*x.shape[:-1], width))

    def step_attention(self, x):
        if len(x.shape) < 2 or "?" in x.shape:
            return None
        keys, values = self.random.choices([each for each in self.pool if each.shape == x.shape], k=2)
        order = [*range(len(x.shape) - 2), len(x.shape) - 1, len(x.shape) - 2]
        scores = self.node("MatMul", self.node("Tanh", x), self.node("Transpose", self.node("Tanh", keys), perm=order))
        scores = self.node(
            "Add",
            self.node("Mul", scores, self.number(0.4)),
            self.partner(Tensor(scores, (*x.shape[:-1], x.shape[-2]))),
        )
        return Tensor(
            self.node("MatMul", self.node("Softmax", scores, axis=self.random.choice([-1, -1, -2])), values), x.shape
        )

    def step_conv(self, x):
        if len(x.shape) != 4 or not all(isinstance(size, int) for size in x.shape[1:]):
            return None
        return self.along(
            x, 1, self.node("Conv", x, self.weights(2, x.shape[1], 3, 3), self.weights(2), pads=[1] * 4), 2
        )

    def body(self, x):
        """Nodes that end in a tensor like x, and may read all that exists outside."""
        outer, pool, self.nodes = self.nodes, list(self.pool), []
        self.depth += 1
        for _ in range(2):
            x = (
                self.random.choice([self.step_unary, self.step_binary, self.step_gelu, self.step_if, self.step_norm])(x)
                or x
            )
            self.pool.append(x)
        result = helper.make_tensor_value_info(self.node("Identity", x), TensorProto.FLOAT, None)
        nodes, self.nodes, self.pool = self.nodes, outer, pool
        self.depth -= 1
        return nodes, result

    def step_if(self, x):
        if self.depth > 1:
            return None
        by_size = self.node("Greater", self.node("Size", x), self.constant(self.random.choice([0, 6, 30])))
        test = self.random.choice([by_size, self.constant(self.random.randrange(2), bool)])
        then, otherwise = (
            helper.make_graph(nodes, self.name(), [], [result]) for nodes, result in (self.body(x), self.body(x))
        )
        return Tensor(self.node("If", test, then_branch=then, else_branch=otherwise), x.shape)

    def step_loop(self, x):
        types = (TensorProto.INT64, []), (TensorProto.BOOL, []), (TensorProto.FLOAT, None)
        inputs = [helper.make_tensor_value_info(self.name(), *each) for each in types]
        nodes, result = self.body(Tensor(inputs[2].name, x.shape))
        goes_on = helper.make_tensor_value_info(self.name(), *types[1])
        nodes.append(helper.make_node("Identity", [inputs[1].name], [goes_on.name]))
        body = helper.make_graph(nodes, self.name(), inputs, [goes_on, result])
        return Tensor(self.node("Loop", self.constant(self.random.randrange(3)), "", x, body=body), x.shape)

    def model(self):
        sizes = [1, 2, 3, 4, 6] + ["A", "B"] * self.random.randrange(3)
        for _ in range(self.random.randint(1, 3)):
            self.inputs.append(Tensor(self.name(), tuple(self.random.choices(sizes, k=self.random.randint(0, 5)))))
        self.pool += self.inputs
        steps = [getattr(self, name) for name in dir(self) if name.startswith("step_")]
        steps += [self.step_transpose, self.step_reshape, self.step_binary] * 2
        wanted = len(self.pool) + self.random.randint(2, 14)
        while len(self.pool) < wanted:
            x = self.pool[-1] if self.random.random() < 0.7 else self.random.choice(self.pool)
            is_small = len(x.shape) < 7 and math.prod(size if isinstance(size, int) else 5 for size in x.shape) < 4000
            if made := (self.random.choice(steps) if is_small else self.step_unary)(x):
                self.pool.append(made)
        outputs = dict.fromkeys([self.pool[-1], self.random.choice(self.pool[len(self.inputs) :])])
        ports = [
            [
                helper.make_tensor_value_info(
                    each.name, TensorProto.FLOAT, [None if size == "?" else size for size in each.shape]
                )
                for each in tensors
            ]
            for tensors in (self.inputs, outputs)
        ]
        graph = helper.make_graph(self.nodes, "g", *ports, self.constants)
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", self.opset)], ir_version=10)


def session_for(path):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(path, options)


def runs_of(path, maker):
    """Inputs and what the original gives for them, where it takes them."""
    original, runs = session_for(path), []
    for sizes in SIZES:
        feeds = {
            each.name: maker.numbers.uniform(-1, 1, [sizes.get(size, size) for size in each.shape]).astype(np.float32)
            for each in maker.inputs
        }
        try:
            runs.append((feeds, original.run(None, feeds)))
        except Exception:  # the runtime's errors have no common base
            if 0 not in sizes.values() and 1 not in sizes.values():
                raise
    return runs


def has_empty_tensor(path, feeds):
    model = onnx.load(path)
    del model.graph.output[:]
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for node in model.graph.node for name in node.output)
    return any(each.size == 0 for each in session_for(model.SerializeToString()).run(None, feeds))


def fault_of(seed, folder):
    """Empty when every target's result passes ONNX's checker and gives what the original gives."""
    maker = Maker(seed)
    source, result = Path(folder, f"{seed}.onnx"), Path(folder, "result.onnx")
    onnx.save(maker.model(), source)
    try:
        onnx.checker.check_model(source, full_check=True)
        runs = runs_of(source, maker)
    except Exception as error:
        return f"seed {seed}, the original: {str(error)[-200:]}"
    for target in TARGETS:
        words = [EXECUTABLE, "optimize", source, "-o", result, "--overwrite", "--target", target, "--no-calibrate"]
        words += ["--allow-misfits"] * (target == "rk3588")
        done = subprocess.run([*words, "--no-verify"], capture_output=True, text=True, check=False, timeout=60)
        try:
            assert done.returncode == 0, done.stderr
            onnx.checker.check_model(result, full_check=True)
            try:
                session = session_for(result)
            except Exception:
                # Operators of a GPU run only in our own check.
                assert target in ("cuda", "dml")
                subprocess.run([*words, "--require-verified"], capture_output=True, check=True)
                continue
            for feeds, wanted in runs:
                is_empty = any(each.size == 0 for each in feeds.values())
                if is_empty and "at least one batch entry" in done.stdout:
                    continue
                if "no tensor is empty" in done.stdout and (is_empty or has_empty_tensor(source, feeds)):
                    continue
                for got, each in zip(session.run(None, feeds), wanted, strict=True):
                    # Without allowzero, a Reshape to a computed size of 0 copies another size by accident.
                    if got.size == each.size == 0:
                        continue
                    assert got.shape == each.shape, f"{got.shape} for {each.shape}"
                    np.testing.assert_allclose(got, each, rtol=1e-3, atol=1e-4 * max(1, np.abs(each).max(initial=0)))
        except Exception as error:
            return f"seed {seed}, target {target}: {' '.join(str(error).split())[:400]}"
    source.unlink()
    return ""


if __name__ == "__main__":
    first, count = map(int, sys.argv[1:])
    with tempfile.TemporaryDirectory() as scratch:
        for each in range(first, first + count):
            if fault := fault_of(each, scratch):
                print(fault, flush=True)
