package applications;

import static applications.Member.OnPoison.SEEK_BACK;
import static applications.Member.OnPoison.THROW_IN_DESERIALIZER;
import static applications.Member.OnPoison.THROW_IN_HANDLER;

import java.time.Duration;

/** Applications with one fault each, which begins within 20 seconds and lasts. */
final class Failing {
  private Failing() {
  }

  static void addTo(Stage stage) {
    stage.application("deserializer-crash", 3).traffic(30, 3, 30).poison(1, 30)
        .members(1, member -> member.onPoison(THROW_IN_DESERIALIZER));
    stage.application("handler-crash", 6).traffic(5).poison(4, 50)
        .members(3, member -> member.onPoison(THROW_IN_HANDLER));
    stage.application("dies-without-leaving", 3).traffic(8).poison(0, 80)
        .members(1, member -> member.onPoison(THROW_IN_HANDLER).withoutLeaving());
    stage.application("crash-after-one-poll", 2).traffic(0, 0).burst(10, 1, 5).poison(1, 0).burst(70, 0, 500)
        .members(1, member -> member.onPoison(THROW_IN_HANDLER).newProtocol());
    stage.application("seek-back", 3).traffic(10).poison(2, 100).members(1, member -> member.onPoison(SEEK_BACK));
    stage.application("slow-member", 6).traffic(20)
        .members(3, member -> member.millisPerRecord(member.index == 1 ? 40 : 1));
    stage.application("long-poll", 2).traffic(3).burst(12, 0, 600).members(1, member -> member.millisPerRecord(900));
    stage.application("poll-limit", 2).backlog(Duration.ofSeconds(20), 700, 700).traffic(10).members(1,
        member -> member.with("max.poll.interval.ms", 20_000).millisPerRecord(50).committingEachPoll());
    stage.application("never-commits", 3).neverRanBefore().traffic(5)
        .members(2, member -> member.with("enable.auto.commit", false));
    stage.application("range-assignor", 1).topic("range-assignor-b", 1).topic("range-assignor-c", 1)
        .topic("range-assignor-d", 1).traffic(30).members(4, member -> member.millisPerRecord(12));
    stage.application("damaged-plain", 1).damagedBatch().members(1, member -> member);
    stage.application("damaged-gzip", 1).records(600, "gzip").damagedBatch().members(1, member -> member);
    stage.application("paused-while-behind", 3).records(300, "none")
        .backlog(Duration.ofDays(3), 70_000, 70_000, 70_000).committed(0, 35_000).committed(2, 35_000).traffic(0.3)
        .members(1, member -> member.millisPerRecord(8).pausingAt(0, 1));
    stage.application("blocked-static-member", 6).traffic(4)
        .members(3, member -> member.index == 2 ? member.staticMembership().blockingAt(15) : member.staticMembership());
    stage.application("five-on-two", 2).traffic(100).members(5, member -> member.millisPerRecord(14));
    stage.application("hot-partition", 4).traffic(5, 5, 150, 5)
        .members(4, member -> member.newProtocol().millisPerRecord(10));
    stage.application("all-stopped", 3).traffic(6)
        .members(2, member -> member.stoppingAt(15.0).restartingAfter(Double.POSITIVE_INFINITY));

    // The member of this one uses librdkafka, and the Rust test runs it.
    stage.application("librdkafka-paused", 3).traffic(6);
  }
}
