package applications;

import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.DoubleUnaryOperator;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;

/** Writes the records of one application. */
final class Writer {
  /** The first byte of a record that no member can handle. */
  static final byte POISON = '!';
  private static final double TICK_SECONDS = 0.2;

  private final Stage stage;
  private final List<TopicPartition> partitions;
  private final Random random;
  private final Map<Integer, Long> written = new HashMap<>();
  private final Map<Integer, Long> poisoned = new HashMap<>();
  private DoubleUnaryOperator factor = second -> 1;
  private int bytes = 100;
  private String compression = "none";

  Writer(Stage stage, List<TopicPartition> partitions, long seed) {
    this.stage = stage;
    this.partitions = partitions;
    this.random = new Random(seed);
  }

  void format(int size, String codec) {
    bytes = size;
    compression = codec;
  }

  void shape(DoubleUnaryOperator ofTheSecond) {
    factor = ofTheSecond;
  }

  void poison(int partition, long offset) {
    poisoned.put(partition, offset);
  }

  void writePast(Duration past, int... counts) {
    long now = System.currentTimeMillis();
    for (int partition = 0; partition < counts.length; partition++) {
      for (int left = counts[partition]; left > 0; left--) {
        write(partition, now - past.toMillis() * left / counts[partition]);
      }
    }
    stage.producer(compression).flush();
  }

  void writeNow(int partition, int count) {
    for (int index = 0; index < count; index++) {
      write(partition, System.currentTimeMillis());
    }
  }

  /** Records arrive independently of each other, and are sent in batches. */
  void writeOn(double... rates) throws InterruptedException {
    double[] due = new double[partitions.size()];
    while (true) {
      for (int partition = 0; partition < due.length; partition++) {
        double rate = rates[Math.min(partition, rates.length - 1)];
        while (rate > 0 && due[partition] <= Stage.now()) {
          double times = factor.applyAsDouble(due[partition]);
          if (times > 0) {
            write(partition, System.currentTimeMillis() - Math.round(1000 * (Stage.now() - due[partition])));
          }
          due[partition] += random.nextExponential() / rate / (times > 0 ? times : 1);
        }
      }
      Stage.sleep(TICK_SECONDS);
    }
  }

  private synchronized void write(int partition, long timestamp) {
    long offset = written.merge(partition, 1L, Long::sum) - 1;
    // A sixth is random, so that it compresses about as well as JSON does.
    byte[] value = new byte[bytes];
    for (int index = 0; index < bytes; index++) {
      value[index] = (byte) ('a' + (index < bytes / 6 ? random.nextInt(26) : index % 26));
    }
    if (poisoned.getOrDefault(partition, -1L) == offset) {
      value[0] = POISON;
    }
    byte[] key = ("key-" + random.nextInt(1000)).getBytes(StandardCharsets.UTF_8);
    TopicPartition place = partitions.get(partition);
    stage.producer(compression).send(new ProducerRecord<>(place.topic(), place.partition(), timestamp, key, value));
  }
}
