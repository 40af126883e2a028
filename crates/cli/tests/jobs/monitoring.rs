//! `--event-log`, `--explain`, what a slow job says, help and completions.

use std::io::{BufRead, BufReader, Read};

use firesteel::events::{Model, Outcome};

use crate::*;

impl Folder {
    fn only_log(&self) -> PathBuf {
        let [name] = &self.names("logs")[..] else { panic!("{:?}", self.names("logs")) };
        self.path("logs").join(name)
    }

    fn text(&self, args: &str) -> String {
        String::from_utf8(self.printed(args)).unwrap()
    }
}

#[test]
fn a_slow_streaming_job_shows_progress_names_its_skewed_key_and_logs_no_secret() {
    let key = |n| if n % 5 < 3 { "no\x1buser".into() } else { format!("user{n}") };
    let folder = Folder::with("in", String::from_iter((0..20_000).map(|n| key(n) + "\t1\n")));
    let mapper =
        format!("sh -c 'until [ -e {} ]; do sleep 0.05; done; cat'", folder.path("go").display());
    let mut command = folder.command(
        "streaming -D fs.s3a.secret.key=hunter2 -cmdenv API_TOKEN=hunter3 -input in -output out \
         -reducer uniq -numReduceTasks 4 --event-log logs",
    );
    let mut job = command.args(["-mapper", &mapper]).env_remove("FIRESTEEL_QUIET").spawn().unwrap();
    let (mut stderr, mut said) = (BufReader::new(job.stderr.take().unwrap()), String::new());
    stderr.read_line(&mut said).unwrap();
    folder.write("go", "");
    stderr.read_to_string(&mut said).unwrap();

    assert!(job.wait().unwrap().success(), "{said}");
    assert!(
        said.starts_with("firesteel: stage 0 map: ") && !said.contains(['\x1b', '\r']),
        "{said}"
    );
    let finding = r#"firesteel: The key "no\u{1b}user" has 60% of the records (stage 1, reduce)"#;
    assert!(said.contains(finding), "{said}");
    assert!(!fs::read_to_string(folder.only_log()).unwrap().contains("hunter"));
    let model = Model::from_log(&folder.only_log()).unwrap();
    assert_eq!(model.jobs[&0].counters["Map-Reduce Framework"]["Map input records"], 20_000);
    assert_eq!(model.stages[&0].totals.input_bytes, fs::metadata(folder.path("in")).unwrap().len());
}

#[test]
fn the_log_of_a_killed_job_opens_and_shows_what_ran() {
    let folder = Folder::new();
    fs::create_dir(folder.path("logs")).unwrap();
    let mut job = folder.command(&format!("pi {} --event-log logs", u64::MAX)).spawn().unwrap();
    let logged = || fs::read_to_string(folder.only_log()).unwrap().contains("\"sample\"");
    while (folder.names("logs").is_empty() || !logged()) && job.try_wait().unwrap().is_none() {
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
    job.kill().and_then(|()| job.wait()).unwrap();
    let model = Model::from_log(&folder.only_log()).unwrap();
    assert!(!model.ended && !model.running.is_empty());
}

#[test]
fn the_log_of_a_failed_job_is_whole() {
    let folder = Folder::with("in.gz", "not gzip");
    assert!(!folder.run("grep a in.gz --event-log logs", b"").status.success());
    let model = Model::from_log(&folder.only_log()).unwrap();
    assert!(model.ended && matches!(model.jobs[&0].outcome, Some(Outcome::Failed { .. })));
}

#[test]
fn a_log_that_cannot_be_written_stops_the_job_before_it_starts() {
    let folder = Folder::with("in", "a");
    for (dir, reason) in [("in/logs", "event log's folder"), ("s3a://b/logs", "a local folder")] {
        let output = folder.run(&format!("sort in -o out --event-log {dir}"), b"");
        assert!(String::from_utf8(output.stderr).unwrap().contains(reason));
        assert_eq!(folder.names(""), ["in", "tmp"]);
    }
}

#[test]
fn explain_prints_the_stages_and_runs_nothing() {
    let folder = Folder::with("in.gz", "reading this would fail");
    for (job, stages) in [
        ("wordcount in.gz -o out", 2),
        ("sort in.gz", 2),
        ("grep a in.gz -o out", 1),
        ("pi", 1),
        ("teragen 10 out", 1),
        ("streaming -input in.gz -output out -mapper false -combiner cat --check-combiner", 2),
    ] {
        assert_eq!(
            folder.text(&format!("{job} --explain")).matches("Stage ").count(),
            stages,
            "{job}"
        );
        assert!(folder.text(&format!("{job} --explain=mermaid")).starts_with("flowchart TD\n"));
        assert_eq!(folder.names(""), ["in.gz", "tmp"], "{job}");
    }
}

#[test]
fn every_commands_help_has_an_example() {
    let (folder, mut commands) = (Folder::new(), 0);
    let help = folder.text("--help");
    let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1);
    for name in listed.map_while(|line| line.split_whitespace().next()) {
        if !["help", "submit"].contains(&name) {
            let help = folder.text(&format!("help {name}"));
            let examples = help.split_once("Example").map_or("", |(_, examples)| examples);
            assert!(examples.contains(&format!("firesteel {name} ")), "{help}");
            commands += 1;
        }
    }
    assert!(commands > 8);
}

#[test]
fn bash_completes_commands_and_flags() {
    let folder = Folder::new();
    folder.write("script", folder.printed("completions bash"));
    let complete = |words: &str| {
        let script = format!(
            "source ./script; COMP_WORDS=({words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1)); \
             _firesteel firesteel ${{COMP_WORDS[COMP_CWORD]}} ${{COMP_WORDS[COMP_CWORD - 1]}}; echo ${{COMPREPLY[*]}}"
        );
        Command::new("bash").args(["-c", &script]).current_dir(&folder.0).output().unwrap().stdout
    };
    assert_eq!(complete("firesteel wor"), b"wordcount\n");
    assert_eq!(complete("firesteel sort --eve"), b"--event-log\n");
}
