//! The native half of the PySpark door: `firesteel._native`.
//!
//! The Python package describes an RDD by calling the functions of [`ops`]. Each gives a
//! [`Graph`](ops::Graph): a lineage node, and an operator that can travel to the workers. There the
//! operators nest as [cursors](cursor) over live Python objects, which are [encoded](value) only to
//! enter a shuffle or the cache, or to go to the driver.

mod context;
mod cursor;
mod error;
mod function;
mod job;
mod ops;
mod shortcut;
mod table;
mod template;
mod value;
mod worker;

use pyo3::prelude::*;

#[pymodule]
mod _native {
    #[pymodule_export]
    use crate::context::{Context, Scope, command_line, parse_size};
    #[pymodule_export]
    use crate::function::{Blob, Function};
    #[pymodule_export]
    use crate::job::{Series, collect, count, save_sequence, save_text};
    #[pymodule_export]
    use crate::ops::Graph;
    #[pymodule_export]
    use crate::ops::cache::{cut_lineage, persist, unpersist};
    #[pymodule_export]
    use crate::ops::files::{Format, Partitioning, read};
    #[pymodule_export]
    use crate::ops::fold::fold_by_key;
    #[pymodule_export]
    use crate::ops::group::{cogroup, join};
    #[pymodule_export]
    use crate::ops::place::{partition_by, repartition};
    #[pymodule_export]
    use crate::ops::reshape::{cartesian, coalesce, parallelize, union, zip};
    #[pymodule_export]
    use crate::ops::sort::{sort, sort_partitions};
    #[pymodule_export]
    use crate::ops::steps::steps;
    #[cfg(feature = "parquet")]
    #[pymodule_export]
    use crate::table::arrow::{collect_arrow, export_arrow, import_arrow};
    #[pymodule_export]
    use crate::table::{read::Table, write::save_table};
    #[pymodule_export]
    use crate::value::group::ResultIterable;
    #[pymodule_export]
    use crate::value::hash::portable_hash;
    #[pymodule_export]
    use crate::worker::{RunningTask, serve, serve_node};
}
