package applications;

import static applications.Member.OnPoison.SEEK_BACK;
import static applications.Member.OnPoison.THROW_IN_DESERIALIZER;
import static applications.Member.OnPoison.THROW_IN_HANDLER;

import java.time.Duration;
import java.util.Map;

/** Applications that were written after the rules, to measure how those do on what they had not seen. */
final class HeldOut {
  private HeldOut() {
  }

  static void addTo(Stage stage) {
    addHealthy(stage);
    addFailing(stage);
  }

  private static void addHealthy(Stage stage) {
    stage.application("retry-topic", 2).traffic(0.5, 0.1).members(1, member -> member.delayingBy(45));
    stage.application("streams-replay", 2).backlog(Duration.ofHours(6), 40_000, 40_000).traffic(1)
        .streams(Map.of(), 5);
    stage.application("slow-replay", 6).backlog(Duration.ofHours(30), 9000, 8000, 9000, 7000, 9000, 9000)
        .traffic(0.1).members(2, member -> member.cooperative().millisPerRecord(35));
    stage.application("backfill", 3).records(250, "none").backlog(Duration.ofDays(5), 30_000, 30_000, 30_000)
        .traffic(0.1).members(1, member -> member.millisPerRecord(6).with("auto.commit.interval.ms", 60_000));
    stage.application("scale-out", 6).backlog(Duration.ofMinutes(20), 9000, 9000, 9000, 9000, 9000, 9000).traffic(3)
        .members(3, member -> member.newProtocol().millisPerRecord(12).startingAt(member.index * 80));
    stage.application("static-restart", 4).traffic(9)
        .members(2, member -> member.staticMembership().stoppingAt(70.0 + member.index * 80).restartingAfter(20));
    stage.application("trickle", 8).traffic(0.01).members(2, member -> member);
    stage.application("long-job", 3).traffic(10).members(1, member -> member.millisPerRecord(6).runningEvery(75));
    stage.application("librdkafka-bursts", 3).traffic(1).burst(60, 1, 900).burst(170, 2, 1200);
  }

  private static void addFailing(Stage stage) {
    stage.application("static-crash", 4).traffic(12, 12, 12, 1).poison(3, 8)
        .members(2, member -> member.staticMembership().onPoison(THROW_IN_DESERIALIZER));
    stage.application("cooperative-crash", 8).traffic(3).poison(5, 25)
        .members(2, member -> member.cooperative().onPoison(THROW_IN_HANDLER).restartingAfter(20));
    stage.application("seek-back-new-protocol", 9).traffic(4).poison(7, 45)
        .members(3, member -> member.newProtocol().onPoison(SEEK_BACK));
    stage.application("blocked-new-protocol", 6).traffic(25)
        .members(2, member -> member.index == 0 ? member.newProtocol().blockingAt(18) : member.newProtocol());
    stage.application("streams-overloaded", 4).traffic(20).streams(Map.of(), 20);
    stage.application("overloaded", 12).traffic(15).members(3, member -> member.cooperative().millisPerRecord(22));
    stage.application("three-topics", 2).topic("three-topics-b", 2).topic("three-topics-c", 2).traffic(25)
        .members(5, member -> member.newProtocol().with("group.remote.assignor", "range").millisPerRecord(18));
    stage.application("shared-hot-partition", 6).traffic(4, 110, 4).members(2, member -> member.millisPerRecord(13));
    stage.application("librdkafka-slow", 4).traffic(15);
  }
}
