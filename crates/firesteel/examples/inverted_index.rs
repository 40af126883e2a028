//! For each word, the documents that have it: `inverted_index DOCUMENTS OUTPUT [STOP_WORD]...`.
//!
//! A line of input is a document's name, a tab and its text. The mapper has settings and state,
//! and so is a type. The combiner keeps a document from being named twice.

use std::collections::BTreeSet;

use firesteel::format::{KeyValueInput, TextOutput};
use firesteel::mapreduce::{Counters, Emitter, Job, Mapper, Outcome, Values};
use firesteel::{Context, Result, Text};
use serde::{Deserialize, Serialize};

#[derive(Clone, Serialize, Deserialize)]
struct Words {
    stop_words: BTreeSet<Text>,
    stopped: i64,
}

impl Mapper for Words {
    type Input = (Text, Text);
    type Output = (Text, Text);

    fn map(&mut self, (name, text): (Text, Text), out: &mut Emitter<(Text, Text)>) -> Outcome {
        for word in Text::from(text.to_ascii_lowercase()).words() {
            match self.stop_words.contains(&word) {
                true => self.stopped += 1,
                false => out.emit((word, name.clone())),
            }
        }
        Ok(())
    }

    fn cleanup(&mut self, out: &mut Emitter<(Text, Text)>) -> Outcome {
        out.count("Index", "Stop words", self.stopped);
        Ok(())
    }
}

fn distinct(names: Values<Text, Text>) -> Vec<Text> {
    Vec::from_iter(BTreeSet::from_iter(names))
}

fn index(context: &Context, input: &str, output: &str, stop_words: &[String]) -> Result<Counters> {
    let stop_words = stop_words.iter().map(|word| Text::from(&**word)).collect();
    Job::map_with(&context.read(input, KeyValueInput::new(b'\t')), Words { stop_words, stopped: 0 })
        .sort()
        .combine(|word, names, out| {
            out.extend(distinct(names).into_iter().map(|name| (word.clone(), name)));
            Ok(())
        })
        .total_order()
        .reduce(|word, names, out| {
            out.emit((word.clone(), distinct(names)));
            Ok(())
        })
        .save(output, TextOutput::new())
}

fn main() -> Outcome {
    let [_, input, output, stop_words @ ..] = &Vec::from_iter(std::env::args())[..] else {
        return Err("usage: inverted_index DOCUMENTS OUTPUT [STOP_WORD]...".into());
    };
    let counters = index(&Context::new()?, input, output, stop_words)?;
    eprint!("{}", firesteel::mapreduce::counters::report(&counters));
    Ok(())
}

#[test]
fn each_word_names_its_documents_once() -> Outcome {
    let dir = tempfile::tempdir()?;
    let [input, output] = ["in", "out"].map(|name| dir.path().join(name).display().to_string());
    std::fs::write(&input, "two\tThe steel the Steel\none\tflint and steel\n")?;
    let context = Context::new()?;
    let counters = index(&context, &input, &output, &["the".into(), "and".into()])?;
    assert_eq!(context.text_file(output).collect()?, ["flint\tone", "steel\tone,two"]);
    assert_eq!(counters.get("Index", "Stop words"), Some(3));
    Ok(())
}
