import java.io.File;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.function.Supplier;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.mapred.FileInputFormat;
import org.apache.hadoop.mapred.FileOutputFormat;
import org.apache.hadoop.mapred.JobClient;
import org.apache.hadoop.mapred.JobConf;
import org.apache.logging.log4j.Level;
import org.apache.logging.log4j.core.config.Configurator;

/** Runs seeded jobs of library classes on Hadoop and on Firesteel, and compares their parts. */
public class CompareJobs {
  private static final String LIB = "org.apache.hadoop.mapred.lib.";
  private static final String TEXT = "org.apache.hadoop.mapred.TextInputFormat";
  private static final String PAIRS = "org.apache.hadoop.mapred.KeyValueTextInputFormat";
  private static final int ROUNDS = 15;
  private static final int REDUCERS = 3;
  private static final Random random = new Random(1);

  /** Equal keys have equal values in all of these, or their order would not be Hadoop's. */
  private record Job(String format, Map<String, String> properties, Supplier<String> line) {}

  public static void main(String[] args) throws Exception {
    Configurator.setRootLevel(Level.ERROR);
    int passed = 0, failed = 0;
    for (int round = 0; round < ROUNDS; round++) {
      for (Job job : List.of(partitioner(), comparator(), selection(), aggregate())) {
        File work = new File(args[1], "" + (passed + failed)).getAbsoluteFile();
        if (agree(job, new File(args[0]).getAbsolutePath(), work)) {
          passed++;
        } else {
          failed++;
          System.out.printf("FAILED %s: %s%n", work, job.properties);
        }
      }
    }
    System.out.printf("%d jobs agree, %d differ%n", passed, failed);
    System.exit(failed == 0 ? 0 : 1);
  }

  private static Job partitioner() {
    String separator = pick(".", ":", "::", "\u00a7");
    Supplier<String> range =
        () -> "-k" + pick("1", "2", "3", "1.2", "2.3") + pick("", ",1", ",2", ",4", ",2.1", ",3.9");
    return new Job(
        PAIRS,
        Map.of(
            "mapred.partitioner.class", LIB + "KeyFieldBasedPartitioner",
            "map.output.key.field.separator", separator,
            "mapred.text.key.partitioner.options", pick("", "-n", range.get(), range.get() + " " + range.get())),
        () -> join(random.nextInt(5), separator, () -> pick("", "a", "b\u00e9", "cde", "\ud83d\udd25")));
  }

  /** Every range is there, and numbers are plain, since Hadoop's order is otherwise not one. */
  private static Job comparator() {
    Supplier<String> flags = () -> pick("", "n", "r", "nr");
    Supplier<String> range = () -> pick("-k1,1", "-k2,2", "-k 3,3", "-k4.2,4", "-k4.1,4.2") + flags.get();
    Supplier<String> number = () -> pick("", "-") + random.nextInt(1, 12) + pick("", ".5", ".25");
    return new Job(
        PAIRS,
        Map.of(
            "mapred.output.key.comparator.class", LIB + "KeyFieldBasedComparator",
            "map.output.key.field.separator", ":",
            "mapred.text.key.comparator.options",
                pick("", "-r ", "-n ") + range.get() + " " + range.get() + " -k1r"),
        () -> join(3, ":", number) + ":" + random.nextInt(1, 10) + random.nextInt(1, 10));
  }

  private static Job selection() {
    String separator = pick(",", "::", "[,;]");
    Supplier<String> spec = () -> pick("0", "1,0", "0-2", "5,0", "") + ":" + pick("", "1", "2-", "-1,3-");
    int[] serial = {0};
    return new Job(
        pick(TEXT, PAIRS),
        Map.of(
            "mapred.mapper.class", LIB + "FieldSelectionMapReduce",
            "mapred.reducer.class", LIB + "FieldSelectionMapReduce",
            "mapred.data.field.separator", separator,
            "map.output.key.value.fields.spec", pick("0:1-", "1,0:2", "0-2:", ":0-", "5,0:-1,3-"),
            "reduce.output.key.value.fields.spec", spec.get()),
        () -> serial[0]++ + join(random.nextInt(6), "", () -> pick(",", ";", "::") + pick("", "x", "y\tz")));
  }

  private static Job aggregate() {
    Supplier<String> word = () -> pick("a", "b", "\uff21", "\ud83d\udd25", "");
    Supplier<String> name = () -> ":" + random.nextInt(4) + "\t";
    return new Job(
        PAIRS,
        Map.of(
            "mapred.combiner.class", LIB + "aggregate.ValueAggregatorCombiner",
            "mapred.reducer.class", LIB + "aggregate.ValueAggregatorReducer"),
        () ->
            pick(
                pick("LongValueSum", "longvaluemax", "LongValueMin") + name.get() + random.nextInt(),
                "DoubleValueSum" + name.get() + random.nextInt() / 4.0 + pick("", "d", " "),
                pick("StringValueMax", "StringValueMin", "UniqValueCount") + name.get() + word.get(),
                "ValueHistogram" + name.get() + word.get() + pick("", "\t" + random.nextInt(99))));
  }

  private static boolean agree(Job job, String firesteel, File work) throws Exception {
    work.mkdirs();
    Set<String> lines = new LinkedHashSet<>();
    for (int i = 0; i < 200; i++) {
      lines.add(job.line.get());
    }
    Files.write(new File(work, "in").toPath(), lines);

    Map<String, String> properties = new LinkedHashMap<>(job.properties);
    properties.put("mapred.reduce.tasks", "" + REDUCERS);
    JobConf conf = new JobConf();
    properties.forEach(conf::set);
    conf.set("mapred.input.format.class", job.format);
    conf.set("hadoop.tmp.dir", work + "/tmp");
    conf.set("mapreduce.jobtracker.staging.root.dir", work + "/tmp");
    conf.setInt("mapreduce.task.io.sort.mb", 1);
    conf.setInt("mapreduce.client.completion.pollinterval", 10);
    conf.setOutputKeyClass(Text.class);
    FileInputFormat.setInputPaths(conf, new Path(work + "/in"));
    FileOutputFormat.setOutputPath(conf, new Path(work + "/hadoop"));
    new JobClient(conf).submitJob(conf).waitForCompletion();

    // In a file, values are safe from the encoding of the command line.
    StringBuilder xml = new StringBuilder("<configuration>");
    properties.forEach(
        (name, value) ->
            xml.append("<property><name>" + name + "</name><value>" + value + "</value></property>"));
    Files.writeString(new File(work, "job.xml").toPath(), xml + "</configuration>");
    ProcessBuilder command =
        new ProcessBuilder(
            firesteel, "streaming", "--quiet", "-conf", "job.xml", "-inputformat", job.format,
            "-input", "in", "-output", "firesteel");
    boolean same = command.directory(work).inheritIO().start().waitFor() == 0;
    for (int part = 0; same && part < REDUCERS; part++) {
      same = Arrays.equals(read(work, "hadoop", part), read(work, "firesteel", part));
    }
    return same;
  }

  private static byte[] read(File work, String engine, int part) throws Exception {
    return Files.readAllBytes(new File(work, engine + "/part-0000" + part).toPath());
  }

  private static String pick(String... choices) {
    return choices[random.nextInt(choices.length)];
  }

  private static String join(int count, String separator, Supplier<String> field) {
    List<String> fields = new ArrayList<>();
    while (fields.size() < count) {
      fields.add(field.get());
    }
    return String.join(separator, fields);
  }
}
