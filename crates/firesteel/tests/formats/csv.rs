//! CSV as users' types.

use std::collections::BTreeMap;
use std::fs;

use firesteel::format::{Codec, CsvInput, CsvOutput};
use firesteel::{Config, Context, Data, Result, Text};
use serde::{Deserialize, Serialize};

use crate::{assert_fails, context, saved};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Stone {
    name: Text,
    grams: Option<f64>,
    count: u64,
}

const CLEAN: &str =
    "count,colour,name,grams\n2,grey,\"flint, é\",1.5\n18446744073709551615,,chert,\n";

fn stones() -> Vec<Stone> {
    vec![
        Stone { name: "flint, é".into(), grams: Some(1.5), count: 2 },
        Stone { name: "chert".into(), grams: None, count: u64::MAX },
    ]
}

fn read<T: Data>(bytes: impl AsRef<[u8]>, format: CsvInput<T>) -> Result<Vec<T>> {
    let dir = tempfile::tempdir().unwrap();
    context().read(saved(&dir, "stones.csv", bytes), format).collect()
}

fn utf16(text: &str) -> Vec<u8> {
    text.encode_utf16().flat_map(u16::to_le_bytes).collect()
}

#[test]
fn files_as_people_save_them_give_the_clean_rows() {
    for bytes in [
        CLEAN.into(),
        format!("\u{feff}{CLEAN}").into_bytes(),
        CLEAN.replace('\n', "\r\n").into(),
        CLEAN.replace('\n', "\r").into(),
        format!("\n \n{}", CLEAN.replace('\n', "\n\n")).into(),
        CLEAN.trim_end().into(),
        CLEAN.replace("name,grams", "NAME, Grams ").into(),
        utf16(&format!("\u{feff}{CLEAN}")),
    ] {
        assert_eq!(read(bytes, CsvInput::<Stone>::new()).unwrap(), stones());
    }
    let (dir, mut packed) = (tempfile::tempdir().unwrap(), Vec::new());
    Codec::Gzip.compress(CLEAN.as_bytes(), &mut packed).unwrap();
    let path = saved(&dir, "my stones [é] (1).CSV.GZ", packed);
    assert_eq!(context().read(path, CsvInput::<Stone>::new()).collect().unwrap(), stones());
}

#[test]
fn what_would_be_misread_is_refused_by_its_cause() {
    let cases: [(Vec<u8>, &[&str]); 12] = [
        ("name;grams;count\nflint;1,5;2\n".into(), &["line 1", "separated by ';'"]),
        ("\"name\";\"count\"\n\"flint\";2\n".into(), &["line 1", "followed by ';'"]),
        (format!("Stones\n\n{CLEAN}").into(), &["line 1", "\"Stones\"", "title"]),
        (format!("Stones,,,\n,,,\n{CLEAN}").into(), &["line 1", "title"]),
        (utf16(CLEAN), &["UTF-16"]),
        (format!("{CLEAN},,,\n").into(), &["line 4", "blank"]),
        (format!("{CLEAN}\r\n3,\"a\nb\",c,\n4,,d\n").into(), &["line 7", "3 fields instead of 4"]),
        (format!("{CLEAN}-1,,a,\n").into(), &["line 4", "column \"count\"", "\"-1\" as u64"]),
        (format!("{CLEAN}1,,\"a,\n2,,b,\n").into(), &["line 4", "quote is not closed"]),
        (format!("{CLEAN}1,,\"a\"b,\n").into(), &["line 4", "followed by 'b'"]),
        ("name,grams\na,1\n".into(), &["line 2", "missing field `count`", "[\"name\", \"grams\"]"]),
        ("a,b\n1,2\n".into(), &["none of", "[\"a\", \"b\"]"]),
    ];
    for (bytes, words) in cases {
        assert_fails(read(bytes, CsvInput::<Stone>::new()), &[words, &["stones.csv"]].concat());
    }
    assert_fails(read(b"a\nn\xe9\n", CsvInput::<String>::new()), &["line 2", "UTF-8"]);
    assert_fails(read("a,b\n1,2\n", CsvInput::<u8>::new()), &["2 columns", "takes 1"]);
    assert_fails(read("a", CsvInput::<u8>::new().separator("\"")), &["must differ"]);
}

