"""Chains of operators against a plain-Python model."""

import pytest
from chains import check_against_model


@pytest.mark.parametrize("first_seed", range(0, 150, 30))
def test_chains_agree_with_the_model(sc, first_seed):
    for seed in range(first_seed, first_seed + 30):
        check_against_model(sc, seed)
