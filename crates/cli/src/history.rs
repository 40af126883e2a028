//! `firesteel history`.

use std::fs::{self, File};
use std::io::{Write, stderr};
use std::path::{Path, PathBuf};

use firesteel::{Error, Result};
use firesteel_base::PathContext;
use firesteel_events::Model;
use firesteel_ui::{Address, Page};
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

const EXAMPLES: &str = "\
Examples:
  firesteel history logs/
  firesteel history logs/app.jsonl --ui=8080
  firesteel history logs/app.jsonl --export report.html";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct History {
    /// An event log, or a folder for the latest log in it
    log: PathBuf,
    /// Write the page to this new HTML file, rather than serve it
    #[arg(short = 'o', long, visible_alias = "output", value_name = "FILE")]
    export: Option<PathBuf>,
}

pub fn run(History { log, export }: &History, address: Option<Address>) -> Result<()> {
    let log = if log.is_dir() { latest_in(log)? } else { log.clone() };
    let model = Model::from_log(&log)?;
    if let Some(path) = export {
        let html = firesteel_ui::export(&model)?;
        let mut file = File::create_new(path).cannot("create", path)?;
        return file
            .write_all(html.as_bytes())
            .inspect_err(|_| drop(fs::remove_file(path)))
            .cannot("write", path);
    }
    let mut signals = Signals::new([SIGINT, SIGTERM])?;
    let page = Page::of_log(model, &address.unwrap_or_default())?;
    let _ = writeln!(stderr(), "firesteel: the page of {log:?} is at {} until Ctrl-C", page.url());
    signals.forever().next();
    Ok(())
}

fn latest_in(dir: &Path) -> Result<PathBuf> {
    let paths = fs::read_dir(dir).cannot("list", dir)?.flatten().map(|entry| entry.path());
    let logs = paths.filter(|path| path.extension().is_some_and(|it| it == "jsonl"));
    let latest = logs.max_by_key(|log| log.metadata().and_then(|it| it.modified()).ok());
    latest.ok_or_else(|| Error::input(dir, "it has no event log, whose name would end in .jsonl"))
}
