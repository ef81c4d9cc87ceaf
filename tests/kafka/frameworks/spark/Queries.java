package frameworks;

import java.util.List;
import org.apache.spark.api.java.function.VoidFunction2;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.streaming.Trigger;

/** Spark's jobs, in local mode. It takes a broker, and the folder for the checkpoints. */
public final class Queries {
  private static final long LONGEST_RUN_MILLIS = 900_000;

  private Queries() {
  }

  public static void main(String[] arguments) throws Exception {
    SparkSession spark = SparkSession.builder()
        .master("local[1]")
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
    spark.streams().awaitAnyTermination(LONGEST_RUN_MILLIS);
    System.exit(1);
  }

  private static Dataset<Row> topic(SparkSession spark, String bootstrap, String topic) {
    return spark.readStream()
        .format("kafka")
        .option("kafka.bootstrap.servers", bootstrap)
        .option("subscribe", topic)
        .option("startingOffsets", "earliest")
        .load()
        .selectExpr("CAST(value AS STRING)");
  }

  private static Dataset<Row> clock(SparkSession spark) {
    return spark.readStream().format("rate").load().selectExpr("CAST(value AS STRING)");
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
