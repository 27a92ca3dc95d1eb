"""Runs the examples of the manual, and compares the output that a page shows with the real one.

As a script, it rewrites the outputs that no longer match, in all pages or in those that are named. Pages with `client`
blocks need the environment of tests/clients/manual.

The blocks of a page run in order, in one scratch folder that has a copy of examples/. The words after a block's
language say what happens to it:

    sh, python            It runs. A command that ends in `# exits N` must have that exit status, and any other 0.
    sh client             It needs a download or PyTorch, so only tests/clients/manual runs it. Tutorials imply this.
    sh not-run="WHY"      It cannot run in CI. Its flags, make targets and pip extras are checked. C++ is compiled.
    text, json            It is the output of the block before it. `from=X` and `until=Y` show only the lines from the
                          first that starts with X, and before the next that starts with Y.
    toml file=NAME        It is saved under that name, for a later block that names it. Any language will do.
    cpp excerpt=PATH      It is a piece of that file, which another test builds and runs. Any language will do.
"""

import functools
import math
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import textwrap
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
EXECUTABLE = Path(os.environ.get("ONNXSMITH_EXECUTABLE", ROOT / "build/release/onnxsmith")).absolute()
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]

FENCED = re.compile(r"^```(?P<info>[^\n]*)\n(?P<text>.*?)^```$", re.DOTALL | re.MULTILINE)
OPTIONS = {"client", "not-run", "from", "until", "file", "excerpt"}
NUMBER = r"-?\d+(?:\.\d+)?(?:e[-+]\d+)?"
DECIMAL = re.compile(r"(?<![\w./])-?\d+\.\d+(?![\w./])")
# What differs between runs, processors or releases of ONNX Runtime.
MASKED = re.compile(
    "|".join(
        [
            r"(?m:^Speed .*)",
            rf"\b{NUMBER} times\b(?=  )",
            rf"(?:neighbours:|token:|rate|unseen:|  ) ?{NUMBER}%|\({NUMBER}%",
            rf"\b{NUMBER} m?s\b",
            r"ONNX Runtime \d+\.\d+\.\d+",
            r"among the worst layers: .*",
            rf"(?:error|divergence|agreement) {NUMBER}",
            r"(?<!limit )\b\d\.\d+e[-+]\d+",
        ]
    )
)


@dataclass
class Block:
    page: Path
    line: int
    span: tuple[int, int]
    language: str
    options: dict[str, str]
    text: str
    output: "Block | None" = None

    def __str__(self):
        return f"{self.page.name}:{self.line}"

    @property
    def runs(self):
        return self.language in ("sh", "python") and not self.options.keys() & {"not-run", "file", "excerpt"}

    @property
    def needs_client(self):
        return self.runs and ("client" in self.options or self.page.parent.name == "tutorials")


def name_of(page):
    return str(page.relative_to(ROOT))


def prose_of(page):
    return FENCED.sub("", page.read_text())


def blocks_of(page):
    """Outputs are attached to the blocks that print them. Fails if nothing would run or check a block."""
    source = page.read_text()
    assert not re.search(r"^[\s>]*(```|~~~)|\n\n {4,}\S", prose_of(page), re.MULTILINE), (
        f"{page.name}: a code block must be fenced with ``` at the start of a line"
    )
    blocks = []
    for found in FENCED.finditer(source):
        language, *words = shlex.split(found["info"]) or [""]
        options = dict(word.partition("=")[::2] for word in words)
        block = Block(
            page, source.count("\n", 0, found.start()) + 1, found.span("text"), language, options, found["text"]
        )
        assert options.keys() <= OPTIONS, f"{block}: the options of a block are {sorted(OPTIONS)}"
        if language in ("text", "json") and "file" not in options:
            assert blocks and blocks[-1].runs and not blocks[-1].output, f"{block}: nothing prints this output"
            blocks[-1].output = block
        else:
            is_checked = options.get("not-run") and language in ("sh", "cpp")
            assert block.runs or is_checked or options.keys() & {"file", "excerpt"}, f"{block}: nothing runs this block"
            blocks.append(block)
    for i, block in enumerate(blocks):
        if name := block.options.get("file"):
            assert any(later.runs and name in later.text for later in blocks[i:]), f"{block}: nothing reads {name}"
    return blocks


def commands_in(block):
    return [line for line in block.text.replace("\\\n", "").splitlines() if shlex.split(line, comments=True)]


@functools.cache
def help_of(*command):
    return subprocess.check_output([EXECUTABLE, *command, "--help"], text=True)


def subcommands():
    return re.findall(r"(?m)^  ([a-z][a-z-]+) ", help_of())


@functools.cache
def has_flag(command, flag):
    """Asks the parser, since --help leaves out the flags that come from other tools."""
    with tempfile.TemporaryDirectory() as folder:
        words = [EXECUTABLE, command, flag]
        return "there is no option" not in subprocess.run(words, cwd=folder, capture_output=True, text=True).stderr


def flags_in(text):
    return re.findall(r"(?<![\w=-])--?[a-z][\w-]*", text)


