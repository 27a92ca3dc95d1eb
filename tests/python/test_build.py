"""Recipes over ONNX files and checkpoints. tests/clients/diffusion has those that need PyTorch."""

import contextlib
import json
import os
import random
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import onnx
import onnxsmith
import pytest
from conftest import EXAMPLE, EXECUTABLE, ROOT, linear, report, run, save
from onnx.reference import ReferenceEvaluator
from test_edit import clip_like
from test_import import checkpoint

RECIPE = """version = 1
output = "out"

[variables]
block = 32

[components.bert]
onnx = "models/bert.onnx"
edit.rename = { last_hidden_state = "states" }

[components.linear]
onnx = "models"
block_size = "${block}"

[matrix]
target = ["cpu", "cuda"]
precision = ["fp16", "int8"]
"""


@pytest.fixture(autouse=True)
def project(in_scratch_folder, monkeypatch):
    monkeypatch.setenv("ONNXSMITH_CACHE", str(Path("cache").absolute()))
    save(linear(), "models/linear/model.onnx", external=True)
    Path("models/linear/config.json").write_text("{}")
    shutil.copy(EXAMPLE, "models/bert.onnx")
    Path("recipe.toml").write_text(RECIPE)


def built(*flags, status="ran"):
    steps = report("build", "recipe.toml", *flags)["steps"]
    return [
        f"{step['variant']} {step['component']} {step['step'].split()[0]}" for step in steps if step["status"] == status
    ]


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def flip_byte(path, place):
    """And hides it from all that goes by size and date."""
    before = Path(path).stat()
    data = bytearray(Path(path).read_bytes())
    data[place] ^= 1
    Path(path).write_bytes(data)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def test_only_the_steps_that_depend_on_a_change_run_again():
    assert len(built()) == 9  # one edit serves all variants
    assert [each.name for each in onnxsmith.inspect("out/cuda-fp16/bert/bert.onnx").outputs] == ["states"]
    assert built() == []
    assert built("--set", "block=64") == ["cpu-int8 linear optimize", "cuda-int8 linear optimize"]
    assert built() == []
    flip_byte("models/linear/model.onnx.data", 100)
    planned = [step for step in report("build", "recipe.toml", "--dry-run")["steps"] if step["status"] == "would run"]
    assert [(step["component"], step["reason"]) for step in planned] == [("linear", "model.onnx.data has changed")] * 4
    assert len(built()) == 4
    Path("models/linear/config.json").write_text('{"a": 1}')
    assert built() == []
    assert Path("out/cpu-int8/linear/config.json").read_text() == '{"a": 1}'


def test_the_manifest_says_what_made_each_file_and_how_it_was_checked():
    built("--variant", "cpu-int8")
    manifest = json.loads(Path("out/cpu-int8/manifest.json").read_text())
    component = manifest["components"]["bert"]
    assert (manifest["version"], list(component["files"])) == (1, ["bert/bert.onnx"])
    assert [(step["command"], step["verification"]["verified"]) for step in component["steps"]] == [
        ("edit", True),
        ("optimize", True),
    ]
    assert "--precision=int8" in component["steps"][1]["flags"]
    assert str(Path.cwd()) not in json.dumps(manifest)


def test_damage_is_noticed_and_repaired():
    built("--variant", "cpu-fp16")
    wanted = contents("out")
    for victim in ("cache/*/entries/*/files/model.onnx", "cache/*/entries/*/entry.json"):
        flip_byte(next(Path().glob(victim)), -30)
        steps = report("build", "recipe.toml", "--variant", "cpu-fp16")["steps"]
        assert [step["reason"] for step in steps if step["reason"]] == ["its entry in the cache is damaged"]
    flip_byte("out/cpu-fp16/linear/model.onnx", -30)
    Path("out/cpu-fp16/bert/bert.onnx").unlink()
    assert built("--variant", "cpu-fp16") == []
    assert contents("out") == wanted


def test_kills_at_random_moments_change_nothing():
    start = time.monotonic()
    built("--cache", "other", "-o", "wanted")
    whole = time.monotonic() - start
    moments = random.Random(0)
    statuses = []
    for _ in range(12):
        with subprocess.Popen(
            [EXECUTABLE, "build", "recipe.toml"], stdout=subprocess.DEVNULL, start_new_session=True
        ) as build:
            time.sleep(moments.uniform(0, whole / 4))
            os.killpg(build.pid, signal.SIGKILL)
        statuses.append(build.returncode)
    assert -signal.SIGKILL in statuses
    built()
    assert contents("out") == contents("wanted")


def test_two_builds_share_a_cache_and_run_each_step_once():
    builds = [
        subprocess.Popen([EXECUTABLE, "build", "recipe.toml", "--json", "-o", name], stdout=subprocess.PIPE)
        for name in "ab"
    ]
    steps = [step for each in builds for step in json.loads(each.communicate()[0])["steps"]]
    assert sum(step["status"] == "ran" for step in steps) == 9
    assert contents("a") == contents("b")


