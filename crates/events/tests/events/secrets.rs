use crate::*;

fn cleaned_error(redactor: &mut Redactor, error: &str) -> String {
    let outcome = Outcome::Failed { error: error.into() };
    let mut event = Kind::JobEnded { job: 0, outcome, counters: <_>::default() };
    redactor.clean(&mut event);
    let Kind::JobEnded { outcome: Outcome::Failed { error }, .. } = event else { unreachable!() };
    error
}

#[test]
fn credentials_leave_arguments_settings_and_later_errors() {
    let arguments = [
        "-D",
        "fs.s3a.secret.key=XXa b&XX",
        "-Dfs.s3a.session.token=XX",
        "--password",
        "XX",
        "--api-key=XX",
        "s3a://id:XX/XX@bucket/in",
        "-mapper",
        "load.py --token XX -v",
        "DB_PASS=XX",
    ];
    let settings = [
        ("spark.hadoop.fs.s3a.access.key", "XXaccess"),
        ("spark.executorEnv.OPENAI_KEY", "XX"),
        ("spark.url", "jdbc:postgresql://db/x?user=me&password=XX&ssl=true"),
        ("spark.hadoop.fs.s3a.endpoint", "http://localhost:9000"),
    ];
    let mut event = Kind::ApplicationStarted(Application {
        arguments: arguments.map(Into::into).into(),
        settings: settings.map(|(name, value)| (name.into(), value.into())).into(),
        ..<_>::default()
    });
    let mut redactor = Redactor::default();
    redactor.clean(&mut event);
    let json = serde_json::to_string(&event).unwrap();
    assert!(!json.contains("XX"), "{json}");
    for kept in
        ["s3a://id:[redacted]@bucket/in", "[redacted]&ssl=true", "http://localhost:9000", "] -v"]
    {
        assert!(json.contains(kept), "{kept} is not in {json}");
    }
    assert_eq!(cleaned_error(&mut redactor, "XXaccess, XXa b&XX"), "[redacted], [redacted]");
}

#[test]
fn errors_lose_their_credentials_and_nothing_else() {
    let clean = |error| cleaned_error(&mut Redactor::default(), error);
    assert_eq!(clean("connect(password='a b', db=1)"), "connect(password='[redacted]', db=1)");
    assert_eq!(clean(r#"{"api_key": "k", "n": 1}"#), r#"{"api_key": "[redacted]", "n": 1}"#);
    assert_eq!(
        clean("GET /f?X-Amz-Signature=f00 failed"),
        "GET /f?X-Amz-Signature=[redacted] failed"
    );
    for innocent in [
        "token = line.split()",
        "unexpected token: '}' at 12:30",
        "sorted(x, key=len, sort_key=f, tokenizer=t)",
        "hdfs://nn:8020/home/me@example.org/é=",
        "stream.num.map.output.key.fields=2",
    ] {
        assert_eq!(clean(innocent), innocent);
    }
}

#[test]
fn a_huge_error_keeps_its_two_ends() {
    let error =
        cleaned_error(&mut Redactor::default(), &format!("first{}last", "é=:".repeat(100_000)));
    assert!(error.len() < 17_000 && error.starts_with("first") && error.ends_with("last"));
}