def check_command(block, line):
    words = shlex.split(line, comments=True)
    if words[0] == "onnxsmith":
        assert words[1] in subcommands(), f"{block}: there is no command {words[1]}"
        for flag in flags_in(" ".join(words)):
            assert has_flag(words[1], flag), f"{block}: {words[1]} has no flag {flag}"
    elif words[0] == "make":
        assert f"\n{words[1]}:" in (ROOT / "Makefile").read_text(), f"{block}: there is no target {words[1]}"
    else:
        assert "pip install" in line or "-m venv" in line, f"{block}: nothing checks {line}"
        section = (ROOT / "pyproject.toml").read_text().split("optional-dependencies]")[1].split("\n[")[0]
        known = set(re.findall(r"(?m)^(\w+) = ", section))
        for extras in re.findall(r"(?:\.|onnxsmith)\[(.*?)\]", line):
            assert set(extras.split(",")) <= known, f"{block}: there is no extra {extras}"


def check_without_running(block):
    if path := block.options.get("excerpt"):
        whole, piece = (re.sub(r"(?m)^ +", "", text) for text in ((ROOT / path).read_text(), block.text))
        assert piece in whole, f"{block}: {path} does not hold this"
    elif block.language == "cpp":
        words = [ROOT / ".deps/bin/c++", "-std=c++17", "-fsyntax-only", "-I", ROOT / "include", "-x", "c++", "-"]
        subprocess.run(words, input=block.text, text=True, check=True)
    elif "not-run" in block.options:
        for line in commands_in(block):
            check_command(block, line)


def prepare(folder):
    """Returns a working folder, and an environment where `onnxsmith` and `python` are those under test."""
    shutil.copytree(ROOT / "examples", folder / "work/examples")
    (folder / "bin").mkdir()
    for name, arguments in {"python": "", "onnxsmith": "-m onnxsmith"}.items():
        (folder / "bin" / name).write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} {arguments} "$@"\n')
        (folder / "bin" / name).chmod(0o755)
    return folder / "work", {
        **os.environ,
        "PATH": f"{folder / 'bin'}{os.pathsep}{os.environ['PATH']}",
        "PYTHONPATH": str(ROOT / "python"),
        "ONNXSMITH_EXECUTABLE": str(EXECUTABLE),
        "ONNXSMITH_CACHE": str(folder / "cache"),
    }


def execute(block, folder, environment):
    """What the block prints, with relative paths. Of standard error, only onnxsmith's own messages count."""
    is_shell = block.language == "sh"
    printed = ""
    for program in commands_in(block) if is_shell else [block.text]:
        words = ["bash", "-o", "pipefail", "-c", program] if is_shell else [sys.executable, "-c", program]
        done = subprocess.run(words, cwd=folder, env=environment, capture_output=True, text=True)
        status = re.search(r"# exits (\d)$", program)
        assert done.returncode == (int(status[1]) if status else 0), (
            f"{block}: exit status {done.returncode} from\n{program}\n{done.stdout}{done.stderr}"
        )
        printed += "".join(re.findall(r"(?m)^(?:note|warning): .*\n", done.stderr))
        printed += done.stdout + "".join(re.findall(r"(?ms)^error: .*", done.stderr))
    return printed.replace(f"{folder.resolve()}/", "")


def excerpt(printed, block):
    lines = printed.splitlines()

    def find(option, first):
        starts = [i for i in range(first, len(lines)) if lines[i].lstrip().startswith(block.options[option])]
        assert starts, f"{block}: no line starts with '{block.options[option]}' in\n{printed}"
        return starts[0]

    start = find("from", 0) if "from" in block.options else 0
    end = find("until", start + 1) if "until" in block.options else len(lines)
    shown = "\n".join(lines[start:end]).strip("\n") + "\n"
    return ("...\n" if start > 0 else "") + shown + ("...\n" if end < len(lines) else "")


def matches(shown, real):
    """Decimal fractions that are not masked, such as a cosine, may differ by 0.02 or by 2%."""
    texts = [re.sub(" +", " ", MASKED.sub("#", text)) for text in (shown, real)]
    if DECIMAL.sub("#", texts[0]) != DECIMAL.sub("#", texts[1]):
        return False
    pairs = zip(*(map(float, DECIMAL.findall(text)) for text in texts), strict=False)
    return all(math.isclose(a, b, rel_tol=0.02, abs_tol=0.02) for a, b in pairs)


def stale_outputs(page, folder, *, as_client):
    """Runs a page, and returns each output block that does not match, with the text that it should have."""
    work, environment = prepare(folder)
    if not as_client:
        environment["HF_HUB_OFFLINE"] = "1"
    stale = []
    for block in blocks_of(page):
        if name := block.options.get("file"):
            (work / name).write_text(block.text)
        elif block.runs and (as_client or not block.needs_client):
            printed = execute(block, work, environment)
            if block.output and not matches(block.output.text, real := excerpt(printed, block.output)):
                stale.append((block.output, real))
    return stale


def check_page(page, folder, *, as_client):
    stale = stale_outputs(page, folder, as_client=as_client)
    assert not stale, "python tests/python/manual.py refreshes these outputs:\n" + "".join(
        f"{block} shows\n{textwrap.indent(block.text, '  ')}instead of\n{textwrap.indent(real, '  ')}"
        for block, real in stale
    )


def refresh(page):
    with tempfile.TemporaryDirectory() as folder:
        stale = stale_outputs(page, Path(folder), as_client=True)
    source = page.read_text()
    for block, real in reversed(stale):
        source = source[: block.span[0]] + real + source[block.span[1] :]
    if stale:
        page.write_text(source)
    return len(stale)


if __name__ == "__main__":
    for each in [Path(name).resolve() for name in sys.argv[1:]] or PAGES:
        if any(block.output for block in blocks_of(each)):
            print(f"{name_of(each)}: {refresh(each)} refreshed", flush=True)
