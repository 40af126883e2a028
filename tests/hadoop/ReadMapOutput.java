import java.io.File;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Random;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.DataInputBuffer;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.mapred.IFile;
import org.apache.hadoop.mapred.IndexRecord;
import org.apache.hadoop.mapred.JobConf;
import org.apache.hadoop.mapred.SpillRecord;
import org.apache.hadoop.mapred.lib.HashPartitioner;

/** Has a Streaming job keep a map output of several spills, and reads it as Hadoop's shuffle does. */
public class ReadMapOutput {
  private static final int REDUCERS = 3;

  public static void main(String[] args) throws Exception {
    File work = new File(args[1]).getAbsoluteFile();
    File kept = new File(work, "kept");
    work.mkdirs();
    Random random = new Random(1);
    List<String> lines = new ArrayList<>();
    for (int i = 0; i < 40_000; i++) {
      lines.add("\u00e9".repeat(random.nextInt(80)) + random.nextInt(50) + "\t" + i);
    }
    Files.write(new File(work, "in").toPath(), lines);
    ProcessBuilder job =
        new ProcessBuilder(
            new File(args[0]).getAbsolutePath(), "streaming", "--quiet", "-Dio.sort.mb=1",
            "-Dkeep.task.files.pattern=.*_m_.*", "-Dmapred.local.dir=" + kept, "-mapper", "cat",
            "-numReduceTasks", "" + REDUCERS, "-input", "in", "-output", "out");
    require(job.directory(work).inheritIO().start().waitFor() == 0, "the job failed");

    JobConf conf = new JobConf();
    Path folder = new Path(kept.listFiles()[0].toURI());
    SpillRecord index = new SpillRecord(new Path(folder, "file.out.index"), conf);
    require(index.size() == REDUCERS, "the index has the wrong number of partitions");
    lines.sort(Comparator.comparing(ReadMapOutput::key));
    HashPartitioner<Text, Text> partitioner = new HashPartitioner<>();
    for (int number = 0; number < REDUCERS; number++) {
      int partition = number;
      List<String> expected = new ArrayList<>(lines);
      expected.removeIf(line -> partitioner.getPartition(key(line), null, REDUCERS) != partition);
      List<String> found = read(new Path(folder, "file.out"), index.getIndex(partition), conf);
      require(found.equals(expected), "partition " + partition + " differs");
    }
    System.out.printf("%d records of a map output read back%n", lines.size());
  }

  private static List<String> read(Path file, IndexRecord segment, JobConf conf) throws Exception {
    var in = FileSystem.getLocal(conf).getRaw().open(file);
    in.seek(segment.startOffset);
    var reader = new IFile.Reader<Text, Text>(conf, in, segment.partLength, null, null);
    List<String> lines = new ArrayList<>();
    DataInputBuffer bytes = new DataInputBuffer();
    Text key = new Text(), value = new Text();
    while (reader.nextRawKey(bytes)) {
      key.readFields(bytes);
      reader.nextRawValue(bytes);
      value.readFields(bytes);
      lines.add(key + "\t" + value);
    }
    // Closing checks the segment's checksum.
    reader.close();
    return lines;
  }

  private static Text key(String line) {
    return new Text(line.substring(0, line.indexOf('\t')));
  }

  private static void require(boolean holds, String problem) {
    if (!holds) {
      throw new IllegalStateException(problem);
    }
  }
}
