"""Its last task waits for the file `go`, and then fails if that is not empty."""

import sys
import time
from pathlib import Path

from pyspark import SparkContext

GATE = Path("go").absolute()


def wait(number):
    while number == 3 and not GATE.exists():
        time.sleep(0.02)
    return number / (number != 3 or not GATE.read_text())


sc = SparkContext()
print(sc.uiWebUrl, flush=True)
sys.stdin.readline()
print(sc.parallelize(range(4), 4).map(wait).map(lambda it: (0, it)).reduceByKey(max, 2).collect())
