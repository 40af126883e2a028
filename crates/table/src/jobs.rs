//! The small jobs that look at a table's files before its rows are read.

use firesteel_base::{Result, Site};
use firesteel_engine::{Driver, Node, Plan, Returned, Shared, Work};
use firesteel_storage::Split;

/// Runs a task of `work` near each list of `splits`, and gives the results in that order.
/// The job goes by `name` and the place of its `caller`.
pub fn run_near<W: Work<Output: Returned>>(
    driver: &Driver,
    (name, caller): (&str, Site),
    splits: Vec<Vec<Split>>,
    work: W,
) -> Result<Vec<W::Output>> {
    if splits.is_empty() {
        return Ok(Vec::new());
    }
    let site = Site::new(name, caller.file(), caller.line());
    let node = Node::new(driver, site, Vec::new(), move |_, _| Ok(Plan::reading(&splits)));
    let partitions = (0..node.plan(driver)?).collect();
    driver.submit(site, &node, partitions, Shared::new(work))?.results()
}
