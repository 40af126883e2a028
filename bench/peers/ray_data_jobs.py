"""Ray Data's entries: `ray_data_jobs.py TASK INPUT OUTPUT`.

All work on records is Arrow's, in batches. Words are counted in each batch before the shuffle.
"""

import sys
import time
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import ray
from pyarrow import csv
from ray.data.datasource import BlockBasedFileDatasink


class Lines(BlockBasedFileDatasink):  # type: ignore[misc]
    def write_block_to_file(self, block: Any, file: Any) -> None:
        columns = [column.cast(pa.string()) for column in block.to_arrow().columns]
        lines = pc.binary_join_element_wise(pc.binary_join_element_wise(*columns, "\t"), "", "\n")
        for chunk in lines.chunks:
            file.write(chunk.buffers()[2][: pc.sum(pc.binary_length(chunk)).as_py() or 0])


def count_words(batch: Any) -> Any:
    counts = pc.value_counts(pc.list_flatten(pc.split_pattern(batch["line"], " ")))
    return pa.table({"word": counts.field("values"), "count": counts.field("counts")})


task, source, output = sys.argv[1:]
ray.init(logging_level="ERROR")
context = ray.data.DataContext.get_current()
context.execution_options.preserve_order = task == "sort"
context.enable_progress_bars = False
started = time.perf_counter()

lines = ray.data.read_csv(
    source,
    read_options=csv.ReadOptions(column_names=["line"]),
    parse_options=csv.ParseOptions(delimiter="\t", quote_char=False),
    file_extensions=None,
)
if task == "sort":
    result = lines.sort("line")
else:
    counts = lines.map_batches(count_words, batch_format="pyarrow", batch_size=None)
    result = counts.groupby("word").sum("count")
result.write_datasink(Lines(output, file_format="txt"))

for number, part in enumerate(sorted(Path(output).iterdir())):
    part.rename(part.with_name(f"part-{number:05}"))
Path(output, "_SUCCESS").touch()
Path("seconds").write_text(str(time.perf_counter() - started))
