package applications;

import java.io.RandomAccessFile;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.locks.LockSupport;
import java.util.function.DoubleUnaryOperator;
import java.util.function.UnaryOperator;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.quota.ClientQuotaAlteration;
import org.apache.kafka.common.quota.ClientQuotaEntity;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.StreamsConfig;
import org.apache.kafka.streams.kstream.Consumed;
import org.apache.kafka.streams.kstream.Materialized;
import org.apache.kafka.streams.state.Stores;

/** One consumer group: its topics, what is written to them, and its members. */
final class Application {
  /** The bytes of a batch before its length, and those of its whole header. */
  private static final int BEFORE_LENGTH = 8;
  private static final int BATCH_HEADER = 61;

  final Stage stage;
  final String name;
  final List<TopicPartition> partitions = new ArrayList<>();
  private final Writer writer;
  private final List<Stage.Task> preparations = new ArrayList<>();
  private final List<Stage.Task> tasks = new ArrayList<>();
  private final Map<TopicPartition, OffsetAndMetadata> commits = new HashMap<>();
  private int memberCount;

  Application(Stage stage, String name, int count) {
    this.stage = stage;
    this.name = name;
    this.writer = new Writer(stage, partitions, name.hashCode());
    if (count > 0) {
      topic(name, count);
    }
  }

  /** Partitions are numbered through all topics, in the order in which these were added. */
  Application topic(String topic, int count) {
    preparations.add(() -> stage.create(topic, count));
    return reading(topic, count);
  }

  /** Like topic, with these replicas for each partition and the leader first. */
  Application placed(String topic, Map<Integer, List<Integer>> replicas) {
    preparations.add(() -> stage.create(new NewTopic(topic, replicas), replicas.size()));
    return reading(topic, replicas.size());
  }

  /** Adds a topic that an earlier application has made. */
  Application reading(String topic, int count) {
    for (int number = 0; number < count; number++) {
      partitions.add(new TopicPartition(topic, number));
      commits.put(new TopicPartition(topic, number), new OffsetAndMetadata(0));
    }
    return this;
  }

  List<String> topics() {
    return partitions.stream().map(TopicPartition::topic).distinct().toList();
  }

  /** Other groups start with a commit of 0, as if they had run before. */
  Application neverRanBefore() {
    commits.clear();
    return this;
  }

  Application committed(int partition, long offset) {
    commits.put(partitions.get(partition), new OffsetAndMetadata(offset));
    return this;
  }

  Application records(int bytes, String compression) {
    writer.format(bytes, compression);
    return this;
  }

  /** Records on each partition before the start, dated evenly over this much of the past. */
  Application backlog(Duration past, int... counts) {
    preparations.add(() -> writer.writePast(past, counts));
    return this;
  }

  /** Mean records a second on each partition. The last rate also holds for the remaining ones. */
  Application traffic(double... rates) {
    tasks.add(() -> writer.writeOn(rates));
    return this;
  }

  /** The traffic is multiplied by this function of the second. */
  Application shaped(DoubleUnaryOperator factor) {
    writer.shape(factor);
    return this;
  }

  /** From then on, the members whose client id is the group's name may read only so many bytes a second. */
  Application quota(double second, double bytes) {
    var client = new ClientQuotaEntity(Map.of(ClientQuotaEntity.CLIENT_ID, name));
    var rate = new ClientQuotaAlteration.Op("consumer_byte_rate", bytes);
    return at(second,
      () -> stage.admin.alterClientQuotas(List.of(new ClientQuotaAlteration(client, List.of(rate)))).all().get());
  }

  Application at(double second, Stage.Task task) {
    tasks.add(() -> {
      Stage.sleep(second - Stage.now());
      task.run();
    });
    return this;
  }

  Application burst(double second, int partition, int count) {
    return at(second, () -> writer.writeNow(partition, count));
  }

  /** The record at this offset is one that no member can handle. */
  Application poison(int partition, long offset) {
    writer.poison(partition, offset);
    return this;
  }

  /** Three batches of ten on partition 0, a commit of 10, and twelve bytes of the second overwritten. */
  Application damagedBatch() {
    preparations.add(() -> {
      for (int batch = 0; batch < 3; batch++) {
        writer.writePast(Duration.ZERO, 10);
      }
      var segment = stage.data.resolve(name + "-0").resolve("0".repeat(20) + ".log");
      try (var file = new RandomAccessFile(segment.toFile(), "rw")) {
        byte[] head = new byte[BEFORE_LENGTH + Integer.BYTES];
        file.readFully(head);
        file.seek(head.length + ByteBuffer.wrap(head).getInt(BEFORE_LENGTH) + BATCH_HEADER + 40L);
        byte[] damage = new byte[12];
        Arrays.fill(damage, (byte) 0x55);
        file.write(damage);
      }
    });
    return committed(0, 10);
  }

  Application members(int count, UnaryOperator<Member> behaviour) {
    for (int added = 0; added < count; added++) {
      tasks.add(behaviour.apply(new Member(this, memberCount++))::run);
    }
    return this;
  }

  /** Kafka Streams, copying the topic to another. */
  Application streams(Map<String, Object> settings, int millisPerRecord) {
    String output = name + "-output";
    preparations.add(() -> stage.create(output, 1));
    tasks.add(() -> {
      Map<String, Object> all = new HashMap<>(settings);
      all.putAll(Map.of("bootstrap.servers", stage.bootstrap, "application.id", name));
      all.putAll(Map.of("default.key.serde", Serdes.ByteArraySerde.class, "state.dir", stage.data + "-streams"));
      all.put("default.value.serde", Serdes.ByteArraySerde.class);
      StreamsBuilder builder = new StreamsBuilder();
      builder.stream(name, Consumed.with(Serdes.ByteArray(), Serdes.ByteArray()))
          .peek((key, value) -> LockSupport.parkNanos(millisPerRecord * 1_000_000L)).to(output);
      new KafkaStreams(builder.build(), new StreamsConfig(all)).start();
    });
    return this;
  }

  /** Kafka Streams, which starts then and takes over five minutes to restore a table of 80,000 records. */
  Application restoring(double second, String protocol) {
    String changelog = name + "-table-changelog";
    preparations.add(() -> {
      stage.create(changelog, 1);
      new Writer(stage, List.of(new TopicPartition(changelog, 0)), 0).writePast(Duration.ofHours(1), 80_000);
    });
    return at(second, () -> {
      StreamsBuilder builder = new StreamsBuilder();
      builder.table(name, Consumed.with(Serdes.ByteArray(), Serdes.ByteArray()),
        Materialized.as(Stores.inMemoryKeyValueStore("table")));
      KafkaStreams streams = new KafkaStreams(builder.build(), new StreamsConfig(Map.of(
        "bootstrap.servers", stage.bootstrap, "application.id", name, "group.protocol", protocol,
        "state.dir", stage.data + "-streams")));
      streams.setGlobalStateRestoreListener(new SlowRestore());
      streams.start();
    });
  }

  void prepare() throws Exception {
    for (Stage.Task preparation : preparations) {
      preparation.run();
    }
    if (!commits.isEmpty()) {
      stage.admin.alterConsumerGroupOffsets(name, commits).all().get();
    }
  }

  void start() {
    tasks.forEach(Stage::spawn);
  }
}