#[test]
fn an_open_quote_stops_at_the_record_limit() {
    let dir = tempfile::tempdir().unwrap();
    let path = saved(&dir, "t.csv", format!("a\n1\n\"{}", "2\n".repeat(100_000)));
    let context = Context::with_config(Config::default().with_max_record(1000)).unwrap();
    assert_fails(context.read(path, CsvInput::<u8>::new()).count(), &["line 3", "1000 bytes"]);
}

#[test]
fn options_and_other_kinds_of_record() {
    let format = CsvInput::new().without_header().separator("::").comment(b'#').null("NA");
    let rows: Vec<(String, Option<i8>)> = read("# \"x\na:b::NA\n::-3\n", format).unwrap();
    assert_eq!(rows, [("a:b".into(), None), (String::new(), Some(-3))]);
    let rows = read(CLEAN, CsvInput::<(Option<f32>, String)>::new().columns(["grams", "colour"]));
    assert_eq!(rows.unwrap(), [(Some(1.5), "grey".into()), (None, String::new())]);
    let rows = read("b,a\n1,2\n", CsvInput::<BTreeMap<char, u8>>::new());
    assert_eq!(rows.unwrap(), [BTreeMap::from([('a', 2), ('b', 1)])]);
    let rows = read(b"a\nn\xe9\n", CsvInput::<String>::new().encoding("windows-1252"));
    assert_eq!(rows.unwrap(), ["né"]);

    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    struct Loose {
        #[serde(alias = "A")]
        a: u8,
        #[serde(default)]
        b: bool,
    }
    assert_eq!(read("x,A\n1,2\n", CsvInput::<Loose>::new()).unwrap(), [Loose { a: 2, b: false }]);
}

#[test]
fn what_is_written_is_read_back() {
    let (dir, context) = (tempfile::tempdir().unwrap(), context());
    context.parallelize_in(stones(), 1).save(dir.path().join("plain"), CsvOutput::new()).unwrap();
    assert_eq!(
        fs::read_to_string(dir.path().join("plain/part-00000.csv")).unwrap(),
        "name,grams,count\n\"flint, é\",1.5,2\nchert,,18446744073709551615\n"
    );
    let texts = ["", " ", "\"", "a\r\nb", "\u{feff}", "\\"].map(String::from);
    for codec in Codec::ALL {
        let out = dir.path().join(codec.name());
        context.parallelize_in(texts.clone(), 8).save(&out, CsvOutput::compressed(codec)).unwrap();
        assert_eq!(context.read(&out, CsvInput::<String>::new()).collect().unwrap(), texts);
    }
    let nested = context.parallelize([(1, vec![2])]).save(dir.path().join("n"), CsvOutput::new());
    assert_fails(nested, &["column \"_2\"", "lists"]);
}

#[test]
fn processes_share_a_file_with_line_ends_in_its_fields() {
    let dir = tempfile::tempdir().unwrap();
    let rows = (0..60_000).map(|id| format!("{id},\"first\n{id},\"\"second\"\"\n\"\n"));
    let path = saved(&dir, "t.csv", format!("id,note\n{}", String::from_iter(rows)));
    let config = Config::default().with_master("processes[2]").unwrap();
    let rows = Context::with_config(config).unwrap().read(path, CsvInput::<(u32, String)>::new());
    assert_eq!(rows.num_partitions().unwrap(), 2);
    let ids = rows.filter(|(id, note)| *note == format!("first\n{id},\"second\"\n")).keys();
    assert!(ids.collect().unwrap().into_iter().eq(0..60_000));
}
