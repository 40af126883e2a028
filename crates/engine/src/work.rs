//! The code of a stage.

use std::any::{Any, type_name};
use std::rc::Rc;
use std::sync::Arc;

use firesteel_base::{Error, ErrorKind, Result};
use firesteel_shuffle::{MapOutput, Run};

use crate::ship::Cargo;
use crate::{Erases, Shared, Shippable, Task};

/// What each task of a stage does. It is data, so that it can run in another process.
pub trait Work: Shippable {
    /// [`MapOutput`] in a map stage, and something that is [`Returned`] in a result stage.
    type Output;

    /// Computes one partition.
    fn run(&self, partition: u32, task: &Rc<Task>) -> Result<Self::Output>;
}

/// What a result task gives to its job's [`Waiter`](crate::Waiter): its [`Work::Output`].
pub type TaskResult = Box<dyn Any + Send>;

/// A result that may be larger than memory, and stays within the budget on its way.
pub struct Stored(pub Arc<Run>);

/// A result between two processes.
pub enum InTransit {
    Bytes(Vec<u8>),
    Run(Arc<Run>),
}

/// What a result task can return: any serde type, or [`Stored`] records.
pub trait Returned: Send + Sized + 'static {
    #[doc(hidden)]
    fn send(self) -> Result<InTransit>;

    #[doc(hidden)]
    fn receive(result: InTransit) -> Result<Self>;

    #[doc(hidden)]
    fn size(&self) -> u64;
}

impl<T: Shippable> Returned for T {
    fn send(self) -> Result<InTransit> {
        postcard::to_stdvec(&self).map(InTransit::Bytes).map_err(unusable::<T>)
    }

    fn receive(result: InTransit) -> Result<Self> {
        let InTransit::Bytes(bytes) = result else { unreachable!("`send` gives bytes") };
        postcard::from_bytes(&bytes).map_err(unusable::<T>)
    }

    fn size(&self) -> u64 {
        let count = postcard::ser_flavors::Size::default();
        postcard::serialize_with_flavor(self, count).map_or(0, |size: usize| size as u64)
    }
}

pub(crate) fn unusable<T>(why: postcard::Error) -> Error {
    Error::new(ErrorKind::User, format_args!("cannot return a {}: {why}", type_name::<T>()))
}

impl Returned for Stored {
    fn send(self) -> Result<InTransit> {
        Ok(InTransit::Run(self.0))
    }

    fn receive(result: InTransit) -> Result<Self> {
        let InTransit::Run(run) = result else { unreachable!("`send` gives a run") };
        Ok(Self(run))
    }

    fn size(&self) -> u64 {
        self.0.size()
    }
}

/// Any [`Work`] that gives map output.
pub trait MapTask: Send + Sync {
    /// Computes a partition, and collects its records.
    fn run_map(&self, partition: u32, task: &Rc<Task>) -> Result<MapOutput>;
}

impl<W: Work<Output = MapOutput>> MapTask for W {
    fn run_map(&self, partition: u32, task: &Rc<Task>) -> Result<MapOutput> {
        self.run(partition, task)
    }
}

impl<W: Work<Output = MapOutput>> Erases<W> for dyn MapTask {
    fn erase(work: Arc<W>) -> Arc<Self> {
        work
    }
}

/// Any [`Work`] that gives a result.
pub trait ResultTask: Send + Sync {
    #[doc(hidden)]
    fn run_result(&self, partition: u32, task: &Rc<Task>) -> Result<TaskResult>;

    #[doc(hidden)]
    fn send(&self, result: TaskResult) -> Result<InTransit>;

    #[doc(hidden)]
    fn receive(&self, result: InTransit) -> Result<TaskResult>;

    #[doc(hidden)]
    fn size(&self, result: &TaskResult) -> u64;
}

impl<W: Work<Output: Returned>> ResultTask for W {
    fn run_result(&self, partition: u32, task: &Rc<Task>) -> Result<TaskResult> {
        Ok(Box::new(self.run(partition, task)?))
    }

    fn send(&self, result: TaskResult) -> Result<InTransit> {
        result.downcast::<W::Output>().expect("the work's own output").send()
    }

    fn receive(&self, result: InTransit) -> Result<TaskResult> {
        Ok(Box::new(W::Output::receive(result)?))
    }

    fn size(&self, result: &TaskResult) -> u64 {
        result.downcast_ref::<W::Output>().expect("the work's own output").size()
    }
}

impl<W: Work<Output: Returned>> Erases<W> for dyn ResultTask {
    fn erase(work: Arc<W>) -> Arc<Self> {
        work
    }
}

#[derive(Clone)]
pub(crate) enum StageCode {
    Map(Shared<dyn MapTask>),
    Result(Shared<dyn ResultTask>),
}

impl StageCode {
    pub fn cargo(&self) -> Arc<dyn Cargo> {
        match self {
            Self::Map(code) => code.cargo(),
            Self::Result(code) => code.cargo(),
        }
    }
}
