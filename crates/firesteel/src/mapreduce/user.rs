//! What users write.

use std::marker::PhantomData;

use serde::{Deserialize, Serialize};

use super::{Emitter, Values};
use crate::Data;
use crate::pipeline::UserFn;

/// What a mapper or a reducer returns. Any error fails its task, and `?` takes any.
pub type Outcome = Result<(), Box<dyn std::error::Error + Send + Sync>>;

/// A mapper with state. Each task works on a clone of it.
///
/// ```
/// use firesteel::Text;
/// use firesteel::mapreduce::{Emitter, Mapper, Outcome};
///
/// #[derive(Clone, Default, serde::Serialize, serde::Deserialize)]
/// struct Longest(Text);
///
/// impl Mapper for Longest {
///     type Input = Text;
///     type Output = Text;
///
///     fn map(&mut self, line: Text, _: &mut Emitter<Text>) -> Outcome {
///         if line.len() > self.0.len() {
///             self.0 = line;
///         }
///         Ok(())
///     }
///
///     fn cleanup(&mut self, out: &mut Emitter<Text>) -> Outcome {
///         out.emit(self.0.clone());
///         Ok(())
///     }
/// }
/// ```
#[allow(unused_variables)]
pub trait Mapper: Data {
    /// The records that it reads.
    type Input: 'static;
    /// The records that it emits: pairs of a key and a value, if the job has reducers.
    type Output: Data;

    /// Runs before the task's first record.
    fn setup(&mut self, out: &mut Emitter<Self::Output>) -> Outcome {
        Ok(())
    }

    /// Runs for each record.
    fn map(&mut self, record: Self::Input, out: &mut Emitter<Self::Output>) -> Outcome;

    /// Runs after the task's last record, unless the task has failed.
    fn cleanup(&mut self, out: &mut Emitter<Self::Output>) -> Outcome {
        Ok(())
    }
}

/// A reducer or a combiner with state. Each task, and each pass of a combiner, works on a clone.
#[allow(unused_variables)]
pub trait Reducer: Data {
    /// The keys that it reads.
    type Key: Data;
    /// The values that it reads.
    type Value: Data;
    /// The records that it emits. Those of a combiner are pairs of a key and a value.
    type Output: Data;

    /// Runs before the first group, even if there is none.
    fn setup(&mut self, out: &mut Emitter<Self::Output>) -> Outcome {
        Ok(())
    }

    /// Runs for each group, in order, with its first key. It need not read all the values.
    fn reduce(
        &mut self,
        key: &Self::Key,
        values: Values<Self::Key, Self::Value>,
        out: &mut Emitter<Self::Output>,
    ) -> Outcome;

    /// Runs after the last group, unless the task has failed.
    fn cleanup(&mut self, out: &mut Emitter<Self::Output>) -> Outcome {
        Ok(())
    }
}

/// A closure as a mapper or a reducer, from `I` to `T`.
#[derive(Serialize, Deserialize)]
#[serde(bound = "")]
pub(super) struct Closure<F, I, T>(UserFn<F>, PhantomData<fn(I) -> T>);

impl<F, I, T> Closure<F, I, T> {
    pub fn new(function: UserFn<F>) -> Self {
        Self(function, PhantomData)
    }
}

impl<F, I, T> Clone for Closure<F, I, T> {
    fn clone(&self) -> Self {
        Self::new(self.0.clone())
    }
}

impl<F, I: 'static, T: Data> Mapper for Closure<F, I, T>
where
    F: Fn(I, &mut Emitter<T>) -> Outcome + Send + Sync + 'static,
{
    type Input = I;
    type Output = T;

    #[inline(always)]
    fn map(&mut self, record: I, out: &mut Emitter<T>) -> Outcome {
        self.0.call(|map| map(record, out))?
    }
}

impl<F, K: Data, V: Data, T: Data> Reducer for Closure<F, (K, V), T>
where
    F: Fn(&K, Values<K, V>, &mut Emitter<T>) -> Outcome + Send + Sync + 'static,
{
    type Key = K;
    type Value = V;
    type Output = T;

    #[inline(always)]
    fn reduce(&mut self, key: &K, values: Values<K, V>, out: &mut Emitter<T>) -> Outcome {
        self.0.call(|reduce| reduce(key, values, out))?
    }
}
