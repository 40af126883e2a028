//! The command line and the properties.

use crate::*;

#[test]
fn what_would_change_the_result_and_is_not_supported_is_named() {
    let folder = Folder::with("a\n");
    for (options, word) in [
        ("-D mapred.skip.map.max.skip.records=1", "mapreduce.map.skip.maxrecords"),
        ("-D mapreduce.map.failures.maxpercent=10", "mapreduce.map.failures.maxpercent"),
        ("-D mapred.output.value.groupfn.class=my.Grouper", "my.Grouper"),
        ("-D mapred.output.key.comparator.class=my.Order", "my.Order"),
        (
            "-D mapred.output.compress=true -D mapred.output.compression.codec=my.LzoCodec",
            "LzoCodec",
        ),
        ("-mapper com.example.Tokenizer", "without a JVM"),
        ("-reducer org.apache.hadoop.mapred.lib.ChainReducer", "ChainReducer"),
        (
            "-partitioner org.apache.hadoop.mapred.lib.TotalOrderPartitioner",
            "TotalOrderPartitioner",
        ),
        ("-inputformat my.TextInputFormat", "my.TextInputFormat"),
        ("-outputformat my.Output", "my.Output"),
        ("-fs ftp://server", "ftp://server"),
    ] {
        folder.fails(options, &[], &[word]);
    }
    folder.succeeds(
        "-D mapreduce.map.skip.maxrecords=0 -D mapreduce.map.memory.mb=4096 -jt local",
        &[],
    );
}

#[test]
fn malformed_options_are_named() {
    let folder = Folder::with("a\n");
    let partitioner =
        "-partitioner KeyFieldBasedPartitioner -D mapred.text.key.partitioner.options";
    for (options, word) in [
        ("-numReduceTasks many", "\"many\""),
        ("-numReduceTasks 4000000000 -mapper cat", "4000000000"),
        ("-D io.sort.mb=4096", "mapreduce.task.io.sort.mb"),
        ("-D io.sort.spill.percent=80", "mapreduce.map.sort.spill.percent"),
        (&format!("{partitioner}=-k1,x"), "\"-k1,x\""),
        ("-io json -mapper cat", "\"json\""),
        ("-maper cat", "\"-maper\""),
        ("-mapper python3 words.py", "needs quotes"),
        ("-mapper", "-mapper needs a value"),
        ("-conf in", "\"in\""),
    ] {
        folder.fails(options, &[], &[word]);
    }
}

#[test]
fn what_hadoop_only_refuses_is_accepted() {
    let folder = Folder::with("a\n").and("empty.gz", "");
    let options = "-input in empty.gz -mapper cat -D mapred.reduce.tasks=2 -files in";
    assert_eq!(folder.succeeds(options, &[]).parts, ["a\t\n", ""]);
}

#[test]
fn later_sources_of_a_property_win_under_either_name() {
    let xml = "<configuration>
        <property><name>mapred.job.name</name><value>file</value></property>
        <property><name>label</name><value>${mapred.job.name} &amp; ${env.UNSET:-x} ${no}</value></property>
        </configuration>";
    let folder = Folder::with("").and("site.xml", xml);
    let label = |options| folder.succeeds(options, &[("-mapper", "printenv label")]).text();
    assert_eq!(label("-conf site.xml"), "file & x ${no}\t\n");
    assert_eq!(label("-Dmapreduce.job.name=D -conf site.xml"), "D & x ${no}\t\n");
    assert_eq!(label("-jobconf label=jobconf -D label=D"), "jobconf\t\n");
    assert_eq!(label("-D label=${label}"), "${label}\t\n");
    assert_eq!(label("-D mapreduce.map.env=a=b,label=container"), "container\t\n");
}

#[test]
fn common_flags_stand_anywhere_and_help_needs_no_job() {
    let folder = Folder::with("a\n");
    assert_eq!(folder.succeeds("--threads 1 -mapper cat --quiet --memory=1M", &[]).log, "");
    folder.fails("-mapper cat --tmp-dir in/tmp", &[], &["in/tmp"]);
    assert_eq!(folder.run("-mapper cat --treads 1", &[]).status.code(), Some(2));
    for help in ["-help", "-info", "--help"] {
        let output = Command::new(FIRESTEEL).args(["streaming", help]).output().unwrap();
        assert!(
            output.status.success() && String::from_utf8_lossy(&output.stdout).contains("-cmdenv")
        );
    }
}

#[test]
fn splits_are_hadoops() {
    let folder = Folder::with("123456789\n".repeat(31));
    let mapper = [("-mapper", "sh -c 'echo $map_input_start+$map_input_length'")];
    let splits = |options| folder.succeeds(&format!("{options} -reducer NONE"), &mapper).text();
    assert_eq!(splits("-D fs.local.block.size=100"), "200+110\t\n0+100\t\n100+100\t\n");
    assert_eq!(
        splits("-D mapred.map.tasks=9 -D mapred.min.split.size=200"),
        "0+200\t\n200+110\t\n"
    );
    assert_eq!(splits("-D mapred.max.split.size=10"), "0+310\t\n");
    let n_line = "-inputformat NLineInputFormat -D mapred.line.input.format.linespermap=12";
    assert_eq!(splits(n_line), "119+120\t\n0+119\t\n239+70\t\n");
}

#[test]
fn an_input_folder_without_files_gives_empty_parts() {
    let folder = Folder::with("").and("none/_SUCCESS", "");
    assert_eq!(folder.succeeds("-input none -mapper cat -reducer cat", &[]).parts, [""]);
    assert_eq!(folder.succeeds("-input none -mapper cat -reducer NONE", &[]).parts, [""; 0]);
}

#[test]
fn an_empty_value_unsets_a_property() {
    let options = "-D mapreduce.output.textoutputformat.separator=, \
        -D mapred.textoutputformat.separator= -D stream.map.output.field.separator= \
        -D mapred.output.compress= -mapper cat";
    assert_eq!(Folder::with("a\tb\n").succeeds(options, &[]).text(), "a\tb\n");
}

#[test]
fn a_negative_time_out_or_count_of_key_fields_is_like_zero() {
    let options = "-D mapred.task.timeout=-1 -D stream.num.map.output.key.fields=-1 \
        -D mapred.textoutputformat.separator=, -mapper cat";
    assert_eq!(Folder::with("a\tb\tc\n").succeeds(options, &[]).text(), "a,b\tc\n");
}

#[test]
fn properties_are_filled_into_variables() {
    let options = "-D day=7 -cmdenv A=${day}/${mapred.task.partition}/${user.name}/${no}";
    let folder = Folder::with("");
    let mut command = folder.command(options, &[("-mapper", "printenv A")]);
    assert!(command.env("USER", "me").output().unwrap().status.success());
    assert_eq!(fs::read_to_string(folder.path("out/part-00000")).unwrap(), "7/0/me/${no}\t\n");
}
