//! Finds the centres of three clusters of points.
//!
//! `cargo run --release --example kmeans -- [--master MASTER] [FILE]`, where each line of the file
//! is a point: two numbers.
//!
//! No closure captures anything: the centres reach the tasks through `map_with`.

use firesteel::{Config, Context, Error, Result, Text};

type Point = [f64; 2];

const CLUSTERS: usize = 3;
const MOST_ROUNDS: usize = 50;
const SETTLED: f64 = 1e-6;

fn main() -> Result<()> {
    let (mut config, mut file, mut args) = (Config::default(), None, std::env::args().skip(1));
    while let Some(arg) = args.next() {
        match &*arg {
            "--master" => config = config.with_master(&args.next().unwrap_or_default())?,
            _ => file = Some(arg),
        }
    }
    let context = Context::with_config(config)?;
    let points = match file {
        Some(file) => context.text_file(file).try_map(parse_point).boxed(),
        None => context.range(0..30_000).map(random_point).boxed(),
    };
    let points = points.cache();

    let mut centres = points.take(CLUSTERS)?;
    for _ in 0..MOST_ROUNDS {
        let sums = points
            .map_with(centres.clone(), |centres, point| (nearest(centres, point), (point, 1.0)))
            .reduce_by_key(|(a, m), (b, n)| ([a[0] + b[0], a[1] + b[1]], m + n));
        let mut moved = 0.0;
        for (cluster, (sum, count)) in sums.collect()? {
            let mean = sum.map(|total| total / count);
            moved += distance(centres[cluster], mean);
            centres[cluster] = mean;
        }
        if moved < SETTLED {
            break;
        }
    }

    for [x, y] in centres {
        println!("{x:.2}\t{y:.2}");
    }
    Ok(())
}

fn distance(a: Point, b: Point) -> f64 {
    (a[0] - b[0]).hypot(a[1] - b[1])
}

fn nearest(centres: &[Point], point: Point) -> usize {
    let distances = centres.iter().map(|&centre| distance(centre, point)).enumerate();
    distances.min_by(|a, b| a.1.total_cmp(&b.1)).expect("there is a centre").0
}

fn parse_point(line: Text) -> Result<Point> {
    match &line.words().collect::<Vec<_>>()[..] {
        [x, y] => Ok([x.parse()?, y.parse()?]),
        _ => Err(Error::user("a point is two numbers")),
    }
}

/// A point near one of three places.
fn random_point(seed: u64) -> Point {
    let mut random = fastrand::Rng::with_seed(seed);
    let place: Point = [[0.0, 0.0], [4.0, 9.0], [10.0, 2.0]][seed as usize % 3];
    place.map(|middle| middle + 4.0 * (random.f64() - random.f64()))
}
