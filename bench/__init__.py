"""Times Firesteel beside other engines on the same files, and prints Markdown tables.

Method:
- Inputs are generated from a fixed seed and read into the page cache before each contestant.
- A run is a whole process that writes its output to disk, so the times of DuckDB and Polars
  include starting Python, and those of Spark and Hadoop starting the JVM. Firesteel alone syncs
  its output before it exits. All get the same number of threads.
- A native contestant has one untimed run, followed at once by the timed ones, as a virtual machine
  can be slow to touch memory that has been idle. The table gives their median time and highest
  peak. Spark and Hadoop run once. Old output is deleted and the disks are synced between runs.
- Peak memory is resident memory, mapped files included: the kernel's figure for the largest
  process, or the sum over the process tree, sampled ten times a second, where that is greater.
  The kernel counts a new process from its parent's peak, so a smaller peak shows as a bound (≤).
- The last output of each contestant must match the others': byte for byte where it is sorted, and
  as the same lines in any order otherwise. A mismatch or a failed command fails the benchmark.

Firesteel is built with the release profile. To check the benchmark itself with less building,
BENCH_PROFILE names another profile for the Rust programs, and BENCH_WHEEL a wheel to install.

To add a workload, add an entry to bench/workloads.py. Contestants are in bench/contestants.py.
"""
