//! A mapper, a combiner or a reducer: a command, or one of the classes of Hadoop's library.

mod aggregate;
mod selection;

use std::fmt;

use firesteel_base::{Error, Result};
use serde::{Deserialize, Serialize};

use self::selection::Selection;
use crate::command::{Command, Surroundings};
use crate::record::{Kind, Kinds, Sink, Source};
use crate::settings::{Properties, library_class};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    Mapper,
    Combiner,
    Reducer,
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Mapper => "mapper",
            Self::Combiner => "combiner",
            Self::Reducer => "reducer",
        })
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Step {
    Command(Command),
    Identity,
    Inverse,
    TokenCount,
    LongSum,
    Selection(Selection),
    Aggregate { partly: bool },
}

impl Step {
    /// The step that `spec` names. Lines of plain text come with offsets that most steps ignore.
    pub fn new(role: Role, spec: &str, properties: &Properties, reads_lines: bool) -> Result<Self> {
        let class = Some(library_class(spec)).filter(|class| *class != spec.trim());
        Ok(match (class.unwrap_or_default(), role == Role::Mapper) {
            ("IdentityMapper", true) | ("IdentityReducer", false) => Self::Identity,
            (_, false) if spec == "NONE" => Self::Identity,
            ("InverseMapper", true) => Self::Inverse,
            ("TokenCountMapper", true) => Self::TokenCount,
            ("LongSumReducer", false) => Self::LongSum,
            ("ValueAggregatorCombiner", false) => Self::Aggregate { partly: true },
            ("ValueAggregatorReducer", false) => Self::Aggregate { partly: false },
            ("FieldSelectionMapReduce", _) => {
                Self::Selection(Selection::new(properties, role, reads_lines)?)
            }
            _ => Self::Command(Command::new(role, spec, properties, reads_lines)?),
        })
    }

    /// The kinds that it writes when it reads `input`.
    pub fn kinds(&self, input: Kinds) -> Result<Kinds> {
        let needs = |name, wanted: Kinds| {
            let [key, value] = input.map(Kind::class_name);
            let cause = format_args!("{name} cannot take keys of {key} with values of {value}");
            if input == wanted { Ok(input) } else { Err(Error::invalid(cause)) }
        };
        match self {
            Self::Command(command) => Ok(command.decoder.kinds()),
            Self::Identity => Ok(input),
            Self::Inverse => Ok([input[1], input[0]]),
            Self::TokenCount => {
                needs("TokenCountMapper", [input[0], Kind::Text]).map(|_| [Kind::Text, Kind::LONG])
            }
            Self::LongSum => needs("LongSumReducer", [input[0], Kind::LONG]),
            Self::Selection(selection) => Ok(selection.kinds()),
            Self::Aggregate { .. } => needs("aggregate", [Kind::Text; 2]),
        }
    }

    /// Turns all of `source`, whose records have `kinds`, into records for `sink`.
    pub fn run(
        &self,
        surroundings: &Surroundings,
        kinds: Kinds,
        source: &mut impl Source,
        mut sink: impl Sink,
    ) -> Result<()> {
        match self {
            Self::Command(command) => command.run(surroundings, kinds, source, sink),
            Self::Identity => for_each(source, sink),
            Self::Inverse => for_each(source, |key, value| sink(value, key)),
            Self::TokenCount => for_each(source, |_, line| {
                let mut words = line.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty());
                words.try_for_each(|word| sink(word, &1i64.to_be_bytes()))
            }),
            Self::LongSum => sum_longs(source, sink),
            Self::Selection(selection) => selection.run(kinds, source, sink),
            Self::Aggregate { partly } => aggregate::run(source, *partly, sink),
        }
    }
}

fn for_each(source: &mut impl Source, mut sink: impl Sink) -> Result<()> {
    while let Some((key, value)) = source.next()? {
        sink(key, value)?;
    }
    Ok(())
}

fn sum_longs(source: &mut impl Source, mut sink: impl Sink) -> Result<()> {
    let (mut current, mut sum) = (Vec::new(), None::<i64>);
    for_each(source, |key, value| {
        if let Some(done) = sum.take_if(|_| key != current) {
            sink(&current, &done.to_be_bytes())?;
        }
        key.clone_into(&mut current);
        let value = i64::from_be_bytes(value.try_into().expect("the kinds were checked"));
        sum = Some(sum.unwrap_or(0).wrapping_add(value));
        Ok(())
    })?;
    sum.map_or(Ok(()), |sum| sink(&current, &sum.to_be_bytes()))
}
