import os
import resource
import shutil
import signal
import subprocess
import sysconfig
from pathlib import Path

import pytest
from conftest import EXECUTABLE, ROOT, linear, report, run, save


def files(folder="."):
    return {str(path): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def test_an_existing_output_needs_overwrite():
    source = save(linear(), "in.onnx")
    Path("out.onnx").write_text("old")
    Path("out.onnx").chmod(0o640)
    assert "--overwrite" in run("optimize", source, "-o", "out.onnx", status=2).stderr
    assert Path("out.onnx").read_text() == "old"
    run("optimize", source, "-o", "out.onnx", "--overwrite")
    assert Path("out.onnx").stat().st_mode & 0o777 == 0o640
    assert set(files()) == {"in.onnx", "out.onnx"}


def test_an_existing_data_file_needs_overwrite_too():
    Path("out.onnx.data").write_text("old")
    assert "out.onnx.data" in run("optimize", save(linear(), "in.onnx"), "-o", "out.onnx", "-e", status=2).stderr


def test_the_inputs_weights_are_never_overwritten_by_another_output():
    save(linear(), "out.onnx", external=True).rename("in.onnx")
    before = files()
    assert "belongs to the input" in run("optimize", "in.onnx", "-o", "out.onnx", "-e", "--overwrite", status=2).stderr
    assert files() == before


@pytest.mark.parametrize("flags", [[], ["-e"]])
def test_a_full_disk_leaves_the_old_output(flags):
    model = save(linear(200), "m.onnx", external=True)
    before = files()

    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))

    done = run("optimize", model, "-o", model, "--overwrite", *flags, status=2, preexec_fn=limit_file_size)
    assert "m.onnx" in done.stderr
    assert files() == before


@pytest.fixture(scope="module")
def killer(tmp_path_factory):
    """A library that sends the process a signal just before its Nth rename."""
    library = tmp_path_factory.mktemp("killer") / "killer.so"
    compiler = next((ROOT / ".deps/bin").glob("*-linux-gnu-g++"), None) or sysconfig.get_config_var("CXX")
    source = """#include <dlfcn.h>
        #include <signal.h>
        #include <stdlib.h>
        extern "C" int rename(const char* from, const char* to) {
          static int calls = 0;
          if (++calls == atoi(getenv("KILL_AT"))) raise(atoi(getenv("KILL_WITH")));
          return ((int (*)(const char*, const char*))dlsym(RTLD_NEXT, "rename"))(from, to);
        }"""
    subprocess.run(
        [compiler, "-shared", "-fPIC", "-xc++", "-", "-ldl", "-o", library], input=source, text=True, check=True
    )
    return library


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM])
@pytest.mark.parametrize("step", [1, 2, 3])
def test_a_kill_while_replacing_a_model_and_its_data_in_place(killer, step, how):
    save(linear(), "work/m.onnx", external=True)
    shutil.copytree("work", "original")
    words = ["optimize", "work/m.onnx", "-o", "work/m.onnx", "-e", "--overwrite"]
    trap = {"LD_PRELOAD": str(killer), "KILL_AT": str(step), "KILL_WITH": str(int(how))}
    run(*words, status=-how, env=os.environ | trap | {"ASAN_OPTIONS": "verify_asan_link_order=0"})
    assert report("compare", "original/m.onnx", "work/m.onnx")["same"]
    run(*words)
    assert report("compare", "original/m.onnx", "work/m.onnx")["same"]
    assert sorted(path.name for path in Path("work").iterdir()) == ["m.onnx", "m.onnx.data"]


def test_an_interrupt_leaves_nothing_behind():
    source = save(linear(3000), "in.onnx")
    Path("out").mkdir()
    with subprocess.Popen([EXECUTABLE, "optimize", source, "-o", "out/m.onnx", "-e"]) as process:
        while process.poll() is None and not any(Path("out").glob(".*/m.onnx.data")):
            pass
        process.terminate()
    assert process.returncode == -signal.SIGTERM
    assert not any(Path("out").iterdir())
