import fcntl
import os
import resource
import shutil
import signal
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
from conftest import EXECUTABLE, ROOT, linear, names_in, report, run, save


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
    source = """extern "C" int rename(const char* from, const char* to) {
          static int calls = 0;
          if (++calls == atoi(getenv("KILL_AT"))) raise(atoi(getenv("KILL_WITH")));
          return ((int (*)(const char*, const char*))dlsym(RTLD_NEXT, "rename"))(from, to);
        }"""
    return preloading(tmp_path_factory.mktemp("killer"), source)


@pytest.fixture(scope="module")
def meddler(tmp_path_factory):
    """A library that logs flushes and renames, and runs a shell command when the path of a flush matches AT."""
    source = """static void note(const char* what, const char* path) {
          if (FILE* log = getenv("LOG") ? fopen(getenv("LOG"), "a") : 0)
            fprintf(log, "%s %s\\n", what, path), fclose(log);
        }
        extern "C" int fsync(int descriptor) {
          char link[64], path[4096] = {};
          sprintf(link, "/proc/self/fd/%d", descriptor);
          readlink(link, path, sizeof path - 1);
          note("flush", path);
          if (getenv("AT") && fnmatch(getenv("AT"), path, 0) == 0)
            unsetenv("AT"), unsetenv("LD_PRELOAD"), system(getenv("DO"));
          return 0;
        }
        extern "C" long syscall(long number, long a, long b, long c, long d, long e, long f) {
          if (number == SYS_renameat2) note("rename", (const char*)b);
          if (number == SYS_renameat2 && getenv("LIKE_NFS")) return errno = EINVAL, -1;
          return ((long (*)(long, ...))dlsym(RTLD_NEXT, "syscall"))(number, a, b, c, d, e, f);
        }"""
    return preloading(tmp_path_factory.mktemp("meddler"), source)


def preloading(folder, source):
    """The environment in which these functions take the place of the C library's."""
    compiler = next((ROOT / ".deps/bin").glob("*-linux-gnu-g++"), None) or sysconfig.get_config_var("CXX")
    headers = "".join(f"#include <{name}.h>\n" for name in ("dlfcn", "errno", "fnmatch", "stdio", "stdlib", "syscall"))
    declarations = 'extern "C" int raise(int); extern "C" long readlink(const char*, char*, size_t);\n'
    words = [compiler, "-shared", "-fPIC", "-xc++", "-", "-ldl", "-o", folder / "library.so"]
    subprocess.run(words, input=headers + declarations + source, text=True, check=True)
    return os.environ | {"LD_PRELOAD": str(folder / "library.so"), "ASAN_OPTIONS": "verify_asan_link_order=0"}


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM])
@pytest.mark.parametrize("step", [1, 2, 3])
def test_a_kill_while_replacing_a_model_and_its_data_in_place(killer, step, how):
    save(linear(), "work/m.onnx", external=True)
    shutil.copytree("work", "original")
    words = ["optimize", "work/m.onnx", "-o", "work/m.onnx", "-e", "--overwrite"]
    run(*words, status=-how, env=killer | {"KILL_AT": str(step), "KILL_WITH": str(int(how))})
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


FILE_SYSTEMS = pytest.mark.parametrize("system", [{}, {"LIKE_NFS": "1"}], ids=["local", "network"])


@FILE_SYSTEMS
@pytest.mark.parametrize(
    ("command", "mine"),
    [
        ("optimize in/m.onnx -o o.onnx", "o.onnx"),
        ("optimize in/m.onnx -o o.onnx -e", "o.onnx"),
        ("optimize in/m.onnx -o o.onnx -e", "o.onnx.data"),
        ("edit in/m.onnx -o o.onnx --rename x=z", "o.onnx"),
        ("optimize in -o out", "out/m.onnx"),
        ("run in/m.onnx -o out", "out/notes.txt"),
        ("compare in/m.onnx in/m.onnx --report r.html", "r.html"),
    ],
)
def test_a_file_saved_during_the_run_is_not_replaced(meddler, system, command, mine):
    save(linear(), "in/m.onnx")
    Path("out").mkdir()
    before = files()
    run(*command.split(), status=2, env=meddler | system | {"AT": "*", "DO": f"echo mine > {mine}"})
    assert files() == before | {mine: b"mine\n"}


@FILE_SYSTEMS
def test_a_file_saved_while_a_folder_is_swapped_stays(meddler, system):
    save(linear(), "in/a/m.onnx")
    run("optimize", "in", "-o", "out")
    Path("out/notes").write_text("old")
    saving = "echo late > out/a/late; mkdir out/empty; echo new > new; mv new out/notes"
    run("optimize", "in", "-o", "out", "--overwrite", env=meddler | system | {"AT": "*/.merging", "DO": saving})
    assert (Path("out/a/late").read_text(), Path("out/notes").read_text()) == ("late\n", "new\n")
    assert Path("out/empty").is_dir()
    assert names_in() == ["in", "out"]


@FILE_SYSTEMS
def test_a_kill_just_after_a_swap_loses_nothing(meddler, system):
    save(linear(), "in/m.onnx")
    words = ["optimize", "in", "-o", "out", "--overwrite"]
    run(*words)
    Path("out/notes").write_text("mine")
    saving = "for old in .onnxsmith-*/out .onnxsmith-*/.replaced; do echo late > $old/late; done; kill -9 $PPID"
    run(*words, status=-signal.SIGKILL, env=meddler | system | {"AT": str(Path.cwd()), "DO": saving})
    assert names_in("out") == ["m.onnx", "notes"]
    run(*words)
    assert names_in("out") == ["late", "m.onnx", "notes"]
    assert names_in() == ["in", "out"]


