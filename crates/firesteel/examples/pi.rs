//! Estimates pi from the share of random points in a square that fall inside its circle.
//!
//! `cargo run --release --example pi [SAMPLES]`

use firesteel::Context;

const TASKS: u64 = 16;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let samples: u64 = std::env::args().nth(1).map_or(Ok(1_000_000), |text| text.parse())?;
    let each = samples.div_ceil(TASKS).max(1);

    // A seed for each task gives the same answer on any number of cores.
    let inside = Context::new()?
        .range(0..TASKS)
        .flat_map_with(each, |&each, seed| {
            let mut random = fastrand::Rng::with_seed(seed);
            (0..each).map(move |_| (random.f64(), random.f64()))
        })
        .filter(|(x, y)| x * x + y * y < 1.0)
        .count()?;

    println!("Pi is roughly {}", 4.0 * inside as f64 / (each * TASKS) as f64);
    Ok(())
}
