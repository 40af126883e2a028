//! On a cluster, a local file that is missing has most likely never been on this machine.

use std::sync::OnceLock;

static THIS_NODE: OnceLock<String> = OnceLock::new();

/// Notes that this process runs tasks on the node `name`, which may not share the driver's files.
pub fn run_as_node(name: String) {
    THIS_NODE.get_or_init(|| name);
}

/// On a cluster, says that this node cannot see `what`, and what to do.
pub(crate) fn cannot_see(what: &str) -> Option<String> {
    THIS_NODE.get().map(|node| {
        format!(
            "the node {node} cannot see {what}; on a cluster, use S3, HDFS or a file system that \
             all nodes share"
        )
    })
}
