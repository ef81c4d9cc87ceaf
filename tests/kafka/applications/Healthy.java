package applications;

import java.time.Duration;
import java.util.Map;

/** Applications with nothing wrong. */
final class Healthy {
  private Healthy() {
  }

  static void addTo(Stage stage) {
    stage.application("replay", 3).records(200, "none").backlog(Duration.ofDays(3), 40_000, 40_000, 40_000)
        .traffic(0.2).members(1, member -> member.millisPerRecord(8));
    stage.application("skewed-replay", 3).records(400, "lz4").backlog(Duration.ofDays(2), 90_000, 30_000, 45_000)
        .traffic(0.5).members(1, member -> member.millisPerRecord(3).newProtocol());
    stage.application("minute-commits", 4).traffic(5)
        .members(2, member -> member.with("auto.commit.interval.ms", 60_000).startingAt(member.index * 14));
    stage.application("minute-job", 2).traffic(4).members(1, member -> member.runningEvery(60));
    stage.application("file-sink", 3).backlog(Duration.ofHours(2), 0, 0, 37).traffic(12, 7, 0)
        .members(1, member -> member.writingFilesOf(100));
    stage.application("connect-file-sink", 2).backlog(Duration.ofHours(9), 637).traffic(0, 20)
        .members(1, member -> member.writingFilesOf(1000));
    stage.application("spare-members", 2).traffic(10).members(5, member -> member);
    stage.application("streams", 3).traffic(8).streams(Map.of(), 0);
    stage.application("streams-exactly-once", 2).traffic(2)
        .streams(Map.of("processing.guarantee", "exactly_once_v2"), 0);
    stage.application("wide", 12).traffic(20, 10, 5, 2, 1, 0.3, 0.05).members(3, Member::newProtocol);
    stage.application("rolling-deployment", 6).traffic(6)
        .members(3, member -> member.cooperative().stoppingAt(50.0 + member.index * 20).restartingAfter(8));
    stage.application("killed-once", 2).traffic(10)
        .members(1, member -> member.committingEachPoll().withoutLeaving().stoppingAt(80.0));
    stage.application("bursts", 4).traffic(2).burst(50, 0, 1500).burst(150, 3, 2500)
        .members(2, member -> member.millisPerRecord(20));
    stage.application("checkpoints", 3).traffic(15)
        .members(1, member -> member.assigning().with("auto.commit.interval.ms", 30_000));

    // The members of these use librdkafka, and the Rust test runs them.
    stage.application("librdkafka-steady", 4).traffic(7);
    stage.application("librdkafka-replay", 2).records(300, "none").backlog(Duration.ofHours(20), 30_000, 30_000)
        .traffic(0.4);
  }
}
