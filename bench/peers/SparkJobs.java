import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.StreamSupport;
import org.apache.spark.SparkConf;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.serializer.KryoSerializer;
import scala.Tuple2;

/** Spark's entries, on the RDD API: {@code SparkJobs TASK INPUT OUTPUT}. */
public final class SparkJobs {
  private static final int ROUNDS = 5;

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
            case "join" -> join(orders(lines));
            case "group" -> group(orders(lines));
            case "distinct" -> distinct(orders(lines));
            case "pagerank" -> pageRank(lines);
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

  /** Each user, with an item and its price. */
  private static JavaPairRDD<String, Tuple2<String, Long>> orders(JavaRDD<String> lines) {
    return lines
        .map(line -> line.split(","))
        .mapToPair(row -> new Tuple2<>(row[0], new Tuple2<>(row[1], Long.valueOf(row[2]))));
  }

  private static JavaRDD<String> join(JavaPairRDD<String, Tuple2<String, Long>> orders) {
    JavaPairRDD<String, long[]> totals =
        orders
            .mapValues(order -> new long[] {order._2(), 1})
            .reduceByKey((a, b) -> new long[] {a[0] + b[0], a[1] + b[1]});
    return orders
        .join(totals)
        .filter(row -> row._2()._1()._2() * row._2()._2()[1] > 2 * row._2()._2()[0])
        .map(row -> row._1() + "\t" + row._2()._1()._1() + "\t" + row._2()._1()._2());
  }

  private static JavaRDD<String> group(JavaPairRDD<String, Tuple2<String, Long>> orders) {
    return orders
        .groupByKey()
        .map(
            user -> {
              Set<String> items = new HashSet<>();
              long total = 0;
              for (Tuple2<String, Long> order : user._2()) {
                items.add(order._1());
                total += order._2();
              }
              return user._1() + "\t" + items.size() + "\t" + total;
            });
  }

  private static JavaRDD<String> distinct(JavaPairRDD<String, Tuple2<String, Long>> orders) {
    return orders.map(order -> order._1() + "\t" + order._2()._1()).distinct();
  }

  private static JavaRDD<String> pageRank(JavaRDD<String> lines) {
    JavaPairRDD<Integer, int[]> pages =
        lines
            .map(line -> line.split(" "))
            .mapToPair(link -> new Tuple2<>(Integer.valueOf(link[0]), Integer.valueOf(link[1])))
            .distinct()
            .groupByKey()
            .mapValues(SparkJobs::unboxed)
            .cache();
    JavaPairRDD<Integer, Double> ranks = pages.mapValues(targets -> 1.0);
    for (int round = 0; round < ROUNDS; round++) {
      ranks =
          pages
              .join(ranks)
              .values()
              .flatMapToPair(page -> shares(page._1(), page._2()).iterator())
              .reduceByKey(Double::sum, pages.getNumPartitions())
              .mapValues(sum -> 0.15 + 0.85 * sum);
    }
    return ranks.map(page -> page._1() + "\t" + (long) (page._2() * 1000 + 0.314159));
  }

  private static int[] unboxed(Iterable<Integer> numbers) {
    return StreamSupport.stream(numbers.spliterator(), false).mapToInt(n -> n).toArray();
  }

  private static List<Tuple2<Integer, Double>> shares(int[] targets, double rank) {
    List<Tuple2<Integer, Double>> shares = new ArrayList<>(targets.length);
    Double share = rank / targets.length;
    for (int target : targets) {
      shares.add(new Tuple2<>(target, share));
    }
    return shares;
  }
}
