"""The HTML report in Firefox. $FIREFOX_PREFIX is a conda environment with firefox and geckodriver."""

import os
import tempfile
from pathlib import Path

import onnxsmith
import pytest
from selenium import webdriver


@pytest.fixture
def browser():
    programs = Path(os.environ["FIREFOX_PREFIX"], "bin")
    options = webdriver.FirefoxOptions()
    options.binary_location = str(programs / "FirefoxApp/firefox")
    options.add_argument("--headless")
    libraries = {**os.environ, "LD_LIBRARY_PATH": str(programs.parent / "lib")}
    with webdriver.Firefox(options, webdriver.FirefoxService(str(programs / "geckodriver"), env=libraries)) as driver:
        yield driver


def test_the_page_opens_with_the_answers(browser, sentences):
    model = "hf://Xenova/all-MiniLM-L6-v2/onnx/model.onnx"
    result = onnxsmith.optimize(
        model, "<b>.onnx", precision="auto", min_agreement=0.9, data=sentences[:32], report="r.html"
    )
    browser.get(Path("r.html").absolute().as_uri())

    def texts(selector):
        return [each.text for each in browser.find_elements("css selector", selector)]

    assert texts("h1") == ["<b>.onnx for cpu"]
    assert texts("section p") == list(result.report["summary"].values())
    assert texts("h3")[:4] == ["Speed", "Size", "Quality", "The trade-off"]
    times = next(each for each in texts("h3")[4:] if each != "Warnings")
    assert times.startswith("Time by operator") and "→" in times
    assert texts(".good") and texts("svg:first-of-type circle") and not texts("svg:first-of-type :is(.over, .limit)")
    assert tempfile.gettempdir() not in browser.page_source and ".cache" not in browser.page_source
    for width in (1200, 500):
        browser.set_window_size(width, 900)
        assert browser.execute_script("const e = document.documentElement; return e.scrollWidth <= e.clientWidth")
        assert browser.find_elements("css selector", "section")[-1].rect["y"] < 600
