package applications;

import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.apache.kafka.clients.consumer.CloseOptions;
import org.apache.kafka.clients.consumer.CloseOptions.GroupMembershipOperation;
import org.apache.kafka.clients.consumer.CommitFailedException;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.ConsumerRecords;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.RebalanceInProgressException;
import org.apache.kafka.common.errors.SerializationException;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;

/** One process with a consumer, and the supervisor that starts it again. Settings are the client's defaults. */
final class Member {
  private static final double NEVER = Double.POSITIVE_INFINITY;

  /** What it does with a record that it cannot handle. */
  enum OnPoison { THROW_IN_DESERIALIZER, THROW_IN_HANDLER, SEEK_BACK }

  /** A failure that ends the process. */
  private static final class Crash extends KafkaException {
    private static final long serialVersionUID = 1;
  }

  final int index;
  private final Application application;
  private final Map<String, Object> settings = new HashMap<>();
  private double secondsPerRecord = 0.001;
  private OnPoison onPoison = OnPoison.THROW_IN_HANDLER;
  private boolean commitsEachPoll;
  private int fileRecords;
  private boolean assigns;
  private boolean leaves = true;
  private double startAt;
  private double period;
  private double restartDelay = 10;
  private List<Double> stops = List.of();
  private double blockAt = NEVER;
  private double pauseAt = NEVER;
  private int pausedPartition;
  private double delay;
  private double slowAt = NEVER;
  private double secondsPerSlowRecord;
  private double failAt = NEVER;
  private boolean takesLongOverBatches;
  private OutOfOrder outOfOrder;
  private final Random random;

  Member(Application application, int index) {
    this.application = application;
    this.index = index;
    this.random = new Random(application.name.hashCode() + index);
    settings.putAll(Map.of("bootstrap.servers", application.stage.bootstrap, "group.id", application.name));
    settings.putAll(Map.of("client.id", application.name + "-" + index, "auto.offset.reset", "earliest"));
  }

  Member with(String setting, Object value) {
    settings.put(setting, value);
    return this;
  }

  Member newProtocol() {
    return with("group.protocol", "consumer");
  }

  Member cooperative() {
    return with("partition.assignment.strategy", "org.apache.kafka.clients.consumer.CooperativeStickyAssignor");
  }

  Member staticMembership() {
    return with("group.instance.id", "pod-" + index);
  }

  Member millisPerRecord(double millis) {
    secondsPerRecord = millis / 1000;
    return this;
  }

  Member committingEachPoll() {
    commitsEachPoll = true;
    return with("enable.auto.commit", false);
  }

  /** It commits a partition only when it has this many records for a file. */
  Member writingFilesOf(int records) {
    fileRecords = records;
    return with("enable.auto.commit", false);
  }

  Member onPoison(OnPoison reaction) {
    onPoison = reaction;
    return reaction == OnPoison.THROW_IN_DESERIALIZER ? this : committingEachPoll();
  }

  /** It takes all partitions without joining the group, as Flink does. */
  Member assigning() {
    assigns = true;
    return this;
  }

  /** It ends without telling the coordinator, as a process does that is killed. */
  Member withoutLeaving() {
    leaves = false;
    return this;
  }

  Member startingAt(double second) {
    startAt = second;
    return this;
  }

  /** It reads until nothing is left, ends, and starts again at this period. */
  Member runningEvery(double seconds) {
    period = seconds;
    return this;
  }

  Member stoppingAt(Double... seconds) {
    stops = List.of(seconds);
    return this;
  }

  Member restartingAfter(double seconds) {
    restartDelay = seconds;
    return this;
  }

  /** From then on a call never returns. */
  Member blockingAt(double second) {
    blockAt = second;
    return this;
  }

  Member pausingAt(double second, int partition) {
    pauseAt = second;
    pausedPartition = partition;
    return this;
  }

  /** It leaves each record until that is this old, as the consumer of a retry topic does. */
  Member delayingBy(double seconds) {
    delay = seconds;
    return committingEachPoll();
  }

  Member slowingAt(double second, double millis) {
    slowAt = second;
    secondsPerSlowRecord = millis / 1000;
    return this;
  }

  /** From then on its destination answers with errors. It retries for a while, ends, and backs off ever longer. */
  Member failingAt(double second) {
    failAt = second;
    return committingEachPoll().restartingAfter(3);
  }

  /** Each poll takes 20 to 40 seconds. */
  Member takingLongOverBatches() {
    takesLongOverBatches = true;
    return committingEachPoll();
  }

  Member workingOutOfOrder() {
    outOfOrder = new OutOfOrder(random);
    return with("enable.auto.commit", false);
  }

