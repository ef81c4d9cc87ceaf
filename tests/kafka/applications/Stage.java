package applications;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.ByteArraySerializer;

/**
 * Runs every application of one set, for ten minutes at most.
 *
 * <p>Its arguments are the brokers' addresses, the first one's data folder, and the set of applications.
 * It prints "started" once the backlogs are written. Every time in an application counts from that moment.
 */
public final class Stage {
  private static final double LONGEST_RUN_SECONDS = 600;
  private static volatile long startNanos;

  final String bootstrap;
  final Path data;
  final Admin admin;
  private final Map<String, KafkaProducer<byte[], byte[]>> producers = new HashMap<>();
  private final List<Application> applications = new ArrayList<>();

  /** Work that may throw. */
  interface Task {
    void run() throws Exception;
  }

  private Stage(String bootstrap, Path data) {
    this.bootstrap = bootstrap;
    this.data = data;
    this.admin = Admin.create(Map.of("bootstrap.servers", bootstrap));
  }

  public static void main(String[] arguments) throws Exception {
    // An application that dies by accident would make its recording a lie.
    Thread.setDefaultUncaughtExceptionHandler((thread, error) -> {
      error.printStackTrace();
      Runtime.getRuntime().halt(1);
    });
    Stage stage = new Stage(arguments[0], Path.of(arguments[1]));
    switch (arguments[2]) {
      case "causes" -> Causes.addTo(stage);
      case "incidents" -> Incidents.addTo(stage);
      case "brokers" -> Incidents.addThoseOfBrokersTo(stage);
      default -> {
        Healthy.addTo(stage);
        Failing.addTo(stage);
        HeldOut.addTo(stage);
      }
    }
    for (Application application : stage.applications) {
      application.prepare();
    }
    startNanos = System.nanoTime();
    stage.applications.forEach(Application::start);
    System.out.println("started");
    sleep(LONGEST_RUN_SECONDS);
    Runtime.getRuntime().halt(0);
  }

  /** A group, and a topic of the same name unless it has no partitions. */
  Application application(String name, int partitions) {
    Application application = new Application(this, name, partitions);
    applications.add(application);
    return application;
  }

  synchronized KafkaProducer<byte[], byte[]> producer(String compression) {
    return producers.computeIfAbsent(compression, codec -> new KafkaProducer<>(
        Map.of("bootstrap.servers", bootstrap, "compression.type", codec, "linger.ms", 50),
        new ByteArraySerializer(), new ByteArraySerializer()));
  }

  /** Returns when the broker serves every partition, which is a moment after the topic exists. */
  void create(String topic, int count) throws Exception {
    create(new NewTopic(topic, count, (short) 1), count);
  }

  void create(NewTopic settings, int count) throws Exception {
    String topic = settings.name();
    Map<String, String> policy = Map.of("cleanup.policy", topic.endsWith("-changelog") ? "compact" : "delete");
    admin.createTopics(List.of(settings.configs(policy))).all().get();
    Map<TopicPartition, OffsetSpec> ends = new HashMap<>();
    for (int number = 0; number < count; number++) {
      ends.put(new TopicPartition(topic, number), OffsetSpec.latest());
    }
    while (admin.listOffsets(ends).all().toCompletionStage().handle((found, error) -> error != null)
        .toCompletableFuture().get()) {
      sleep(0.05);
    }
  }

  /** Seconds since the start. */
  static double now() {
    return (System.nanoTime() - startNanos) / 1e9;
  }

  static void sleep(double seconds) throws InterruptedException {
    Thread.sleep(Math.max(0, Math.round(seconds * 1000)));
  }

  static void spawn(Task task) {
    new Thread(() -> {
      try {
        task.run();
      } catch (Exception error) {
        throw new IllegalStateException(error);
      }
    }).start();
  }
}
