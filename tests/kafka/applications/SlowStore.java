import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.util.EnumMap;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.LockSupport;
import org.apache.kafka.server.log.remote.storage.LogSegmentData;
import org.apache.kafka.server.log.remote.storage.RemoteLogSegmentId;
import org.apache.kafka.server.log.remote.storage.RemoteLogSegmentMetadata;
import org.apache.kafka.server.log.remote.storage.RemoteStorageException;
import org.apache.kafka.server.log.remote.storage.RemoteStorageManager;

/** A broker's remote tier, in memory. Each read of a segment takes 30 ms, as one from an object store does. */
public final class SlowStore implements RemoteStorageManager {
    private record Segment(byte[] log, Map<IndexType, byte[]> indexes) { }

    private final Map<RemoteLogSegmentId, Segment> segments = new ConcurrentHashMap<>();

    @Override
    public Optional<RemoteLogSegmentMetadata.CustomMetadata> copyLogSegmentData(
            RemoteLogSegmentMetadata segment, LogSegmentData data) throws RemoteStorageException {
        try {
            Map<IndexType, byte[]> indexes = new EnumMap<>(IndexType.class);
            indexes.put(IndexType.OFFSET, Files.readAllBytes(data.offsetIndex()));
            indexes.put(IndexType.TIMESTAMP, Files.readAllBytes(data.timeIndex()));
            segments.put(segment.remoteLogSegmentId(), new Segment(Files.readAllBytes(data.logSegment()), indexes));
            return Optional.empty();
        } catch (IOException cause) {
            throw new RemoteStorageException(cause);
        }
    }

    @Override
    public InputStream fetchLogSegment(RemoteLogSegmentMetadata segment, int from) {
        LockSupport.parkNanos(30_000_000);
        byte[] log = segments.get(segment.remoteLogSegmentId()).log();
        return new ByteArrayInputStream(log, from, log.length - from);
    }

    @Override
    public InputStream fetchLogSegment(RemoteLogSegmentMetadata segment, int from, int to) {
        return fetchLogSegment(segment, from);
    }

    @Override
    public InputStream fetchIndex(RemoteLogSegmentMetadata segment, IndexType type) {
        Map<IndexType, byte[]> indexes = segments.get(segment.remoteLogSegmentId()).indexes();
        return new ByteArrayInputStream(indexes.getOrDefault(type, new byte[0]));
    }

    @Override
    public void deleteLogSegmentData(RemoteLogSegmentMetadata segment) {
        segments.remove(segment.remoteLogSegmentId());
    }

    @Override
    public void configure(Map<String, ?> settings) { }

    @Override
    public void close() { }
}
