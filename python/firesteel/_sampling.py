"""Random draws in PySpark's order, so that a seed selects the same records."""

import math
import sys
from collections.abc import Callable, Iterable, Iterator
from itertools import repeat
from random import Random, randint
from typing import TypeVar

T = TypeVar("T")


def seed_or_random(seed: int | None, largest: int = sys.maxsize) -> int:
    """The module's own generator decides, so that `random.seed` makes a program repeat."""
    return randint(0, largest) if seed is None else seed


def generator(seed: int, partition: int) -> Random:
    random = Random(seed ^ partition)
    # The first draws of neighbouring seeds are alike.
    for _ in range(10):
        random.randint(0, 1)
    return random


def _poisson(random: Random, mean: float) -> int:
    events = 0
    if mean < 20:
        product, floor = random.random(), math.exp(-mean)
        while product > floor:
            events, product = events + 1, product * random.random()
    else:
        time = random.expovariate(mean)
        while time < 1:
            events, time = events + 1, time + random.expovariate(mean)
    return events


def sample(
    with_replacement: bool,
    fraction_of: Callable[[T], float],
    seed: int,
    partition: int,
    records: Iterable[T],
) -> Iterator[T]:
    random = generator(seed, partition)
    for record in records:
        if with_replacement:
            yield from repeat(record, _poisson(random, fraction_of(record)))
        elif random.random() < fraction_of(record):
            yield record


def band(low: float, high: float, seed: int, partition: int, records: Iterable[T]) -> Iterator[T]:
    draw = generator(seed, partition).random
    return (record for record in records if low <= draw() < high)


def sufficient_fraction(wanted: int, total: int, with_replacement: bool) -> float:
    """A fraction that nearly always gives at least `wanted` of `total` records."""
    fraction = wanted / total
    if with_replacement:
        return fraction + (9 if wanted < 12 else 5) * math.sqrt(fraction / total)
    margin = -math.log(5e-5) / total
    return min(1, fraction + margin + math.sqrt(margin * margin + 2 * margin * fraction))
