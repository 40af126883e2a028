//! Users' combiners, which may write any keys in any order.

use firesteel_base::{Result, Workspace};
use firesteel_shuffle::{
    Collector, CollectorOptions, Combiner, KeyPolicy, MapOutput, Records, RunWriter,
};

/// Takes a record's partition, key and value.
pub trait Emit: FnMut(u32, &[u8], &[u8]) -> Result<()> {}

impl<F: FnMut(u32, &[u8], &[u8]) -> Result<()>> Emit for F {}

/// A door's way to run a user's combiner.
pub trait Combine: Send + 'static {
    /// Reads sorted `records`, and emits what is to take their place.
    fn combine(&mut self, records: &mut impl Records, emit: impl Emit) -> Result<()>;
}

/// The collector of a map task.
pub fn collector<P: KeyPolicy, C: Combine>(
    order: P,
    combiner: Option<C>,
    options: CollectorOptions,
    workspace: &Workspace,
) -> Collector<P, InOrder<P, C>> {
    let in_order = |combiner| InOrder {
        combiner,
        order: order.clone(),
        latest_key: Vec::new(),
        strays: None,
        options: CollectorOptions { background: false, ..options },
        workspace: workspace.clone(),
    };
    Collector::with_combiner(order.clone(), combiner.map(in_order), options, workspace)
}

/// Keeps runs sorted whatever a combiner emits. Hadoop trusts it, and its reducers then see one key
/// in several groups. Here a record that is out of order, or that belongs to another partition,
/// goes to a collector of its own.
pub struct InOrder<P, C> {
    combiner: C,
    order: P,
    latest_key: Vec<u8>,
    strays: Option<Box<Collector<P>>>,
    options: CollectorOptions,
    workspace: Workspace,
}

impl<P: KeyPolicy, C: Combine> Combiner for InOrder<P, C> {
    fn combine(&mut self, records: &mut impl Records, out: &mut RunWriter) -> Result<()> {
        let Self { combiner, order, latest_key, strays, options, workspace } = self;
        let mut is_first = true;
        combiner.combine(records, |partition, key: &[u8], value: &[u8]| {
            if partition == out.partition() && (is_first || order.compare(latest_key, key)?.is_le())
            {
                is_first = false;
                key.clone_into(latest_key);
                return out.append(key, value);
            }
            let new = || Box::new(Collector::new(order.clone(), *options, workspace));
            strays.get_or_insert_with(new).collect(partition, key, value)
        })
    }

    fn take_strays(&mut self) -> Result<Option<MapOutput>> {
        self.strays.take().map(|strays| strays.finish()).transpose()
    }
}