def test_only_our_own_abandoned_folders_are_removed(meddler):
    words = ["optimize", save(linear(), "in.onnx"), "-o", "o.onnx"]
    run(*words, status=-signal.SIGKILL, env=meddler | {"AT": "*", "DO": "kill -9 $PPID"})
    [abandoned] = Path().glob(".onnxsmith-*")
    mine = [f"{abandoned}-copy", f"{abandoned.name.rpartition('-')[0]}-backup", ".onnxsmith-notes"]
    for name in mine:
        shutil.copytree(abandoned, name)
    run(*words)
    assert names_in() == sorted([*mine, "in.onnx", "o.onnx"])


def test_a_second_writer_waits_until_a_model_and_its_data_are_both_in_place(meddler):
    for seed, name in enumerate("ab"):
        save(linear(seed=seed), f"{name}.onnx")
    words = ["-o", "o.onnx", "-e", "--overwrite", "--no-verify"]
    run("optimize", "a.onnx", *words)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}

    def paused_at(path, model):
        """It goes on when its standard input is closed."""
        pause = meddler | {"AT": path, "DO": "echo paused; cat"}
        process = subprocess.Popen([EXECUTABLE, "optimize", model, *words], env=pause, **pipes)
        assert process.stdout.readline() == b"paused\n"
        return process

    # One is about to publish, and the other is between its renames.
    with paused_at("*.data", "b.onnx") as second, paused_at(str(Path.cwd()), "a.onnx") as first:
        with next(Path().glob(".onnxsmith-*-lock")).open() as lock, pytest.raises(BlockingIOError):
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        second.stdin.close()
        first.communicate()
        second.stdout.read()
    assert (first.returncode, second.returncode) == (0, 0)
    assert report("compare", "b.onnx", "o.onnx")["same"]
    assert names_in() == ["a.onnx", "b.onnx", "o.onnx", "o.onnx.data"]


@pytest.mark.parametrize(("size", "flags"), [(64, ["--no-verify"]), (2100, [])])
def test_a_fresh_output_is_on_disk_before_it_has_its_name(meddler, size, flags):
    run("optimize", save(linear(size), "in.onnx"), "-o", "o.onnx", "-e", *flags, env=meddler | {"LOG": "log"})
    calls = [(line.split()[0], Path(line).name) for line in Path("log").read_text().splitlines()]
    flushes = [("flush", "o.onnx"), ("flush", "o.onnx.data")]
    # The data file is flushed during the check too, when the disk is idle.
    early = [] if "--no-verify" in flags else flushes[1:]
    assert calls == [*early, *flushes, ("rename", "o.onnx.data"), ("rename", "o.onnx"), ("flush", Path.cwd().name)]


def test_every_file_of_a_fresh_folder_is_flushed_while_it_is_staged(meddler):
    save(linear(), "in/m.onnx").with_name("config.json").write_text("{}")
    run("optimize", "in", "-o", "out", env=meddler | {"LOG": "log"})
    staged = {Path(line).name for line in Path("log").read_text().splitlines() if "/.onnxsmith-" in line}
    assert staged >= {"m.onnx", "config.json", "out"}


@pytest.mark.parametrize("entry", [[EXECUTABLE], [sys.executable, "-m", "onnxsmith"]], ids=["native", "python"])
@pytest.mark.parametrize("words", ["inspect m.onnx", "inspect m.onnx --json", "--help", "inspect hf://bad --json"])
@pytest.mark.parametrize("redirection", [">/dev/full", ">&-"])
def test_a_failed_write_to_standard_output_is_a_failure(entry, words, redirection):
    save(linear(), "m.onnx")
    done = subprocess.run(
        ["sh", "-c", f'"$@" {words} {redirection}', "sh", *entry],
        env=os.environ | {"PYTHONPATH": str(ROOT / "python")},
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 2
    assert ("hf://bad" if "hf://" in words else "standard output") in done.stderr


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("optimize m.onnx -o --overwrite", "--output needs a value, and --overwrite is a flag"),
        ("optimize m.onnx --output= --overwrite", "--output needs a value"),
        ("optimize m.onnx -vo -e", "--output needs a value"),
        ("optimize m.onnx -o o.onnx --reproducer --no_verify", "--reproducer needs a value"),
        ("quantize m.onnx -o o.onnx --exclude --overwrite", "--exclude needs a value"),
        ("edit m.onnx -o o.onnx --metadata --tolerance=1", "--metadata needs a value"),
        ("run m.onnx -o --json", "--output needs a value"),
        ("cache prune --cache --all", "--cache needs a value"),
        ("optimize m.onnx -o o.onnx --report m.onnx/r.html", "Not a directory"),
        ("optimize m.onnx -o o.onnx --report /proc/r.html", "/proc/r.html"),
        (f"optimize m.onnx -o o.onnx --report new/{'r' * 300}.html", "too long"),
        ("optimize m.onnx -o o.onnx --report o.onnx/r.html", "the output needs that name"),
        ("optimize m.onnx -o o.html --report o.html", "the output needs that name"),
    ],
)
def test_a_flag_as_a_value_and_an_unwritable_report_are_refused_before_any_work(words, cause):
    save(linear(), "m.onnx")
    assert cause in run(*words.split(), status=2).stderr
    assert names_in() == ["m.onnx"]


def test_a_value_that_starts_with_a_dash_can_be_given():
    save(linear(), "-m.onnx")
    run("optimize", "--output=-o.onnx", "--", "-m.onnx")
    assert Path("-o.onnx").exists()
