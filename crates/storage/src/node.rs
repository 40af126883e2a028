//! Local paths on a node of a cluster, which has a copy of one of the driver's folders and may
//! lack all others.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

static THIS_NODE: OnceLock<ClusterNode> = OnceLock::new();

/// The node that this process runs tasks on.
pub struct ClusterNode {
    /// Its address.
    pub name: String,
    /// The driver's shared folder.
    pub original: PathBuf,
    /// The node's copy of that.
    pub copy: PathBuf,
}

impl ClusterNode {
    /// Notes that this process runs tasks on this node, from now on.
    pub fn enter(self) {
        THIS_NODE.get_or_init(|| self);
    }

    /// Whether this process runs tasks on a cluster.
    pub fn is_entered() -> bool {
        THIS_NODE.get().is_some()
    }

    /// Where this node has its copy of the driver's `path`, if it has one.
    pub fn copy_of(path: &Path) -> Option<PathBuf> {
        let node = THIS_NODE.get()?;
        Some(node.copy.join(path.strip_prefix(&node.original).ok()?))
    }
}

/// On a cluster, says that this node cannot see `what`, and what to do.
pub(crate) fn cannot_see(what: &str) -> Option<String> {
    THIS_NODE.get().map(|ClusterNode { name, .. }| {
        format!(
            "the node {name} cannot see {what}; on a cluster, use S3, HDFS or a file system that \
             all nodes share"
        )
    })
}
