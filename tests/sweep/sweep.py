"""Runs every mode of `optimize` over many models, and judges what it writes in ONNX Runtime.

    sweep.py SOURCE... [--modes default,fp16] [--weights] [--log FILE]

A source is a model, a folder of models, `onnx` for ONNX's own tests, or `random:FIRST:COUNT`. The `.npz` files in
MODEL.judge are inputs that onnxsmith never sees. Exits with 1 after a crash, or a wrong result that was written.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper

sys.path.insert(0, str(Path(__file__).parents[1] / "python"))
from conftest import EXECUTABLE
from random_graphs import SIZES, Maker, Tensor, session_for

# The flags, and the error allowed on inputs that the check has not seen.
MODES = {
    "default": ("", 1e-3),
    "onnx": ("--target onnx", 1e-3),
    "fp16": ("--precision fp16", 0.03),
    "cuda-fp16": ("--target cuda --precision fp16", 0.03),
    "int8": ("--precision int8", 0.25),
    "int4": ("--precision int4", 0.5),
    "rk3588": ("--target rk3588 --allow-misfits", 1e-3),
}


def stored_value(file, info):
    kind = info.type.WhichOneof("value")
    proto, convert = {
        "tensor_type": (onnx.TensorProto, numpy_helper.to_array),
        "sequence_type": (onnx.SequenceProto, numpy_helper.to_list),
        "optional_type": (onnx.OptionalProto, numpy_helper.to_optional),
    }[kind]
    return convert(proto.FromString(file.read_bytes()))


def node_test(path, as_weights):
    model = onnx.load(path)
    inputs = [each for each in model.graph.input if each.name not in {t.name for t in model.graph.initializer}]
    feeds = {x.name: stored_value(path.parent / f"test_data_set_0/input_{i}.pb", x) for i, x in enumerate(inputs)}
    for each in inputs[1:] if as_weights and model.ir_version >= 4 else []:
        if isinstance(feeds[each.name], np.ndarray):
            model.graph.initializer.append(numpy_helper.from_array(feeds.pop(each.name), each.name))
            model.graph.input.remove(each)
    return model, [feeds]


class IntegerMaker(Maker):
    """Without the steps that need floats."""

    step_divide = step_cast = step_gelu = step_softmax = step_norm = step_attention = step_conv = Maker.step_transpose

    def step_unary(self, x):
        return Tensor(self.node(self.random.choice(["Neg", "Abs", "Sign", "Identity"]), x), x.shape)

    def step_binary(self, x):
        operands = self.random.sample([x, self.partner(x)], 2)
        return Tensor(self.node(self.random.choice(["Add", "Sub", "Mul", "Max", "Min"]), *operands), x.shape)

    def body(self, x):
        outer, self.nodes = self.nodes, []
        result = onnx.helper.make_tensor_value_info(self.step_binary(x).name, onnx.TensorProto.FLOAT, None)
        nodes, self.nodes = self.nodes, outer
        return nodes, result


def retype(graph, dtype, scale):
    """Gives all that is fp32 another type."""
    single, code = onnx.TensorProto.FLOAT, onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    for each in graph.initializer:
        if each.data_type == single:
            each.CopyFrom(numpy_helper.from_array((numpy_helper.to_array(each) * scale).astype(dtype), each.name))
    for each in [*graph.input, *graph.output]:
        if each.type.tensor_type.elem_type == single:
            each.type.tensor_type.elem_type = code
    for attribute in (attribute for node in graph.node for attribute in node.attribute):
        if attribute.name == "to" and attribute.i == single:
            attribute.i = code
        if attribute.HasField("g"):
            retype(attribute.g, dtype, scale)


def random_graph(seed):
    dtype = [np.float32, np.float16, np.float32, np.float64, np.int32][seed % 5]
    maker, scale = (IntegerMaker(seed), 4) if dtype == np.int32 else (Maker(seed), 1)
    model = maker.model()
    retype(model.graph, dtype, scale)
    return model, [
        {
            x.name: maker.numbers.uniform(-scale, scale, [sizes.get(size, size) for size in x.shape]).astype(dtype)
            for x in maker.inputs
        }
        for sizes in (SIZES[0], SIZES[2])
    ]


def case_of(source, as_weights, scratch):
    """The model's file, and inputs to judge it on."""
    if isinstance(source, int) or (source.parent / "test_data_set_0").exists():
        model, sets = random_graph(source) if isinstance(source, int) else node_test(source, as_weights)
        onnx.save(model, path := scratch / "in.onnx")
        return path, sets
    sets = [dict(np.load(file)) for file in sorted(source.with_suffix(".judge").glob("*.npz"))]
    return source, [{k: v.astype(object) if v.dtype.kind == "U" else v for k, v in each.items()} for each in sets]


def flat(value):
    if isinstance(value, dict):
        return [np.array(list(value.values()))]
    if isinstance(value, list):
        return [array for each in value for array in flat(each)]
    return [] if value is None else [np.asarray(value)]


