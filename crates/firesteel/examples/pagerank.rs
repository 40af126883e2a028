//! Prints the ten pages with the highest PageRank.
//!
//! `cargo run --release --example pagerank [FILE]`, where each line of the file is a link: the
//! numbers of two pages.

use std::cmp::Reverse;

use firesteel::{Context, Error, Result, Text};

const DAMPING: f64 = 0.85;
const ROUNDS: usize = 20;

fn main() -> Result<()> {
    let context = Context::new()?;
    let links = match std::env::args_os().nth(1) {
        Some(file) => context.text_file(file).try_map(parse_link).boxed(),
        None => context.range(0..5000).map(random_link).boxed(),
    };

    // Each page with its targets. It stays where it is placed, so no join below shuffles.
    let pages = links
        .flat_map(|(from, to)| [(from, vec![to]), (to, Vec::new())])
        .reduce_by_key(|mut targets, more| {
            targets.extend(more);
            targets
        })
        .cache();

    let mut ranks = pages.map_values(|_| 1.0).boxed();
    for _ in 0..ROUNDS {
        ranks = pages
            .join(&ranks)
            .flat_map(|(page, (targets, rank))| {
                let share = DAMPING * rank / targets.len() as f64;
                let base = (page, 1.0 - DAMPING);
                targets.into_iter().map(move |target| (target, share)).chain([base])
            })
            .reduce_by_key(|a, b| a + b)
            .boxed();
    }

    // Pages with no links let rank leak away. Scaling hands it back to all, as a random jump would.
    let total = ranks.values().fold(0.0, |a, b| a + b)?;
    for (page, rank) in ranks.sort_by(|&(page, rank)| (Reverse(rank), page)).take(10)? {
        println!("{page}\t{:.4}", rank / total);
    }
    Ok(())
}

fn parse_link(line: Text) -> Result<(u64, u64)> {
    match &line.words().collect::<Vec<_>>()[..] {
        [from, to] => Ok((from.parse()?, to.parse()?)),
        _ => Err(Error::user("a link is two numbers")),
    }
}

/// A link among 1,000 pages, more often to one with a low number.
fn random_link(seed: u64) -> (u64, u64) {
    let mut random = fastrand::Rng::with_seed(seed);
    (random.u64(..1000), (1000.0 * random.f64().powi(3)) as u64)
}
