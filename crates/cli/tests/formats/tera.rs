use std::fs;
use std::path::Path;

use tempfile::tempdir;

use crate::{assert_fails, fixture, json, run, succeeds};

fn parts(dir: &Path) -> Vec<Vec<u8>> {
    (0..).map_while(|part| fs::read(dir.join(format!("part-{part:05}"))).ok()).collect()
}

fn report(dir: &Path) -> String {
    String::from_utf8(parts(dir).concat()).unwrap()
}

/// A row with a key of ten times `key`.
fn row(key: u8) -> Vec<u8> {
    [&[key; 10][..], &[b'.'; 90]].concat()
}

#[test]
fn teragen_gives_hadoops_rows_in_any_number_of_parts() {
    let dir = tempdir().unwrap();
    let expected = fs::read(fixture("teragen/first-100-rows.bin")).unwrap();
    for maps in [1, 7] {
        succeeds(&dir, &format!("teragen -Dmapreduce.job.maps={maps} 100 rows{maps}"));
        let parts = parts(&dir.path().join(format!("rows{maps}")));
        assert_eq!((parts.len(), parts.concat()), (maps, expected.clone()));
    }
}

#[test]
fn a_million_rows_have_hadoops_checksum_and_later_rows() {
    let dir = tempdir().unwrap();
    let recorded = json(&fixture("teragen/teragen.json"));
    let (_, notes) = succeeds(&dir, "teragen -D mapred.map.tasks=2 1m rows");
    assert!(notes.contains(&format!("CHECKSUM={} ", recorded["runs"][1]["checksum"])), "{notes}");
    let rows = parts(&dir.path().join("rows")).concat();
    assert_eq!(rows.len(), 100_000_000);
    for (number, expected) in recorded["rows_hex"].as_object().unwrap() {
        let row = &rows[100 * number.parse::<usize>().unwrap()..][..100];
        assert_eq!(&row.iter().map(|byte| format!("{byte:02x}")).collect::<String>(), expected);
    }
}

#[test]
fn terasort_orders_rows_through_spills_and_keeps_the_checksum() {
    let dir = tempdir().unwrap();
    let (_, notes) = succeeds(&dir, "teragen 30k rows");
    succeeds(&dir, "terasort --memory 1M -Dmapreduce.job.reduces=3 -Dio.sort.mb=9 rows sorted");
    let rows = parts(&dir.path().join("rows")).concat();
    let mut rows: Vec<_> = rows.chunks(100).collect();
    rows.sort();
    let sorted = parts(&dir.path().join("sorted"));
    assert!(sorted.len() == 3 && sorted.concat() == rows.concat());

    succeeds(&dir, "teravalidate sorted report");
    let sum: u64 = rows.iter().map(|row| u64::from(crc32fast::hash(row))).sum();
    assert_eq!(report(&dir.path().join("report")), format!("checksum\t{sum:x}\n"));
    assert!(notes.contains(&format!("={sum} ")), "{notes}");
}

#[test]
fn teravalidate_reports_each_misorder_and_each_overlap() {
    let dir = tempdir().unwrap();
    fs::create_dir(dir.path().join("in")).unwrap();
    let files: [&[u8]; 4] = [&[1, 1, 0xf0, 2], &[], &[1, 5], &[5]];
    for (at, keys) in files.into_iter().enumerate() {
        let rows: Vec<_> = keys.iter().flat_map(|&key| row(key)).collect();
        fs::write(dir.path().join(format!("in/part-r-0000{at}")), rows).unwrap();
    }
    assert_fails(&run(&dir, "teravalidate in report"), &["not sorted", "(2)"]);

    let sum: u64 = files.concat().iter().map(|&key| u64::from(crc32fast::hash(&row(key)))).sum();
    let [one, two, high] = ["01", "02", "f0"].map(|byte| [byte; 10].join(" "));
    let expected = format!(
        "checksum\t{sum:x}\n\
         error\tmisorder in part-r-00000 between {high} and {two}\n\
         error\tbad key partitioning:\n  \
         file part-r-00000:end key {two}\n  file part-r-00002:begin key {one}\n"
    );
    assert_eq!(report(&dir.path().join("report")), expected);
}

#[test]
fn all_three_run_in_executor_processes() {
    let dir = tempdir().unwrap();
    let steps = ["teragen 100 rows", "terasort rows sorted", "teravalidate sorted report"];
    let [(_, notes), ..] =
        steps.map(|step| succeeds(&dir, &format!("{step} --master processes[2]")));
    let sum = json(&fixture("teragen/teragen.json"))["runs"][0]["checksum"].as_u64().unwrap();
    assert!(notes.contains(&format!("={sum} ")), "{notes}");
    assert_eq!(report(&dir.path().join("report")), format!("checksum\t{sum:x}\n"));
}

#[test]
fn no_rows_are_sorted() {
    let dir = tempdir().unwrap();
    for step in ["teragen 0 rows", "terasort rows sorted", "teravalidate sorted report"] {
        succeeds(&dir, step);
    }
    assert_eq!(parts(&dir.path().join("report")), [b""]);
}

#[test]
fn bad_arguments_and_partial_rows_are_refused() {
    let dir = tempdir().unwrap();
    for rows in ["1.5m", "m", "10g", "99999999t"] {
        assert_eq!(run(&dir, &format!("teragen {rows} out")).status.code(), Some(2));
    }
    assert_fails(&run(&dir, "teragen -Dmapreduce.job.maps=0 9 out"), &["mapreduce.job.maps"]);
    fs::write(dir.path().join("cut"), &row(1).repeat(2)[..150]).unwrap();
    for program in ["terasort", "teravalidate"] {
        assert_fails(&run(&dir, &format!("{program} cut out")), &["cut", "partial record"]);
    }
    assert!(!dir.path().join("out").exists());
}
