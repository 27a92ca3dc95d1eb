"""The manual against the product: its examples that need no download, and the flags and links in its prose."""

import re

import manual
import pytest
from conftest import EXAMPLE, report
from manual import PAGES, ROOT


def for_pages(pages):
    return pytest.mark.parametrize("page", pages, ids=manual.name_of)


@for_pages(PAGES)
def test_examples_run_and_print_what_the_page_shows(page, tmp_path):
    for block in manual.blocks_of(page):
        manual.check_without_running(block)
    manual.check_page(page, tmp_path, as_client=False)


@for_pages(PAGES)
def test_flags_in_the_prose_exist(page):
    for code in re.findall(r"`([^`]+)`", manual.prose_of(page)):
        first = code.removeprefix("onnxsmith ").split()[0]
        if first in manual.subcommands() or first.startswith("--"):
            commands = manual.subcommands() if first.startswith("--") else [first]
            for flag in manual.flags_in(code):
                is_listed = any(flag in manual.flags_in(manual.help_of(command)) for command in commands)
                assert is_listed or any(manual.has_flag(command, flag) for command in commands), f"{flag} in `{code}`"


def test_every_rule_is_documented():
    listed = re.search(r"Rules: ([a-z,\s-]+?)\n +-", manual.help_of("optimize"))
    prose = "".join(map(manual.prose_of, PAGES))
    assert [rule for rule in re.findall(r"[a-z-]+", listed[1]) if f"{rule}`" not in prose] == []


def keys_in(value):
    """Without the keys that are names from the model, such as those of its operators."""
    if isinstance(value, list):
        return {key for each in value for key in keys_in(each)}
    if not isinstance(value, dict):
        return set()
    by_name = ("operators", "rules", "opsets", "weight_bytes_by_type", "metadata")
    return set(value) | keys_in([each for key, each in value.items() if not key.startswith(by_name)])


@pytest.mark.parametrize(
    "command",
    [
        "optimize MODEL -o a.onnx --target cuda --precision fp16 --explain",
        "optimize MODEL -o a.onnx --precision int4",
        "optimize MODEL -o parts --target rk3588 --dim batch=1,sequence=8 --split auto",
        "inspect MODEL --cuts",
        "compare MODEL MODEL --layers",
        "make-tests MODEL --scope attention/self -o cases",
        "run MODEL",
        "bench MODEL MODEL --runs 2",
    ],
)
def test_json_keys_are_documented(command):
    printed = report(*(EXAMPLE if word == "MODEL" else word for word in command.split()))
    documented = set(re.findall(r"`([^`]+)`", "".join(map(manual.prose_of, PAGES))))
    assert keys_in(printed) - documented == set()
    assert not isinstance(printed.get("inputs"), str) or printed["inputs"] in documented


@for_pages([*PAGES, ROOT / "CHANGELOG.md", ROOT / "CONTRIBUTING.md"])
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", manual.prose_of(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", manual.prose_of(target))
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings], path


@pytest.mark.parametrize(
    ("source", "complaint"),
    [
        ("```yaml\na: 1\n```\n", "nothing runs"),
        ("```\nonnxsmith inspect a.onnx\n```\n", "nothing runs"),
        ("```sh not-run\nmake test\n```\n", "nothing runs"),
        ("Type:\n\n    onnxsmith inspect a.onnx\n", "must be fenced"),
        ("```text\nWrote it\n```\n", "nothing prints"),
        ("```toml file=a.toml\nversion = 1\n```\n", "nothing reads"),
        ("```sh not-run=large\nonnxsmith optimize a.onnx --fastest\n```\n", "has no flag --fastest"),
        ("```sh not-run=slow\npip install '.[everything]'\n```\n", "no extra"),
        ("```cpp excerpt=examples/engine/embed.cpp\nengine.fly();\n```\n", "does not hold"),
        ("```sh\nonnxsmith inspect missing.onnx\n```\n", "exit status 2"),
        ("```sh\necho 81 nodes\n```\n```text\n80 nodes\n```\n", "refreshes these outputs"),
    ],
)
def test_a_wrong_page_fails(source, complaint, tmp_path):
    (page := tmp_path / "page.md").write_text(source)
    with pytest.raises(AssertionError, match=complaint):
        test_examples_run_and_print_what_the_page_shows(page, tmp_path)


def test_only_times_and_measured_digits_may_differ():
    shown = "cosine 0.99942, relative error 4.3e-07 (limit 1.0e-04), 90.3 MB in 2.45 s"
    assert manual.matches(shown, "cosine 0.99938, relative error 1.2e-06 (limit 1.0e-04), 90.3 MB in 11.07 s")
    for old, new in [("0.99942", "0.91"), ("1.0e-04", "1.0e-02"), ("90.3", "45.1"), ("cosine", "sine")]:
        assert not manual.matches(shown, shown.replace(old, new))


def test_refreshing_rewrites_only_the_stale_output(tmp_path):
    source = "```sh\necho in 2 s\n```\n```text\nin 1 s\n```\n```sh\nseq 4\n```\n```text from=2 until=4\n{}```\n"
    (page := tmp_path / "page.md").write_text(source.format("old\n"))
    assert manual.refresh(page) == 1
    assert page.read_text() == source.format("...\n2\n3\n...\n")
