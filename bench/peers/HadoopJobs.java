import java.io.IOException;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.IntWritable;
import org.apache.hadoop.io.LongWritable;
import org.apache.hadoop.io.NullWritable;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.Mapper;
import org.apache.hadoop.mapreduce.lib.input.FileInputFormat;
import org.apache.hadoop.mapreduce.lib.input.KeyValueTextInputFormat;
import org.apache.hadoop.mapreduce.lib.input.TextInputFormat;
import org.apache.hadoop.mapreduce.lib.output.FileOutputFormat;
import org.apache.hadoop.mapreduce.lib.partition.InputSampler;
import org.apache.hadoop.mapreduce.lib.partition.TotalOrderPartitioner;
import org.apache.hadoop.mapreduce.lib.reduce.IntSumReducer;
import org.apache.hadoop.util.GenericOptionsParser;

/** Hadoop MapReduce's entries: {@code HadoopJobs [-Dname=value]... TASK INPUT OUTPUT}. */
public final class HadoopJobs {
  private static final int SAMPLED_KEYS = 10_000;

  public static void main(String[] options) throws Exception {
    GenericOptionsParser parser = new GenericOptionsParser(options);
    String[] args = parser.getRemainingArgs();
    Job job = Job.getInstance(parser.getConfiguration());
    FileInputFormat.addInputPath(job, new Path(args[1]));
    FileOutputFormat.setOutputPath(job, new Path(args[2]));
    job.setOutputKeyClass(Text.class);
    switch (args[0]) {
      case "wordcount" -> wordCount(job);
      case "sort" -> sort(job);
      default -> throw new IllegalArgumentException("unknown task " + args[0]);
    }
    System.exit(job.waitForCompletion(false) ? 0 : 1);
  }

  private static void wordCount(Job job) {
    job.setMapperClass(Words.class);
    job.setCombinerClass(IntSumReducer.class);
    job.setReducerClass(IntSumReducer.class);
    job.setOutputValueClass(IntWritable.class);
  }

  private static void sort(Job job) throws Exception {
    job.setMapperClass(Lines.class);
    job.setOutputValueClass(NullWritable.class);
    job.setPartitionerClass(TotalOrderPartitioner.class);
    // The sampler draws the input format's keys. Without tabs, this format's are whole lines.
    job.setInputFormatClass(KeyValueTextInputFormat.class);
    Path boundaries = new Path(job.getConfiguration().get("hadoop.tmp.dir"), "boundaries");
    TotalOrderPartitioner.setPartitionFile(job.getConfiguration(), boundaries);
    InputSampler.writePartitionFile(job, new InputSampler.SplitSampler<Text, Text>(SAMPLED_KEYS));
    job.setInputFormatClass(TextInputFormat.class);
  }

  /** Emits each word with a count of one, without decoding the line. */
  public static final class Words extends Mapper<LongWritable, Text, Text, IntWritable> {
    private final Text word = new Text();
    private final IntWritable one = new IntWritable(1);

    @Override
    protected void map(LongWritable offset, Text line, Context context)
        throws IOException, InterruptedException {
      byte[] bytes = line.getBytes();
      int start = 0;
      for (int end = 0; end <= line.getLength(); end++) {
        if (end == line.getLength() || bytes[end] == ' ') {
          word.set(bytes, start, end - start);
          context.write(word, one);
          start = end + 1;
        }
      }
    }
  }

  /** Emits each line as a key. */
  public static final class Lines extends Mapper<LongWritable, Text, Text, NullWritable> {
    @Override
    protected void map(LongWritable offset, Text line, Context context)
        throws IOException, InterruptedException {
      context.write(line, NullWritable.get());
    }
  }
}