  /** It reaches the brokers through the proxy, which knows it by the start of its client id. */
  Member behind(Proxy proxy, String kind) {
    return with("bootstrap.servers", proxy.bootstrap()).with("client.id", kind + application.name + "-" + index);
  }

  void run() throws InterruptedException {
    Stage.sleep(startAt);
    while (true) {
      var consumer = new KafkaConsumer<>(settings, new ByteArrayDeserializer(), this::deserialize);
      try {
        consume(consumer);
      } catch (KafkaException crash) {
        System.err.printf("%.0f %s crashed: %s%n", Stage.now(), settings.get("client.id"), crash);
      }
      var operation = leaves ? GroupMembershipOperation.DEFAULT : GroupMembershipOperation.REMAIN_IN_GROUP;
      consumer.close(CloseOptions.groupMembershipOperation(operation));
      Stage.sleep(period > 0 ? period - (Stage.now() - startAt) % period : restartDelay);
      restartDelay = Stage.now() >= failAt ? Math.min(2 * restartDelay, 30) : restartDelay;
    }
  }

  private byte[] deserialize(String topic, byte[] value) {
    if (value[0] == Writer.POISON && onPoison == OnPoison.THROW_IN_DESERIALIZER) {
      throw new SerializationException("unknown magic byte");
    }
    return value;
  }

  private void consume(KafkaConsumer<byte[], byte[]> consumer) throws InterruptedException {
    double born = Stage.now();
    double stop = stops.stream().filter(second -> second > born).findFirst().orElse(NEVER);
    if (assigns) {
      consumer.assign(application.partitions);
    } else {
      consumer.subscribe(application.topics());
    }
    boolean hasRead = false;
    while (Stage.now() < stop) {
      TopicPartition paused = application.partitions.get(pausedPartition);
      if (Stage.now() >= pauseAt && consumer.assignment().contains(paused)) {
        consumer.pause(List.of(paused));
      }
      ConsumerRecords<byte[], byte[]> records = consumer.poll(Duration.ofSeconds(1));
      Stage.sleep(Stage.now() >= blockAt ? NEVER : 0);
      if (Stage.now() >= failAt && !records.isEmpty()) {
        Stage.sleep(random.nextDouble(2, 30));
        throw new Crash();
      }
      Stage.sleep(takesLongOverBatches && !records.isEmpty() ? random.nextDouble(20, 40) : 0);
      if (outOfOrder == null) {
        handle(consumer, records);
      } else {
        outOfOrder.handle(consumer, records);
      }
      hasRead |= !records.isEmpty();
      if (period > 0 && hasRead && consumer.assignment().stream().allMatch(it -> isCaughtUp(consumer, it))) {
        return;
      }
    }
  }

  private static boolean isCaughtUp(KafkaConsumer<byte[], byte[]> consumer, TopicPartition partition) {
    return consumer.currentLag(partition).orElse(1) == 0;
  }

  private void handle(KafkaConsumer<byte[], byte[]> consumer, ConsumerRecords<byte[], byte[]> records)
      throws InterruptedException {
    Map<TopicPartition, OffsetAndMetadata> done = new HashMap<>();
    Map<TopicPartition, Long> again = new HashMap<>();
    int handled = 0;
    boolean hasFailed = false;
    for (ConsumerRecord<byte[], byte[]> record : records) {
      TopicPartition partition = new TopicPartition(record.topic(), record.partition());
      if (record.value()[0] == Writer.POISON && onPoison == OnPoison.THROW_IN_HANDLER) {
        throw new Crash();
      }
      boolean isEarly = System.currentTimeMillis() - record.timestamp() < delay * 1000 && delay > 0;
      if (record.topic().endsWith("-changelog")) {
        // A framework reads its changelog only to restore state, and commits nothing there.
        continue;
      }
      // After a failure, the rest of the poll is left for the next one.
      hasFailed |= record.value()[0] == Writer.POISON;
      if (hasFailed || isEarly || again.containsKey(partition)) {
        again.putIfAbsent(partition, record.offset());
        continue;
      }
      handled++;
      if (commitsEachPoll || (fileRecords > 0 && (record.offset() + 1) % fileRecords == 0)) {
        done.put(partition, new OffsetAndMetadata(record.offset() + 1));
      }
    }
    Stage.sleep(handled * (Stage.now() >= slowAt ? secondsPerSlowRecord : secondsPerRecord));
    try {
      if (!done.isEmpty()) {
        consumer.commitSync(done);
      }
    } catch (CommitFailedException | RebalanceInProgressException refused) {
      // The next poll joins the group again, and the records are handled once more.
      return;
    }
    again.forEach(consumer::seek);
    Stage.sleep(again.isEmpty() ? 0 : 1);
  }
}
