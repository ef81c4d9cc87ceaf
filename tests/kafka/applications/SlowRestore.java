package applications;

import java.util.concurrent.locks.LockSupport;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.streams.processor.StateRestoreListener;

/** Holds a restore to 250 records a second. */
final class SlowRestore implements StateRestoreListener {
  private static final long NANOS_PER_RECORD = 4_000_000;

  @Override
  public void onRestoreStart(TopicPartition partition, String store, long start, long end) {
  }

  @Override
  public void onBatchRestored(TopicPartition partition, String store, long offset, long records) {
    LockSupport.parkNanos(records * NANOS_PER_RECORD);
  }

  @Override
  public void onRestoreEnd(TopicPartition partition, String store, long records) {
  }
}
