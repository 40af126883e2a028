"""The same tasks as plain Python on one core. Usage: loop_jobs.py TASK INPUT OUTPUT."""

import sys
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path


def wordcount(lines: Iterable[str]) -> Iterable[str]:
    counts: defaultdict[str, int] = defaultdict(int)
    for line in lines:
        for word in line.split():
            counts[word] += 1
    return (f"{word}\t{count}\n" for word, count in counts.items())


def sort(lines: Iterable[str]) -> Iterable[str]:
    return sorted(lines)


def group(lines: Iterable[str]) -> Iterable[str]:
    users: defaultdict[str, list[tuple[str, int]]] = defaultdict(list)
    for line in lines:
        user, item, cents = line.split(",")
        users[user].append((item, int(cents)))
    for user, orders in users.items():
        yield f"{(user, (len({item for item, _ in orders}), sum(cents for _, cents in orders)))}\n"


if __name__ == "__main__":
    task, source, output = sys.argv[1:]
    with Path(source).open() as lines, Path(output).open("w") as file:
        file.writelines(globals()[task](lines))
