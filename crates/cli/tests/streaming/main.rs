//! `firesteel streaming`, through the command.

use std::path::Path;
use std::process::Command;

const FIRESTEEL: &str = env!("CARGO_BIN_EXE_firesteel");

#[test]
fn every_recorded_case_gives_hadoops_answer() {
    let checker =
        Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/conformance/check-streaming");
    let report = Command::new("python3").arg(checker).args(["--", FIRESTEEL, "streaming"]).output();
    let report = String::from_utf8(report.unwrap().stdout).unwrap();
    assert_eq!(report, "67 passed, 0 failed\n");
}
