package applications;

import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.Map;
import java.util.Queue;
import java.util.Random;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.ConsumerRecords;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.TopicPartition;

/** Works on many records at once, and commits up to the first unfinished one. One call in 300 takes 20 to 40s. */
final class OutOfOrder {
  private static final double COMMIT_SECONDS = 2;

  private record Call(long offset, double endsAt) { }

  private final Map<TopicPartition, Queue<Call>> calls = new HashMap<>();
  private final Random random;
  private double committedAt;

  OutOfOrder(Random random) {
    this.random = random;
  }

  void handle(KafkaConsumer<byte[], byte[]> consumer, ConsumerRecords<byte[], byte[]> records) {
    for (ConsumerRecord<byte[], byte[]> record : records) {
      double seconds = random.nextInt(300) == 0 ? random.nextDouble(20, 40) : 0.05;
      calls.computeIfAbsent(new TopicPartition(record.topic(), record.partition()), it -> new ArrayDeque<>())
        .add(new Call(record.offset(), Stage.now() + seconds));
    }
    if (Stage.now() - committedAt < COMMIT_SECONDS) {
      return;
    }
    Map<TopicPartition, OffsetAndMetadata> done = new HashMap<>();
    calls.forEach((partition, queue) -> {
      while (!queue.isEmpty() && queue.peek().endsAt() <= Stage.now()) {
        done.put(partition, new OffsetAndMetadata(queue.remove().offset() + 1));
      }
    });
    consumer.commitSync(done);
    committedAt = Stage.now();
  }
}
