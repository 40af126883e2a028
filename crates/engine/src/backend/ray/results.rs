//! Brings results to the driver.

use std::net::SocketAddr;
use std::thread;

use firesteel_base::{Result, Workspace, catch};
use firesteel_scheduler::AttemptId;
use firesteel_shuffle::{Home, RunCursor, RunWriter};

use super::protocol::Made;
use crate::backend::process::Product;
use crate::driver::{Mailbox, Message};
use crate::store::{Holding, Selection};
use crate::task::Tallies;
use crate::transfer::Client;
use crate::work::{InTransit, StageCode};

#[derive(Clone)]
pub struct Results {
    pub client: Client,
    pub workspace: Workspace,
    pub mailbox: Mailbox,
}

impl Results {
    /// On a thread of its own, since it may wait for the network, and run the user's code. The
    /// attempt keeps its slot until then, which bounds these threads.
    pub fn receive(
        &self,
        attempt: AttemptId,
        code: StageCode,
        holder: (SocketAddr, Holding),
        (made, tallies): (Made, Tallies),
    ) {
        let results = self.clone();
        thread::spawn(move || {
            let outcome =
                catch(|| code.success((Product::Result(results.fetch(made, holder)?), tallies)));
            results.mailbox.send(Message::TaskEnded { attempt, outcome });
        });
    }

    fn fetch(&self, made: Made, holder: (SocketAddr, Holding)) -> Result<InTransit> {
        Ok(match made {
            Made::Map { .. } => unreachable!("map output stays on its node"),
            Made::Bytes(bytes) => InTransit::Bytes(bytes.into_vec()),
            Made::SmallRun(run) => InTransit::Run(run.adopt(&self.workspace)?),
            Made::LargeRun => {
                let mut slices =
                    self.client.select(&[holder], &Selection::of(0..1), &self.workspace)?;
                let slice = slices.remove(0).remove(0);
                let mut copy = RunWriter::new(Home::MemoryIfRoom, slice.size(), &self.workspace);
                copy.append_all(&mut RunCursor::new(slice))?;
                InTransit::Run(copy.finish_single()?)
            }
        })
    }
}
