"""Samples. A seed selects the same records as in PySpark."""

from __future__ import annotations

import sys
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import accumulate, pairwise
from random import Random
from typing import TYPE_CHECKING

from firesteel import _sampling
from firesteel.rdd._types import K, T, V

if TYPE_CHECKING:
    from firesteel.rdd import RDD


def sample(self: RDD[T], withReplacement: bool, fraction: float, seed: int | None = None) -> RDD[T]:
    """Keeps each record with the probability `fraction`, or that often on average."""
    if not fraction >= 0:
        raise ValueError("the fraction must not be negative")
    select = partial(
        _sampling.sample, withReplacement, lambda _: fraction, _sampling.seed_or_random(seed)
    )
    return self.mapPartitionsWithIndex(select, True)


def sampleByKey(
    self: RDD[tuple[K, V]],
    withReplacement: bool,
    fractions: Mapping[K, float],
    seed: int | None = None,
) -> RDD[tuple[K, V]]:
    """Like `sample`, with a fraction for each key."""
    if not all(fraction >= 0 for fraction in fractions.values()):
        raise ValueError("a fraction must not be negative")
    seed = _sampling.seed_or_random(seed)
    select = partial(_sampling.sample, withReplacement, lambda pair: fractions[pair[0]], seed)
    return self.mapPartitionsWithIndex(select, True)


def randomSplit(self: RDD[T], weights: Sequence[float], seed: int | None = None) -> list[RDD[T]]:
    """An RDD for each weight. Each record goes to exactly one."""
    total = float(sum(weights))
    if not (total > 0 and all(weight >= 0 for weight in weights)):
        raise ValueError("weights must not be negative, and their sum must be positive")
    seed = _sampling.seed_or_random(seed, 2**32 - 1)
    bands = pairwise([0.0, *accumulate(weight / total for weight in weights)])
    return [
        self.mapPartitionsWithIndex(partial(_sampling.band, *band, seed), True) for band in bands
    ]


def takeSample(self: RDD[T], withReplacement: bool, num: int, seed: int | None = None) -> list[T]:
    """Exactly `num` random records, or all if there are fewer and none may repeat."""
    if num < 0:
        raise ValueError("Sample size cannot be negative.")
    if num > sys.maxsize // 2:
        raise ValueError(f"Sample size cannot be greater than {sys.maxsize // 2}.")
    total = self.count() if num else 0
    if total == 0:
        return []
    random = Random(seed)
    if num >= total and not withReplacement:
        records = self.collect()
    else:
        fraction = _sampling.sufficient_fraction(num, total, withReplacement)
        while len(records := sample(self, withReplacement, fraction, seed).collect()) < num:
            seed = random.randint(0, sys.maxsize)
    random.shuffle(records)
    return records[:num]
