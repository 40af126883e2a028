//! The step that `map`, `filter` and their like are made of.

use std::rc::Rc;

use firesteel_base::Result;
use firesteel_engine::Task;
use serde::{Deserialize, Serialize};

use super::{Cursor, Pipeline, State, UserFn};

/// Turns each record into one or none. It is a pipeline after a pipeline, and a cursor after a
/// cursor.
///
/// A [`Code`](super::Code) could do the same, but its closures' types would name the parent's ten
/// times over, and the time to compile a chain would grow by that factor with each step.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct FilterMap<Parent, S, F> {
    pub parent: Parent,
    pub state: S,
    pub function: F,
}

impl<P: Pipeline, S: State, U: 'static, F> Pipeline for FilterMap<P, S, UserFn<F>>
where
    F: Fn(&S, P::Item) -> Result<Option<U>> + Send + Sync + 'static,
{
    type Item = U;
    type Cursor = FilterMap<P::Cursor, S, UserFn<F>>;

    #[inline]
    fn open(&self, partition: u32, task: &Rc<Task>) -> Result<Self::Cursor> {
        let parent = self.parent.open(partition, task)?;
        Ok(FilterMap { parent, state: self.state.clone(), function: self.function.clone() })
    }
}

impl<C: Cursor, S: 'static, U: 'static, F> Cursor for FilterMap<C, S, UserFn<F>>
where
    F: Fn(&S, C::Item) -> Result<Option<U>> + 'static,
{
    type Item = U;

    #[inline(always)]
    fn next(&mut self) -> Result<Option<U>> {
        while let Some(record) = self.parent.next()? {
            if let kept @ Some(_) = apply(&self.function, &self.state, record)? {
                return Ok(kept);
            }
        }
        Ok(None)
    }

    #[inline(always)]
    fn drain(self, mut sink: impl FnMut(U) -> Result<()>) -> Result<()> {
        let Self { parent, state, function } = self;
        parent.drain(
            #[inline(always)]
            move |record| match apply(&function, &state, record)? {
                Some(record) => sink(record),
                None => Ok(()),
            },
        )
    }
}

#[inline(always)]
fn apply<S, T, U>(f: &UserFn<impl Fn(&S, T) -> Result<U>>, state: &S, record: T) -> Result<U> {
    f.try_call(
        #[inline(always)]
        |f| f(state, record),
    )
}
