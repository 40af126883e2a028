import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.util.Arrays;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.SequenceFile;
import org.apache.hadoop.mapred.FileInputFormat;
import org.apache.hadoop.mapred.InputFormat;
import org.apache.hadoop.mapred.InputSplit;
import org.apache.hadoop.mapred.JobConf;
import org.apache.hadoop.mapred.RecordReader;
import org.apache.hadoop.mapred.Reporter;
import org.apache.hadoop.mapred.SequenceFileInputFormat;
import org.apache.hadoop.mapred.TextInputFormat;

/** Reads each file of a folder through Hadoop's input formats, and compares it with NAME.expected. */
public class ReadBack {
  private static final int SPLITS = 7;
  private static final String EXPECTED = ".expected";

  public static void main(String[] args) throws IOException {
    File[] expectations = new File(args[0]).listFiles((dir, name) -> name.endsWith(EXPECTED));
    Arrays.sort(expectations);
    int passed = 0, skipped = 0, failed = 0;
    for (File expected : expectations) {
      File file = new File(args[0], expected.getName().replace(EXPECTED, ""));
      try {
        if (!read(file).equals(Files.readString(expected.toPath()))) {
          throw new IOException("the records differ");
        }
        passed++;
      } catch (IOException | RuntimeException error) {
        boolean lacksCodec = String.valueOf(error.getMessage()).contains("native zStandard library");
        System.out.printf("%s %s: %s%n", lacksCodec ? "skipped" : "FAILED", file.getName(), error);
        if (lacksCodec) {
          skipped++;
        } else {
          failed++;
        }
      }
    }
    System.out.printf("%d passed, %d skipped, %d failed%n", passed, skipped, failed);
    System.exit(failed == 0 && passed > 0 ? 0 : 1);
  }

  private static String read(File file) throws IOException {
    JobConf conf = new JobConf();
    Path path = new Path(file.toURI());
    FileInputFormat.setInputPaths(conf, path);
    StringBuilder text = new StringBuilder();
    if (file.getName().endsWith(".seq")) {
      try (var reader = new SequenceFile.Reader(conf, SequenceFile.Reader.file(path))) {
        reader.getMetadata().getMetadata().forEach((k, v) -> text.append(k + "=" + v + "\n"));
      }
      print(new SequenceFileInputFormat<>(), conf, true, text);
    } else {
      TextInputFormat format = new TextInputFormat();
      format.configure(conf);
      print(format, conf, false, text);
    }
    return text.toString();
  }

  private static <K, V> void print(
      InputFormat<K, V> format, JobConf conf, boolean withKeys, StringBuilder text)
      throws IOException {
    for (InputSplit split : format.getSplits(conf, SPLITS)) {
      try (RecordReader<K, V> reader = format.getRecordReader(split, conf, Reporter.NULL)) {
        K key = reader.createKey();
        V value = reader.createValue();
        while (reader.next(key, value)) {
          text.append(withKeys ? key + "\t" : "").append(value).append('\n');
        }
      }
    }
  }
}
