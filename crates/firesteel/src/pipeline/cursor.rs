//! Cursors: like iterators, but a step can fail.

use firesteel_base::Result;

/// The records of one partition. After the last one, or an error, it is not asked again.
pub trait Cursor: Sized + 'static {
    /// The records.
    type Item: 'static;

    /// Pulls one record.
    fn next(&mut self) -> Result<Option<Self::Item>>;

    /// Pushes all records into `sink`. Nested loops are quicker this way than through `next`.
    #[inline(always)]
    fn drain(mut self, mut sink: impl FnMut(Self::Item) -> Result<()>) -> Result<()> {
        while let Some(record) = self.next()? {
            sink(record)?;
        }
        Ok(())
    }

    /// Folds all records into `state`.
    #[inline(always)]
    fn fold<S>(self, state: S, mut add: impl FnMut(S, Self::Item) -> Result<S>) -> Result<S> {
        const HELD: &str = "the state is put back unless the fold fails";
        let mut state = Some(state);
        self.drain(|record| add(state.take().expect(HELD), record).map(|new| state = Some(new)))?;
        Ok(state.expect(HELD))
    }
}

/// The cursor whose records come from `next`.
pub fn from_fn<T: 'static>(
    next: impl FnMut() -> Result<Option<T>> + 'static,
) -> impl Cursor<Item = T> {
    struct FromFn<F>(F);

    impl<T: 'static, F: FnMut() -> Result<Option<T>> + 'static> Cursor for FromFn<F> {
        type Item = T;

        #[inline(always)]
        fn next(&mut self) -> Result<Option<T>> {
            (self.0)()
        }
    }

    FromFn(next)
}

/// Turns each record into a cursor, and gives the records of those.
pub struct FlatMap<C, F, Inner> {
    outer: C,
    open: F,
    inner: Option<Inner>,
}

impl<C: Cursor, F: FnMut(C::Item) -> Result<Inner>, Inner> FlatMap<C, F, Inner> {
    pub fn new(outer: C, open: F) -> Self {
        Self { outer, open, inner: None }
    }
}

impl<C: Cursor, F: FnMut(C::Item) -> Result<Inner> + 'static, Inner: Cursor> Cursor
    for FlatMap<C, F, Inner>
{
    type Item = Inner::Item;

    #[inline]
    fn next(&mut self) -> Result<Option<Inner::Item>> {
        loop {
            if let Some(inner) = &mut self.inner
                && let found @ Some(_) = inner.next()?
            {
                return Ok(found);
            }
            self.inner = None;
            let Some(record) = self.outer.next()? else { return Ok(None) };
            self.inner = Some((self.open)(record)?);
        }
    }

    #[inline(always)]
    #[allow(clippy::redundant_closure, reason = "a call through `&mut sink` is not inlined")]
    fn drain(mut self, mut sink: impl FnMut(Inner::Item) -> Result<()>) -> Result<()> {
        while self.inner.is_some() {
            let Some(record) = self.next()? else { return Ok(()) };
            sink(record)?;
        }
        let Self { outer, mut open, .. } = self;
        outer.drain(
            #[inline(always)]
            move |record| {
                open(record)?.drain(
                    #[inline(always)]
                    |record| sink(record),
                )
            },
        )
    }
}

/// One of two cursors.
pub enum Either<A, B> {
    Left(A),
    Right(B),
}

impl<A: Cursor, B: Cursor<Item = A::Item>> Cursor for Either<A, B> {
    type Item = A::Item;

    #[inline]
    fn next(&mut self) -> Result<Option<A::Item>> {
        match self {
            Self::Left(records) => records.next(),
            Self::Right(records) => records.next(),
        }
    }

    #[inline]
    fn drain(self, sink: impl FnMut(A::Item) -> Result<()>) -> Result<()> {
        match self {
            Self::Left(records) => records.drain(sink),
            Self::Right(records) => records.drain(sink),
        }
    }
}

/// The cursor over an iterator of ours.
pub fn over<T: 'static>(
    items: impl IntoIterator<Item = T, IntoIter: 'static>,
) -> impl Cursor<Item = T> {
    let mut items = items.into_iter();
    from_fn(move || Ok(items.next()))
}
