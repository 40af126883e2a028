//! What an attempt reports of itself as it ends.

use std::time::Duration;

use firesteel_base::meter::{Count, Largest, Phase};
use firesteel_events::{HeaviestKey, Metrics, Micros, Phases, UnsplitFile};

use super::{Output, Task};
use crate::work::StageCode;

impl Task {
    /// `times` are those of the phases.
    pub(super) fn metrics(&self, code: &StageCode, output: &Output, times: &[Duration]) -> Metrics {
        let (meter, time) =
            (self.status.meter(), |phase: Phase| times[phase as usize].as_micros() as Micros);
        let mut metrics = Metrics {
            phases: Phases {
                read: time(Phase::Read),
                map: time(Phase::Map),
                collect: time(Phase::Collect),
                spill: time(Phase::Spill),
                merge: time(Phase::Merge),
                fetch: time(Phase::Fetch),
                write: time(Phase::Write),
            },
            input_bytes: meter.total(Count::InputBytes),
            output_bytes: meter.total(Count::OutputBytes),
            shuffle_read_bytes: meter.total(Count::ShuffleReadBytes),
            spills: meter.total(Count::Spills),
            spilled_bytes: meter.total(Count::SpilledBytes),
            grouped_records: meter.total(Count::GroupedRecords),
            groups: meter.total(Count::Groups),
            input: self.files.borrow().first().map(|file| file.display().to_string()),
            heaviest_key: meter
                .largest(Largest::Key)
                .map(|(records, key)| HeaviestKey { key, records }),
            unsplit_file: meter
                .largest(Largest::UnsplitFile)
                .filter(|(bytes, _)| *bytes > meter.total(Count::SplitBytes) / 2)
                .map(|(bytes, file)| UnsplitFile { file, bytes }),
            ..self.cache_use.take()
        };
        match (output, code) {
            (Output::Map(output), _) => {
                metrics.shuffle_written_bytes = output.runs.iter().map(|run| run.size()).sum();
                metrics.shuffle_written_records = output.runs.iter().map(|run| run.records()).sum();
            }
            // Measuring takes a pass over the result, and only one finding needs it.
            (Output::Result(result), StageCode::Result(code)) if metrics.groups > 0 => {
                metrics.result_bytes = code.size(result);
            }
            _ => {}
        }
        metrics
    }
}

/// Metrics leave out their empty fields, which only a format with field names allows.
pub(super) mod as_json {
    use firesteel_events::Metrics;
    use serde::{Deserialize, Deserializer, Serializer, de, ser};

    pub fn serialize<S: Serializer>(metrics: &Metrics, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_str(&serde_json::to_string(metrics).map_err(ser::Error::custom)?)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Box<Metrics>, D::Error> {
        serde_json::from_str(&String::deserialize(from)?).map_err(de::Error::custom)
    }
}
