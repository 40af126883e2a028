"""The command line of the benchmark."""

import argparse
import os
import shlex
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import bench
from bench import report
from bench.contestants import Contestant
from bench.runner import Settings, input_of, run_workload
from bench.toolchain import BUILD, release_binary
from bench.workloads import WORKLOADS, Workload


def parse_arguments(workloads: list[Workload]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="bench/run",
        description=bench.__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )

    def add_selection(option: str, known: list[str]) -> None:
        def names(text: str) -> list[str]:
            chosen = text.split(",") if text else []
            if unknown := [name for name in chosen if name not in known]:
                raise argparse.ArgumentTypeError(f"{unknown[0]} is not one of {', '.join(known)}")
            return chosen

        hint = f"some of {','.join(known)} (default: all)"
        parser.add_argument(option, type=names, default=known, metavar="A,B", help=hint)

    def add_number(option: str, kind: Callable[[str], float], default: float, hint: str) -> None:
        def positive(text: str) -> float:
            if not 0 < kind(text) < float("inf"):
                raise ValueError
            return kind(text)

        hint += " (default: %(default)s)"
        parser.add_argument(option, type=positive, default=default, metavar="N", help=hint)

    add_selection("--only", [workload.name for workload in workloads])
    add_selection("--peers", sorted({peer.name for one in workloads for peer in one.peers}))
    add_number("--repeat", int, 3, "timed runs of each native contestant")
    add_number("--scale", float, 1, "factor on the size of the inputs")
    add_number("--threads", int, os.cpu_count() or 1, "threads for each contestant")
    parser.add_argument("--binary", type=Path, help="a firesteel to time, in place of building one")
    parser.add_argument(
        "--work-dir",
        type=Path,
        default=BUILD / "data",
        help="where inputs are kept and outputs written (default: target/bench/data)",
    )
    return parser.parse_args()


def run(workloads: list[Workload]) -> None:
    arguments = parse_arguments(workloads)
    settings = Settings(
        binary=arguments.binary.resolve(strict=True) if arguments.binary else release_binary(),
        work_dir=arguments.work_dir.resolve(),
        peers=arguments.peers,
        threads=arguments.threads,
        repeat=arguments.repeat,
        scale=arguments.scale,
    )
    peers: list[Contestant] = []
    for workload in workloads:
        if workload.name in arguments.only:
            source = input_of(workload, settings)
            results = run_workload(workload, source, settings)
            print(report.table(workload, source.stat().st_size, results), flush=True)
            peers += [result.contestant for result in results[1:]]
    print(report.environment(settings, peers))


def main(workloads: list[Workload]) -> None:
    try:
        run(workloads)
    except subprocess.CalledProcessError as error:
        command = shlex.join(map(str, error.cmd))
        sys.exit(f"{error.stderr or ''}bench: status {error.returncode} from {command}")
    except OSError as error:
        sys.exit(f"bench: {error}")


if __name__ == "__main__":
    main(WORKLOADS)
