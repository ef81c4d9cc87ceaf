package frameworks;

import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.functions.MapFunction;
import org.apache.flink.api.common.serialization.SimpleStringSchema;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.JobManagerOptions;
import org.apache.flink.configuration.RestOptions;
import org.apache.flink.configuration.RestartStrategyOptions;
import org.apache.flink.configuration.TaskManagerOptions;
import org.apache.flink.connector.kafka.source.KafkaSource;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.sink.v2.DiscardingSink;

/** The applications on Flink. Each job has a local cluster of its own. */
public final class Jobs {
  private static final String LOOPBACK = "127.0.0.1";

  private Jobs() {
  }

  public static void main(String[] arguments) throws Exception {
    Configuration restartForever = new Configuration()
        .set(RestartStrategyOptions.RESTART_STRATEGY, "fixed-delay")
        .set(RestartStrategyOptions.RESTART_STRATEGY_FIXED_DELAY_ATTEMPTS, Integer.MAX_VALUE)
        .set(RestartStrategyOptions.RESTART_STRATEGY_FIXED_DELAY_DELAY, Duration.ofSeconds(10));
    // No job is meant to end, so the first that does ends the process.
    CompletableFuture.anyOf(
        submit("flink-checkpoints", Duration.ofSeconds(30), new Configuration(), Jobs::handle),
        submit("flink-restarting", Duration.ofSeconds(10), restartForever, Jobs::handle),
        submit("flink-slow-lookups", Duration.ofSeconds(15), new Configuration(), new Lookup()))
        .handle((result, error) -> {
          System.err.println("a job ended: " + (error == null ? result : error));
          return result;
        }).join();
    System.exit(1);
  }

  private static CompletableFuture<?> submit(String name, Duration checkpoints, Configuration settings,
      MapFunction<String, Integer> handler) throws Exception {
    settings.set(RestOptions.BIND_ADDRESS, LOOPBACK).set(RestOptions.ADDRESS, LOOPBACK)
        .set(JobManagerOptions.BIND_HOST, LOOPBACK).set(JobManagerOptions.ADDRESS, LOOPBACK)
        .set(TaskManagerOptions.BIND_HOST, LOOPBACK).set(TaskManagerOptions.HOST, LOOPBACK);
    // The default parallelism is the number of cores, which would make runs differ between machines.
    StreamExecutionEnvironment environment = StreamExecutionEnvironment.createLocalEnvironment(1, settings);
    environment.enableCheckpointing(checkpoints.toMillis());
    KafkaSource<String> source = KafkaSource.<String>builder()
        .setBootstrapServers(System.getenv("BOOTSTRAP"))
        .setTopics(name)
        .setGroupId(name)
        .setValueOnlyDeserializer(new SimpleStringSchema())
        .build();
    environment.fromSource(source, WatermarkStrategy.noWatermarks(), name)
        .map(handler).returns(Integer.class)
        .sinkTo(new DiscardingSink<>());
    return environment.executeAsync(name).getJobExecutionResult();
  }

  private static int handle(String value) {
    if (value.startsWith("!")) {
      throw new IllegalStateException("cannot handle " + value);
    }
    return value.length();
  }

  /** A blocking query for each record. The bad record stands for the moment its table loses an index. */
  private static final class Lookup implements MapFunction<String, Integer> {
    private static final long serialVersionUID = 1;
    private long millis = 5;

    @Override
    public Integer map(String value) throws InterruptedException {
      if (value.startsWith("!")) {
        millis = 160;
      }
      Thread.sleep(millis);
      return value.length();
    }
  }
}
