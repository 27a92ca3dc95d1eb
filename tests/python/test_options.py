"""Flags, recipe keys and Python keywords all come from one table, and must keep to it."""

import importlib
import re
import sys
from pathlib import Path

import onnxsmith
import pytest
from conftest import EXAMPLE, EXECUTABLE, ROOT, report, run
from onnxsmith import _executable

sys.path.insert(0, str(ROOT / "scripts"))
generator = importlib.import_module("generate_options")
LISTING = generator.listing_of(EXECUTABLE)
# What a run may choose without changing what it makes, and so has no place in a recipe.
PER_RUN = {"overwrite", "report", "explain", "memory_limit", "runtime", "threads", "blame", "reproducer", "cache_dir"}
PER_RUN |= {"only"}


def rows(*commands, where="keyword"):
    return [pytest.param(c, row, id=f"{c}-{row[where]}") for c in commands for row in LISTING[c] if row[where]]


def sample(row):
    """A value that is not the default, and the flag that says the same."""
    names = "|".join(row["flags"])
    if row["type"] == "switch":
        return not row["flags"][0].startswith("--no-"), names
    choices = [choice for choice in row["choices"] if choice != row["default"]]
    value = choices[0] if choices else {"table": {"n": "7"}, "word": "w", "list": "w"}.get(row["type"], 2)
    value = 1 if row["keyword"] == "min_agreement" else value
    if row["type"] in ("file", "files"):
        value = "f"
    if row["keyword"] == "shapes":
        value = {"n": [7]}
    if row["keyword"] in ("min_cosine", "max_fp32"):
        value = 0.5
    return value, rf"({names})=(.*/)?{'n=7' if isinstance(value, dict) else value}"


def test_the_generated_files_are_current():
    for path, content in generator.generated(LISTING).items():
        assert path.read_text() == content, "run make options"


@pytest.mark.parametrize("command", LISTING)
def test_help_shows_the_flags_of_the_table_and_no_others(command):
    options = run(command, "--help").stdout.split("Examples:")[0]
    shown = set(re.findall(r"(?:^ {1,10}|, +)(--[a-z][a-z0-9-]*)", options, re.MULTILINE))
    assert shown - {"--help"} == {flag for row in LISTING[command] for flag in row["flags"] if flag.startswith("--")}


@pytest.mark.parametrize(("command", "row"), rows(*generator.FUNCTIONS))
def test_each_keyword_gives_its_flag(command, row, monkeypatch):
    def refuse(_, words, *__):
        raise LookupError(words)

    monkeypatch.setattr(_executable, "run", refuse)
    value, flag = sample(row)
    operands = ["a"] if command == "inspect" else ["a", "b"]
    with pytest.raises(LookupError) as call:
        getattr(onnxsmith, generator.FUNCTIONS[command])(*operands, **{row["keyword"]: value})
    (word,) = (word for word in call.value.args[0] if not word.startswith("--output=b"))
    assert re.fullmatch(flag, word)


@pytest.mark.parametrize("function", ["make_tests", "import_checkpoint"])
def test_a_keyword_that_the_command_lacks_is_refused(function):
    with pytest.raises(TypeError, match="external_data"):
        getattr(onnxsmith, function)("a", "b", external_data=True)


@pytest.mark.parametrize("command", ["optimize", "import", "export"])
def test_every_option_that_shapes_a_result_is_a_recipe_key(command):
    assert {row["keyword"] for row in LISTING[command] if row["keyword"] != row["recipe_key"]} <= PER_RUN


@pytest.mark.parametrize(("command", "row"), rows("optimize", "edit", where="recipe_key"))
def test_each_recipe_key_gives_its_flag(command, row):
    if row["type"] in ("file", "files") or row["keyword"] in ("compile", "check", "board"):
        pytest.skip("a path counts by its contents, and compiling asks for the toolkit's version")
    value, flag = sample(row)
    recipe = f'version = 1\noutput = "out"\n[components.m]\nonnx = "{EXAMPLE}"\n'
    recipe += 'precision = "int8"\n' * (row["keyword"] != "precision")
    recipe += "edit = {}\n" * (command == "edit" and "." not in row["recipe_key"])
    Path("r.toml").write_text(recipe.replace("edit = {}", 'edit.metadata = {k = "v"}'))
    before = keys_of_steps()
    spelled = "{n = 7}" if isinstance(value, dict) else repr(value).replace("True", "true").replace("False", "false")
    with Path("r.toml").open("a") as file:
        file.write(f"{row['recipe_key']} = {spelled}\n")
    assert keys_of_steps()[0] != before[0], flag


def keys_of_steps():
    return [step["key"] for step in report("build", "r.toml", "--cache", "cache", "--dry-run")["steps"]]


def test_quant_format_in_a_recipe_reaches_the_model():
    recipe = f'version = 1\noutput = "out"\n[components.m]\nonnx = "{EXAMPLE}"\nprecision = "int8"\n'
    Path("r.toml").write_text(recipe + 'quant_format = "QDQ"')
    onnxsmith.build("r.toml", cache="cache")
    operators = onnxsmith.inspect("out/m/tiny-bert.onnx").operators
    assert "DequantizeLinear" in operators and "com.microsoft::MatMulNBits" not in operators


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--precision fp166", "--precision cannot be 'fp166'; did you mean 'fp16'?"),
        ("--opset new", "--opset new: give a whole number"),
        ("--tolerance nan", "--tolerance nan: give a number from 0 up"),
        ("--threads 0", "--threads 0: choose from 1 to 1024"),
        ("--memory-limit 2X", "--memory-limit 2X: write a size such as 2G"),
    ],
)
def test_a_bad_value_is_refused_by_its_row(words, message):
    assert message in run("optimize", EXAMPLE, "-o", "a.onnx", *words.split(), status=2).stderr


@pytest.mark.parametrize("size", ["1.5G", "1500MB", "2 GiB", "2g", "3000000000"])
def test_sizes_as_people_type_them(size):
    assert report("optimize", EXAMPLE, "-o", "a.onnx", "--memory-limit", size)["verified"]


@pytest.mark.parametrize("nothing", [[], (), {}, None])
def test_an_empty_value_in_python_is_none(nothing):
    assert onnxsmith.edit(EXAMPLE, shapes=nothing, dims=nothing, rename=nothing, metadata={"k": "v"}).verified
