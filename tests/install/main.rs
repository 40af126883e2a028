//! The program of a new crate whose one dependency is `firesteel`.

fn main() -> firesteel::Result<()> {
    firesteel::Context::new()?
        .text_file("words.txt")
        .flat_map(|line| line.words().map(|word| (word, 1u64)))
        .reduce_by_key(|a, b| a + b)
        .save_as_text_file("counts")
}
