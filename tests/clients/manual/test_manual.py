"""The tutorials, and the other pages whose examples need a download or PyTorch."""

import sys
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).parents[2] / "python"))
import manual

PAGES = [page for page in manual.PAGES if any(block.needs_client for block in manual.blocks_of(page))]


@pytest.mark.parametrize("page", PAGES, ids=manual.name_of)
def test_examples_run_and_print_what_the_page_shows(page, tmp_path):
    manual.check_page(page, tmp_path, as_client=True)