def test_dask_workers_give_the_same_bytes_when_one_is_ended_midway(monkeypatch):
    distributed = pytest.importorskip("distributed")
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "python"))
    built("--cache", "other", "-o", "local")
    settings = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "worker_dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **settings) as cluster,
        distributed.Client(cluster) as client,
    ):
        words = [EXECUTABLE, "build", "recipe.toml", "--json", "--scheduler", cluster.scheduler_address]
        with subprocess.Popen(words, stdout=subprocess.PIPE, env=onnxsmith._executable.environment()) as build:
            victim, process = next(iter(client.run(os.getpid).items()))
            while build.poll() is None and not (client.processing()[victim] and list(Path().glob("cache/*/entries/*"))):
                time.sleep(0.005)
            assert build.poll() is None
            os.kill(process, signal.SIGKILL)
            done = json.loads(build.communicate()[0])
    assert build.returncode == 0, done
    assert contents("out") == contents("local")


@contextlib.contextmanager
def dask_program(name, *words, **variables):
    """Without this package, unless its PYTHONPATH is given."""
    environment = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"} | variables
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    command = [sys.executable, "-m", f"distributed.cli.dask_{name}", *local, "--scheduler-file", "dask.json", *words]
    with subprocess.Popen(command, env=environment, stderr=subprocess.DEVNULL) as program:
        try:
            yield
        finally:
            program.kill()


@pytest.mark.parametrize("has_package", [True, False])
def test_only_the_workers_of_dask_need_the_package(has_package):
    pytest.importorskip("distributed")
    recipe('[components.linear]\nonnx = "models"')
    variables = {"PYTHONPATH": str(ROOT / "python")} if has_package else {}
    with dask_program("scheduler", "--port", "0"), dask_program("worker", "--no-nanny", **variables):
        for _ in range(600):
            with contextlib.suppress(OSError, ValueError):
                address = json.loads(Path("dask.json").read_text())["address"]
                break
            time.sleep(0.1)
        if has_package:
            done = report("build", "recipe.toml", "--scheduler", address)
            assert ([step["status"] for step in done["steps"]], done["warnings"]) == (["ran"], [])
            Path("models/linear/model.onnx").write_text("damaged")
        errors = run("build", "recipe.toml", "--scheduler", address, status=2).stderr
    assert "on the worker tcp://127.0.0.1" in errors
    assert ("model.onnx" if has_package else "it lacks this release of onnxsmith") in errors


def test_only_and_skip_leave_other_files_alone():
    built("--variant", "cpu-fp16", "--only", "bert")
    Path("out/cpu-fp16/notes.txt").write_text("mine")
    assert built("--variant", "cpu-fp16", "--skip", "bert") == ["cpu-fp16 linear optimize"]
    assert sorted(contents("out/cpu-fp16")) == [
        "bert/bert.onnx",
        "linear/config.json",
        "linear/model.onnx",
        "manifest.json",
        "notes.txt",
    ]
    save(linear(8), "mine/cpu-fp16/linear/model.onnx")
    assert "no build wrote it" in run("build", "recipe.toml", "-o", "mine", "--variant", "cpu-fp16", status=2).stderr


def test_shape_sets_the_fp32_intermediate_optimized_folders_and_imports():
    save(clip_like(), "olive/text_encoder/model.onnx")
    checkpoint()
    recipe = """version = 1
        [components.bert]
        onnx = "models/bert.onnx"
        precision = "fp16"
        keep_fp32 = true
        shape_sets = { short.dims = { sequence = 4 }, long.shapes = { input_ids = [1, 16] } }
        [components.text_encoder]
        optimized = "olive"
        clip_skip = 1
        edit = { keep_outputs = ["hidden_states.-2"], rename = { hidden_states.-2 = "states" } }
        [components.chat]
        import = "checkpoint"
        weights = "int8"
    """
    Path("recipe.toml").write_bytes(b"\xef\xbb\xbf" + recipe.replace("\n", "\r\n").encode())
    onnxsmith.build("recipe.toml", "out")
    assert sorted(contents("out/bert")) == [
        f"bert.{size}{kind}.onnx" for size in ("long", "short") for kind in (".fp32", "")
    ]
    assert onnxsmith.inspect("out/bert/bert.long.onnx").outputs[0].shape == [1, 16, 32]
    assert sum(node.op_type == "Sin" for node in onnx.load("out/text_encoder/model.onnx").graph.node) == 10
    assert Path("out/chat/genai_config.json").exists()


