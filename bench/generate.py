"""Seeded inputs: `python -m bench.generate KIND BYTES PATH` writes whole lines up to that size."""

import itertools
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

SEED = 1
VOCABULARY = 1_000_000
LINES_PER_BLOCK = 20_000
# Each letter appears about as often as it does in a hundred letters of English.
LETTERS = (
    b"aaaaaaaabbcccddddeeeeeeeeeeeeffgghhhhhhiiiiiiijkllllmm"
    b"nnnnnnnoooooooppqrrrrrrsssssstttttttttuuuvwwxyyz"
)


def zipf(rng: Generator, choices: int, count: int) -> NDArray[np.int64]:
    """Indexes below `choices`, where the k-th comes up in proportion to about 1/k."""
    ranks: NDArray[np.float64] = np.exp(rng.random(count) * np.log(choices + 1))
    return ranks.astype(np.int64) - 1


def vocabulary(rng: Generator, size: int) -> list[bytes]:
    """Distinct words, commonest first. As in English, they average 5 letters in running text
    and 8 in the list, with a tail past 20."""
    words: dict[bytes, None] = {}
    while len(words) < size:
        ranks = np.arange(len(words), size) + 1
        ends = np.cumsum(1 + rng.poisson(0.8 + 0.5 * np.log(ranks))).tolist()
        letters = rng.choice(np.frombuffer(LETTERS, np.uint8), ends[-1]).tobytes()
        words |= {letters[start:end]: None for start, end in zip([0, *ends], ends, strict=False)}
    return list(words)


def text(rng: Generator) -> Iterator[bytes]:
    """Lines of 10 to 15 words with Zipf frequencies."""
    words = vocabulary(rng, VOCABULARY)
    tokens = np.array([word + end for end in (b" ", b"\n") for word in words], dtype=object)
    while True:
        line_ends = np.cumsum(rng.integers(10, 16, LINES_PER_BLOCK))
        picks = zipf(rng, VOCABULARY, line_ends[-1])
        picks[line_ends - 1] += VOCABULARY
        yield b"".join(tokens[picks].tolist())


def lines(rng: Generator) -> Iterator[bytes]:
    """Lines of 99 random printable ASCII characters and a line feed."""
    while True:
        block = rng.integers(ord(" "), ord("~") + 1, (LINES_PER_BLOCK, 100), dtype=np.uint8)
        block[:, -1] = ord("\n")
        yield block.tobytes()


def urls(rng: Generator) -> Iterator[bytes]:
    """Pages in 5,000 folders on 20 hosts, so that neighbours share 60 bytes or so."""

    def pick(choices: Sequence[bytes], count: int) -> list[bytes]:
        return [choices[index] for index in zipf(rng, len(choices), count).tolist()]

    words = [word for word in vocabulary(rng, 50_000) if len(word) >= 6]
    hosts = [b"https://www.%s.example.com" % word for word in words[:20]]
    levels = (pick(choices, 5_000) for choices in (hosts, words[:10], words[:100], words, words))
    folders = [b"/".join(path) for path in zip(*levels, strict=True)]
    while True:
        names = (pick(choices, LINES_PER_BLOCK) for choices in (folders, words, words))
        ids = rng.integers(10**9, size=LINES_PER_BLOCK).tolist()
        yield b"".join(b"%s/%s-%s.html?id=%d\n" % page for page in zip(*names, ids, strict=True))


def orders(rng: Generator) -> Iterator[bytes]:
    """Lines of `user,item,cents`, for 200,000 users and 10,000 items with Zipf frequencies."""
    items = vocabulary(rng, 10_000)
    while True:
        users = rng.integers(200_000, size=LINES_PER_BLOCK).tolist()
        picks = zipf(rng, len(items), LINES_PER_BLOCK).tolist()
        prices = rng.integers(100, 100_000, LINES_PER_BLOCK).tolist()
        rows = zip(users, picks, prices, strict=True)
        yield b"".join(b"user-%06d,%s,%d\n" % (user, items[i], cents) for user, i, cents in rows)


def edges(rng: Generator) -> Iterator[bytes]:
    """Links between 100,000 pages, whose targets have Zipf frequencies."""
    while True:
        sources = rng.integers(100_000, size=LINES_PER_BLOCK).tolist()
        targets = zipf(rng, 100_000, LINES_PER_BLOCK).tolist()
        yield b"".join(b"%d %d\n" % link for link in zip(sources, targets, strict=True))


def sales(rng: Generator) -> Iterator[bytes]:
    """CSV with a header, for 10,000 items with Zipf frequencies. One note in ten is not empty,
    and half of those are quoted for their comma."""
    items = vocabulary(rng, 10_000)
    days = np.arange("2020-01-01", "2025-01-01", dtype="datetime64[D]").astype("S10").tolist()
    notes = [b"gift wrapped", b'"late, and damaged"', *[b""] * 18]
    yield b"id,day,user,item,kilos,cents,note\n"
    for first in itertools.count(step=LINES_PER_BLOCK):
        columns = (
            range(first, first + LINES_PER_BLOCK),
            [days[day] for day in rng.integers(len(days), size=LINES_PER_BLOCK).tolist()],
            rng.integers(200_000, size=LINES_PER_BLOCK).tolist(),
            [items[item] for item in zipf(rng, len(items), LINES_PER_BLOCK).tolist()],
            rng.uniform(0, 50, LINES_PER_BLOCK).tolist(),
            rng.integers(100, 100_000, LINES_PER_BLOCK).tolist(),
            [notes[note] for note in rng.integers(len(notes), size=LINES_PER_BLOCK).tolist()],
        )
        yield b"".join(b"%d,%s,user-%06d,%s,%.2f,%d,%s\n" % r for r in zip(*columns, strict=True))


KINDS: dict[str, Callable[[Generator], Iterator[bytes]]] = {
    "text": text,
    "lines": lines,
    "urls": urls,
    "orders": orders,
    "edges": edges,
    "sales.csv": sales,
    "sales.parquet": sales,
}


def write(kind: str, size: int, path: Path) -> None:
    """Stop at the first line end from `size` on. The file appears whole or not at all."""
    partial = path.with_suffix(".partial")
    with partial.open("wb") as file:
        for block in KINDS[kind](np.random.default_rng(SEED)):
            missing = size - file.tell()
            if missing <= len(block):
                file.write(block[: block.index(b"\n", missing - 1) + 1])
                break
            file.write(block)
    if kind.endswith(".parquet"):
        import duckdb

        # The same rows, laid out as DuckDB lays them out by default.
        duckdb.execute("SET enable_progress_bar = false")
        converted = path.with_suffix(".converted")
        duckdb.read_csv(str(partial)).write_parquet(str(converted))
        converted.rename(partial)
    partial.rename(path)


if __name__ == "__main__":
    write(sys.argv[1], int(sys.argv[2]), Path(sys.argv[3]))
