import pytest
from random_graphs import fault_of


@pytest.mark.parametrize("first", range(0, 300, 20))
def test_every_target_computes_what_the_original_does(first):
    assert [fault for seed in range(first, first + 20) if (fault := fault_of(seed, "."))] == []