def test_the_cache_is_listed_and_pruned():
    built("--variant", "cpu-fp16")
    entries = report("cache", "list")["entries"]
    assert sorted(entry["step"].split()[1] for entry in entries) == ["edit", "optimize", "optimize"]
    assert report("cache", "prune")["entries"] == []
    assert len(report("cache", "prune", "--max-size", entries[0]["bytes"])["entries"]) == 2
    assert len(report("cache", "prune", "--all")["entries"]) == 1


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("block_size", "blocksize", "line 13: there is no key 'blocksize' here; did you mean 'block_size'?"),
        ("edit.rename", "edit.renames", "line 9: there is no key 'renames'"),
        ("${block}", "${blok}", "line 13: there is no variable 'blok'"),
        ('"int8"', '"int3"', "line 17: 'precision' cannot be 'int3'"),
        ("version = 1", "version = 2", "reads recipes of version 1"),
        ("components.bert", 'components."../bert"', "cannot be a name"),
        ('"out"', '"out', "line 2, column"),
        ("models/bert.onnx", "models/none.onnx", "none.onnx: there is no such file"),
        ("last_hidden_state", "last_hiden_state", "bert: edit bert.onnx:"),
    ],
)
def test_mistakes_in_a_recipe_are_named(old, new, message):
    Path("recipe.toml").write_text(RECIPE.replace(old, new))
    assert message in run("build", "recipe.toml", status=2).stderr
    assert not Path("out").exists()


def recipe(lines):
    Path("recipe.toml").write_text(f'version = 1\noutput = "out"\n{lines}')


@pytest.mark.parametrize("setting", ['edit.rename = { x = "latent" }', "dims = { n = 2 }", "shape_sets = {}"])
def test_samples_show_an_overflow_whatever_is_renamed_or_pinned(setting):
    graph = "g (float[n,4] x, float[n,4] k) => (float[n,4] y) { big = Mul(x, x) y = Div(big, k) }"
    save(onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": 17]> {graph}'), "hot.onnx")
    Path("hot.samples").mkdir()
    np.savez("hot.samples/0.npz", x=np.full((3, 4), 900, np.float32), k=np.full((3, 4), 900, np.float32))
    recipe(f'[components.hot]\nonnx = "hot.onnx"\nprecision = "fp16"\n{setting}')
    built()
    model = onnx.load("out/hot/hot.onnx")
    feeds = {
        each.name: np.full((2, 4), 900, onnx.helper.tensor_dtype_to_np_dtype(each.type.tensor_type.elem_type))
        for each in model.graph.input
    }
    assert (ReferenceEvaluator(model).run(None, feeds)[0] == 900).all()


def test_settings_that_do_nothing_are_named_and_no_lora_is_left_out():
    recipe('[components.linear]\noptimized = "models"\nprecision = "int8"')
    assert "these do not apply: precision" in run("build", "recipe.toml").stderr
    recipe('[components.linear]\nonnx = "models"\nlora = "style.safetensors"')
    assert "'lora' cannot be applied" in run("build", "recipe.toml", status=2).stderr
    recipe('[components.linear]\nonnx = "models/linear"')
    assert "lies inside the source" in run("build", "recipe.toml", "-o", "models/linear/out", status=2).stderr


def test_a_changed_output_that_is_no_longer_built_stays():
    recipe('[components.linear]\nonnx = "models"')
    built()
    Path("out/linear/config.json").write_text("mine")
    Path("out/linear").chmod(0o700)
    recipe('[components.bert]\nonnx = "models/bert.onnx"')
    assert "model.onnx is no longer built" in run("build", "recipe.toml").stderr
    assert contents("out/linear") == {"config.json": b"mine"}
    assert Path("out/linear").stat().st_mode & 0o777 == 0o700


def test_a_frozen_value_is_read_from_the_recipes_folder():
    np.save("models/mask.npy", np.ones((1, 5), np.int64))
    Path("models/r.toml").write_text(
        'version = 1\n[components.b]\nonnx = "bert.onnx"\nedit.freeze.attention_mask = "mask.npy"'
    )
    run("build", "models/r.toml", "-o", "out")
    assert onnxsmith.inspect("out/b/bert.onnx").inputs[0].shape == [1, 5]


def test_a_step_that_was_short_of_memory_runs_again_with_more():
    graph = """g (float[1] x) => (float y) {
        n = Constant<value_ints=[100000000]>() big = Expand(x, n) s = Sin(big) y = ReduceMax<keepdims=0>(s) }"""
    save(onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": 17]> {graph}'), "big.onnx")
    recipe('[components.big]\nonnx = "big.onnx"')
    assert [len(built("--memory-limit", size)) for size in ("256M", "256M", "4G", "256M")] == [1, 0, 1, 0]


def test_no_python_file_of_the_working_folder_is_imported():
    Path("hashlib.py").write_text("open('ran', 'w')")
    with pytest.raises(onnxsmith.InputError):
        onnxsmith.export("models", "out")
    assert not Path("ran").exists()
