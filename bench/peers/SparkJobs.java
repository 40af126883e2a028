import java.util.Arrays;
import org.apache.spark.SparkConf;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.serializer.KryoSerializer;
import scala.Tuple2;

/** Spark's entries, on the RDD API: {@code SparkJobs TASK INPUT OUTPUT}. */
public final class SparkJobs {
  public static void main(String[] args) {
    SparkConf conf = new SparkConf().set("spark.serializer", KryoSerializer.class.getName());
    try (JavaSparkContext spark = new JavaSparkContext(conf)) {
      // Splits as large as on HDFS: the local default of 32 MiB combines less before the shuffle.
      spark.hadoopConfiguration().setLong("fs.local.block.size", 128 << 20);
      JavaRDD<String> lines = spark.textFile(args[1], spark.defaultParallelism());
      JavaRDD<String> result =
          switch (args[0]) {
            case "wordcount" -> wordCount(lines);
            case "sort" -> sort(lines);
            default -> throw new IllegalArgumentException("unknown task " + args[0]);
          };
      result.saveAsTextFile(args[2]);
    }
  }

  private static JavaRDD<String> wordCount(JavaRDD<String> lines) {
    return lines
        .flatMap(line -> Arrays.asList(line.split(" ")).iterator())
        .mapToPair(word -> new Tuple2<>(word, 1))
        .reduceByKey(Integer::sum)
        .map(pair -> pair._1() + "\t" + pair._2());
  }

  private static JavaRDD<String> sort(JavaRDD<String> lines) {
    // Not sortBy, which would shuffle each line twice, as key and as value.
    return lines.mapToPair(line -> new Tuple2<>(line, true)).sortByKey().keys();
  }
}
