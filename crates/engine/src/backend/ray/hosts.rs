//! Which nodes run on which machines, so that tasks can be placed near their input.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use firesteel_base::lock;
use firesteel_scheduler::{NodeId, Place};

/// Nodes by host name and by address. Clones are the same. On one machine it stays empty.
#[derive(Clone, Default)]
pub(crate) struct Hosts(Arc<Mutex<HashMap<String, Vec<NodeId>>>>);

impl Hosts {
    pub(super) fn add(&self, name: String, node: NodeId) {
        lock(&self.0).entry(name).or_default().push(node);
    }

    /// For each row of host names and addresses, the nodes there.
    pub fn places(&self, rows: &[Vec<Arc<str>>]) -> Arc<[Vec<Place>]> {
        let hosts = lock(&self.0);
        let places = |row: &Vec<Arc<str>>| {
            let nodes = row.iter().filter_map(|name| hosts.get(&**name)).flatten();
            nodes.map(|&node| Place::Node(node)).collect()
        };
        rows.iter().filter(|_| !hosts.is_empty()).map(places).collect()
    }
}
