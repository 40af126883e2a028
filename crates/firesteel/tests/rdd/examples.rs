//! The examples run, and find the right answers.

use std::collections::BTreeMap;
use std::process::Command;

use crate::*;

/// The lines that an example prints, as fields, given `flags` and then files with these `contents`.
fn run(example: &str, flags: &[&str], contents: &[&str]) -> Vec<Vec<String>> {
    let (dir, test) = (tempfile::tempdir().unwrap(), std::env::current_exe().unwrap());
    let mut command = Command::new(test.ancestors().nth(2).unwrap().join("examples").join(example));
    command.args(flags);
    for (number, text) in contents.iter().enumerate() {
        let file = dir.path().join(number.to_string());
        fs::write(&file, text).unwrap();
        command.arg(file);
    }
    let output = command.output().expect("`cargo test` builds the examples, unless given --test");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let lines = str::from_utf8(&output.stdout).unwrap().lines();
    lines.map(|line| line.split_whitespace().map(String::from).collect()).collect()
}

#[track_caller]
fn assert_near(text: &str, expected: f64, within: f64) {
    assert!((text.parse::<f64>().unwrap() - expected).abs() < within, "{text} is not {expected}");
}

#[test]
fn pi() {
    assert_near(&run("pi", &[], &[])[0][3], std::f64::consts::PI, 0.01);
}

#[test]
fn pagerank() {
    // Page 4 links nowhere, and nothing links to page 3.
    let links = [(0, 1), (0, 2), (1, 2), (2, 0), (3, 2), (1, 4)];
    let mut ranks = [0.2; 5];
    for _ in 0..100 {
        let mut next = [(0.15 + 0.85 * ranks[4]) / 5.0; 5];
        for (from, to) in links {
            next[to] += 0.85 * ranks[from] / links.iter().filter(|l| l.0 == from).count() as f64;
        }
        ranks = next;
    }
    let file: String = links.iter().map(|(from, to)| format!("{from} {to}\n")).collect();
    let found = run("pagerank", &[], &[&file]);
    assert_eq!(found.len(), 5);
    found
        .iter()
        .for_each(|row| assert_near(&row[1], ranks[row[0].parse::<usize>().unwrap()], 1e-3));

    assert_eq!(run("pagerank", &[], &[])[0][0], "0", "the generated links favour page 0");
}

#[test]
fn kmeans() {
    let found = run("kmeans", &["--master", "local[3]"], &[]);
    assert_eq!(found.len(), 3);
    assert_eq!(run("kmeans", &["--master", "processes[3]"], &[]), found);
    for (centre, [x, y]) in found.iter().zip([[0.0, 0.0], [4.0, 9.0], [10.0, 2.0]]) {
        assert_near(&centre[0], x, 0.1);
        assert_near(&centre[1], y, 0.1);
    }
    let found = run("kmeans", &[], &["0 0\n10 0\n20 0\n0 2\n12 0\n21 1\n"]);
    assert_eq!(found, [["0.00", "1.00"], ["11.00", "0.00"], ["20.50", "0.50"]]);
}

#[test]
fn join() {
    let found = run("join", &[], &["1,NO\n2,PE\n3,NO\n4,FJ\n", "1,10\n2,70\n3,5\n1,1\n9,3\n"]);
    assert_eq!(found, [["PE", "1", "70"], ["NO", "3", "16"], ["unknown", "1", "3"]]);

    let orders = |row: Vec<String>| (row[0].clone(), row[1].parse().unwrap());
    let found: BTreeMap<String, u64> = run("join", &[], &[]).into_iter().map(orders).collect();
    assert_eq!((found.len(), found.values().sum()), (5, 50_000));
}
