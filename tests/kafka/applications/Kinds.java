package applications;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.AlterConfigOp;
import org.apache.kafka.clients.admin.ConfigEntry;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaShareConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;
import org.apache.kafka.streams.CloseOptions;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.kstream.KStream;
import org.apache.kafka.streams.kstream.Repartitioned;

/**
 * Runs the clients that librdkafka has no like of, for five minutes at most. SIGTERM makes them leave.
 *
 * <p>The first argument is the broker's address. Each further one is a client, whose name is also that of
 * its topic: streams:NAME, share:NAME:MEMBERS:MILLIS_A_RECORD or transaction:NAME. A consumer blocks on
 * a record with the value "block".
 */
public final class Kinds {
  private static final CountDownLatch STOP = new CountDownLatch(1);
  private static final List<Thread> THREADS = new ArrayList<>();

  private Kinds() { }

  public static void main(String[] arguments) throws Exception {
    for (String client : List.of(arguments).subList(1, arguments.length)) {
      String[] words = client.split(":");
      switch (words[0]) {
        case "streams" -> streams(arguments[0], words[1]);
        case "share" -> share(arguments[0], words[1], Integer.parseInt(words[2]), Long.parseLong(words[3]));
        default -> transaction(arguments[0], words[1]);
      }
    }
    Runtime.getRuntime().addShutdownHook(new Thread(Kinds::leave));
    System.out.println("started");
    STOP.await(5, TimeUnit.MINUTES);
    System.exit(0);
  }

  /** Its first subtopology reads two topics, and its second a repartition topic. */
  private static void streams(String bootstrap, String name) {
    Properties settings = new Properties();
    settings.putAll(Map.of("bootstrap.servers", bootstrap, "application.id", name, "client.id", name,
        "group.protocol", "streams", "commit.interval.ms", 100,
        "default.key.serde", Serdes.StringSerde.class, "default.value.serde", Serdes.StringSerde.class));
    StreamsBuilder builder = new StreamsBuilder();
    KStream<String, String> input = builder.stream(List.of(name, name + "-other"));
    input.peek((key, value) -> handle(value, 0))
        .repartition(Repartitioned.<String, String>as("again").withNumberOfPartitions(1))
        .foreach((key, value) -> { });
    KafkaStreams streams = new KafkaStreams(builder.build(), settings);
    streams.start();
    spawn(() -> {
      STOP.await();
      streams.close(CloseOptions.groupMembershipOperation(CloseOptions.GroupMembershipOperation.LEAVE_GROUP));
    });
  }

  private static void share(String bootstrap, String name, int members, long millis) throws Exception {
    try (Admin admin = Admin.create(Map.of("bootstrap.servers", bootstrap))) {
      ConfigEntry earliest = new ConfigEntry("share.auto.offset.reset", "earliest");
      admin.incrementalAlterConfigs(Map.of(new ConfigResource(ConfigResource.Type.GROUP, name),
          List.of(new AlterConfigOp(earliest, AlterConfigOp.OpType.SET)))).all().get();
    }
    for (int number = 0; number < members; number++) {
      Map<String, Object> settings = Map.of("bootstrap.servers", bootstrap, "group.id", name,
          "client.id", "worker-" + number, "max.poll.records", 10,
          // Only a member that takes time needs the limit, which Kafka 4.1 does not know.
          "share.acquire.mode", millis > 0 ? "record_limit" : "batch_optimized");
      spawn(() -> {
        try (var consumer = new KafkaShareConsumer<>(settings, new StringDeserializer(), new StringDeserializer())) {
          consumer.subscribe(List.of(name));
          while (STOP.getCount() > 0) {
            for (ConsumerRecord<String, String> record : consumer.poll(Duration.ofMillis(100))) {
              handle(record.value(), millis);
            }
            consumer.commitSync();
          }
        }
      });
    }
  }

  private static void transaction(String bootstrap, String name) throws Exception {
    Map<String, Object> settings =
        Map.of("bootstrap.servers", bootstrap, "transactional.id", name + "-writer", "transaction.timeout.ms", 600_000);
    var producer = new KafkaProducer<>(settings, new StringSerializer(), new StringSerializer());
    producer.initTransactions();
    producer.beginTransaction();
    producer.send(new ProducerRecord<>(name, 0, "key", "value")).get();
  }

  private static void handle(String value, long millis) {
    try {
      STOP.await("block".equals(value) ? Long.MAX_VALUE : millis, TimeUnit.MILLISECONDS);
    } catch (InterruptedException error) {
      throw new IllegalStateException(error);
    }
  }

  private static void spawn(Stage.Task task) {
    Thread thread = new Thread(() -> {
      try {
        task.run();
      } catch (Exception error) {
        throw new IllegalStateException(error);
      }
    });
    THREADS.add(thread);
    thread.start();
  }

  private static void leave() {
    STOP.countDown();
    try {
      for (Thread thread : THREADS) {
        thread.join();
      }
    } catch (InterruptedException error) {
      throw new IllegalStateException(error);
    }
  }
}
