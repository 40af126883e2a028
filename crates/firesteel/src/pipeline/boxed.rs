//! A pipeline whose type is erased. Records cross the boundary in batches.

use std::collections::VecDeque;
use std::rc::Rc;
use std::sync::Arc;

use firesteel_base::{Error, Result, catch};
use firesteel_engine::{Erases, InputPosition, Shared, Task};
use serde::{Deserialize, Serialize};

use super::{Cursor, Pipeline};
use crate::Data;
use crate::data::weight;

/// Batches double from one record up to this, so a reader that stops early wastes little.
const LARGEST_BATCH: usize = 256;
/// A batch of large records ends early.
const BATCH_BYTES: usize = 16 << 10;

/// The pipeline of a plain `Rdd<T>`. See [`Rdd::boxed`](crate::Rdd::boxed).
#[derive(Serialize, Deserialize)]
#[serde(bound = "")]
pub struct Boxed<T: 'static>(Shared<dyn Erased<T>>);

type Batch<T> = VecDeque<(T, InputPosition)>;
/// Adds up to so many records to a batch, and says whether more may follow.
type Fill<T> = Box<dyn FnMut(&mut Batch<T>, usize) -> Result<bool>>;

trait Erased<T>: Send + Sync {
    fn open(&self, partition: u32, task: &Rc<Task>) -> Result<Fill<T>>;
}

impl<P: Pipeline<Item: Data>> Erased<P::Item> for P {
    fn open(&self, partition: u32, task: &Rc<Task>) -> Result<Fill<P::Item>> {
        let (mut records, task) = (Pipeline::open(self, partition, task)?, task.clone());
        Ok(Box::new(move |batch, wanted| {
            let mut bytes = 0;
            while batch.len() < wanted && bytes < BATCH_BYTES {
                let Some(record) = records.next()? else { return Ok(false) };
                bytes += weight::total(&record);
                batch.push_back((record, task.position()));
            }
            Ok(true)
        }))
    }
}

impl<T: Data, P: Pipeline<Item = T>> Erases<P> for dyn Erased<T> {
    fn erase(pipeline: Arc<P>) -> Arc<Self> {
        pipeline
    }
}

impl<T: Data> Boxed<T> {
    pub(crate) fn new(pipeline: impl Pipeline<Item = T>) -> Self {
        Self(Shared::new(pipeline))
    }
}

impl<T> Clone for Boxed<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T> Pipeline for Boxed<T> {
    type Item = T;
    type Cursor = Batches<T>;

    fn open(&self, partition: u32, task: &Rc<Task>) -> Result<Batches<T>> {
        task.check_depth()?;
        Ok(Batches {
            fill: self.0.open(partition, task)?,
            batch: Batch::new(),
            batch_size: 1,
            after_batch: Ok(true),
            upstream_position: InputPosition::default(),
            task: task.clone(),
        })
    }
}

pub struct Batches<T> {
    fill: Fill<T>,
    batch: Batch<T>,
    batch_size: usize,
    /// A failure waits until the records before it have been taken: nobody may ask that far.
    after_batch: Result<bool, Error>,
    upstream_position: InputPosition,
    task: Rc<Task>,
}

impl<T> Batches<T> {
    fn refill(&mut self) -> Result<bool> {
        self.task.check_depth()?;
        self.task.set_position(self.upstream_position);
        if !self.after_batch.clone()? {
            return Ok(false);
        }
        self.after_batch = catch(|| (self.fill)(&mut self.batch, self.batch_size));
        self.upstream_position = self.task.position();
        if self.task.may_read_ahead() {
            self.batch_size = LARGEST_BATCH.min(2 * self.batch_size);
        }
        Ok(true)
    }
}

impl<T: 'static> Cursor for Batches<T> {
    type Item = T;

    #[inline]
    fn next(&mut self) -> Result<Option<T>> {
        loop {
            if let Some((record, position)) = self.batch.pop_front() {
                self.task.set_position(position);
                return Ok(Some(record));
            }
            if !self.refill()? {
                return Ok(None);
            }
        }
    }
}
