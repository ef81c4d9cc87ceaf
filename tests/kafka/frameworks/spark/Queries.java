package frameworks;

import java.util.List;
import org.apache.spark.api.java.function.VoidFunction2;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.ForeachWriter;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.streaming.DataStreamReader;
import org.apache.spark.sql.streaming.DataStreamWriter;
import org.apache.spark.sql.streaming.Trigger;

/** Spark's jobs, in local mode. It takes a broker, and the folder for the checkpoints. */
public final class Queries {
  private static final long LONGEST_RUN_MILLIS = 1_500_000;
  private static final long PAUSE_BETWEEN_RUNS_MILLIS = 30_000;

  private Queries() {
  }

  public static void main(String[] arguments) throws Exception {
    SparkSession spark = SparkSession.builder()
        // A real-time or continuous job keeps one slot for each partition.
        .master("local[12]")
        .config("spark.ui.enabled", "false")
        .config("spark.driver.bindAddress", "127.0.0.1")
        .config("spark.driver.host", "127.0.0.1")
        .config("spark.log.level", "WARN")
        .getOrCreate();
    String bootstrap = arguments[0];
    String folder = arguments[1];
    start(topic(spark, bootstrap, "orders"), folder, "orders");
    start(topic(spark, bootstrap, "payments"), folder, "hanging");
    start(clock(spark).union(topic(spark, bootstrap, "orders")), folder, "two-sources");
    start(clock(spark), folder, "no-kafka");

    Dataset<Row> orders = topic(spark, bootstrap, "orders");
    start(orders.filter("value < 'm'").union(orders.filter("value >= 'm'")), folder, "union");
    start(orders.union(topic(spark, bootstrap, "orders")), folder, "read-twice");
    discard(orders, folder, "default").start();
    discard(orders, folder, "real-time").outputMode("update").trigger(Trigger.RealTime()).start();
    discard(orders, folder, "continuous").trigger(Trigger.Continuous("5 seconds")).start();

    SparkSession withNames = spark.newSession();
    withNames.conf().set("spark.sql.streaming.queryEvolution.enableSourceEvolution", "true");
    withNames.conf().set("spark.sql.streaming.offsetLog.formatVersion", "2");
    start(values(reader(withNames, bootstrap, "orders").name("shop")), folder, "named");

    for (long end = System.currentTimeMillis() + LONGEST_RUN_MILLIS; System.currentTimeMillis() < end;) {
      discard(orders, folder, "available-now").trigger(Trigger.AvailableNow()).start().awaitTermination();
      Thread.sleep(PAUSE_BETWEEN_RUNS_MILLIS);
    }
    System.exit(1);
  }

  private static Dataset<Row> topic(SparkSession spark, String bootstrap, String topic) {
    return values(reader(spark, bootstrap, topic));
  }

  private static Dataset<Row> values(DataStreamReader reader) {
    return reader.load().selectExpr("CAST(value AS STRING)");
  }

  private static DataStreamReader reader(SparkSession spark, String bootstrap, String topic) {
    return spark.readStream()
        .format("kafka")
        .option("kafka.bootstrap.servers", bootstrap)
        .option("subscribe", topic)
        .option("startingOffsets", "earliest");
  }

  private static Dataset<Row> clock(SparkSession spark) {
    return spark.readStream().format("rate").load().selectExpr("CAST(value AS STRING)");
  }

  private static DataStreamWriter<Row> discard(Dataset<Row> values, String folder, String name) {
    return values.writeStream().option("checkpointLocation", folder + "/" + name).foreach(new Discard());
  }

  /** A sink that every trigger takes. */
  public static final class Discard extends ForeachWriter<Row> {
    private static final long serialVersionUID = 1;

    @Override
    public boolean open(long partition, long epoch) {
      return true;
    }

    @Override
    public void process(Row row) {
    }

    @Override
    public void close(Throwable error) {
    }
  }

  /** The job prints how many records each batch has handled, and hangs on the record "block". */
  private static void start(Dataset<Row> values, String folder, String name) throws Exception {
    VoidFunction2<Dataset<Row>, Long> handle = (batch, number) -> {
      List<Row> rows = batch.collectAsList();
      if (rows.stream().anyMatch(row -> "block".equals(row.getString(0)))) {
        Thread.sleep(LONGEST_RUN_MILLIS);
      }
      System.out.println(name + " handled " + rows.size());
    };
    values.writeStream()
        .option("checkpointLocation", folder + "/" + name)
        .trigger(Trigger.ProcessingTime("10 seconds"))
        .foreachBatch(handle)
        .start();
  }
}