def difference(got, want, tolerance):
    if got.shape != want.shape:
        return f"shape {got.shape} for {want.shape}"
    if want.dtype.kind != "f":
        return "" if np.sum(got != want) <= (tolerance > 1e-3) * tolerance * want.size else "values differ"
    limit = max(tolerance, 5e-3 * (want.dtype == np.float16))
    got, want = got.astype(float), want.astype(float)
    scale = np.abs(want[np.isfinite(want)]).max(initial=1e-3)
    if np.allclose(got, want, rtol=limit, atol=limit * scale, equal_nan=True):
        return ""
    return f"error {np.abs(got - want).max():.3g} on {scale:.3g}"


def judge(result, original, sets, mode):
    try:
        session = session_for(result)
    except Exception as error:  # the runtime's errors have no common base
        # Operators of a GPU run only in our own check.
        return "" if mode.startswith("cuda") and "NOT_IMPLEMENTED" in str(error) else str(error)
    floats = {"tensor(float16)": np.float16, "tensor(float)": np.float32}
    types = {each.name: floats[each.type] for each in session.get_inputs() if each.type in floats}
    for feeds in sets:
        fed = {name: value.astype(types[name]) if name in types else value for name, value in feeds.items()}
        # A caller who has to round the inputs knows of that loss.
        rounded = {name: fed[name].astype(value.dtype) if name in types else value for name, value in feeds.items()}
        wanted = flat(original.run(None, rounded))
        try:
            got = flat(session.run(None, fed))
        except Exception as error:
            return "" if mode.startswith("cuda") and "Fp16 is not supported" in str(error) else str(error)
        if len(got) != len(wanted):
            return f"{len(got)} tensors for {len(wanted)}"
        for pair in zip(got, wanted, strict=True):
            if problem := difference(*pair, MODES[mode][1]):
                return problem
    return ""


def outcome_of(path, original, sets, mode, result):
    words = [EXECUTABLE, "optimize", path, "-o", result, "--overwrite", "--no-blame", *MODES[mode][0].split()]
    done = subprocess.run(["timeout", "600", *words], capture_output=True, errors="replace", check=False)
    said = done.stderr.rpartition("error: ")[2].replace(f"{path}: ", "")
    if done.returncode in (2, 3):
        return "refused", said
    if done.returncode != 0:
        return "CRASH", f"exit {done.returncode}: {said}"
    if problem := judge(result, original, sets, mode) if sets else "":
        return "WRONG", problem
    unverified = re.search(r"Not verified(.*)", done.stdout)
    return ("unverified", unverified[1]) if unverified else ("verified", "")


def sweep(source, modes, as_weights):
    name = f"seed {source}" if isinstance(source, int) else f"{source.parent.name}/{source.stem}"
    with tempfile.TemporaryDirectory() as scratch:
        try:
            path, sets = case_of(source, as_weights, Path(scratch))
            original = session_for(path)
            for feeds in sets * 2:
                original.run(None, feeds)
            if judge(path, original, sets, "default"):
                sets = []  # it draws random numbers
        except Exception:
            return [{"case": name, "mode": "", "outcome": "skipped", "cause": "ONNX Runtime does not run it"}]
        rows = []
        for mode in modes:
            start = time.perf_counter()
            outcome, cause = outcome_of(path, original, sets, mode, Path(scratch, "out.onnx"))
            seconds = round(time.perf_counter() - start, 2)
            rows.append({"case": name, "mode": mode, "outcome": outcome, "cause": cause.strip(), "seconds": seconds})
        return rows


def sources_in(word):
    if word.startswith("random:"):
        first, count = map(int, word.split(":")[1:])
        return list(range(first, first + count))
    path = Path(onnx.__file__).parent / "backend/test/data" if word == "onnx" else Path(word)
    return sorted(path.glob("**/*.onnx")) if path.is_dir() else [path]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sources", nargs="+")
    parser.add_argument("--modes", default=",".join(MODES))
    parser.add_argument("--weights", action="store_true", help="make all inputs of a node test but the first constant")
    parser.add_argument("--only", default="", help="a regular expression for the sources' paths")
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--log", type=argparse.FileType("w"), help="gets a line of JSON for each job")
    options = parser.parse_args()
    sources = [each for word in options.sources for each in sources_in(word) if re.search(options.only, str(each))]
    counts, causes = Counter(), Counter()
    with ProcessPoolExecutor(options.jobs) as pool:
        jobs = [pool.submit(sweep, each, options.modes.split(","), options.weights) for each in sources]
        for row in (row for job in jobs for row in job.result()):
            counts[row["outcome"]] += 1
            cause = " ".join(row["cause"].split())
            if options.log:
                print(json.dumps(row), file=options.log, flush=True)
            if row["outcome"].isupper():
                print(f"{row['outcome']} {row['case']} {row['mode']}: {cause[:300]}", flush=True)
            elif row["outcome"] in ("refused", "unverified"):
                causes[row["outcome"], re.sub(r"'[^']*'|[\d.e+-]*\d", "_", cause)[:130]] += 1
    for (outcome, cause), count in sorted(causes.items()):
        print(f"{count:5} {outcome}: {cause}")
    print(", ".join(f"{count} {outcome}" for outcome, count in counts.most_common()))
    return int(counts["CRASH"] + counts["WRONG"] > 0)


if __name__ == "__main__":
    sys.exit(main())
