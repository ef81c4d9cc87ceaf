package applications;

import java.time.Duration;

/** Applications whose trouble does not lie in their code, and healthy ones that look like trouble. */
final class Causes {
  private Causes() {
  }

  static void addTo(Stage stage) {
    addFailing(stage);
    addHealthy(stage);
  }

  private static void addFailing(Stage stage) {
    stage.application("throttled", 4).records(1000, "none").traffic(15).quota(90, 20_000)
      .members(2, member -> member.with("client.id", "throttled"));
    stage.application("throttled-zipped", 3).records(2000, "gzip").traffic(20).quota(0, 8000)
      .members(1, member -> member.with("client.id", "throttled-zipped"));
    stage.application("roomy-quota", 3).traffic(10).quota(0, 50_000)
      .members(1, member -> member.with("client.id", "roomy-quota").millisPerRecord(50)
        .with("max.poll.records", 50));
    stage.application("forwarder", 3).records(20, "none").traffic(100)
      .members(1, member -> member.millisPerRecord(0).with("max.poll.records", 5).slowingAt(110, 1000));
    stage.application("slower-database", 4).traffic(10)
      .members(2, member -> member.with("max.poll.records", 50).slowingAt(130, 120));
    stage.application("surge", 3).traffic(4).shaped(second -> second < 120 ? 1 : 10)
      .members(1, member -> member.millisPerRecord(20).with("max.poll.records", 100));
    stage.application("restore", 1).shaped(second -> second < 170 ? 0 : 1).traffic(5).restoring(170, "streams");
    stage.application("classic-restore", 1).shaped(second -> second < 170 ? 0 : 1).traffic(5)
      .restoring(170, "classic");
    stage.application("backing-off", 6).traffic(3).members(2, member -> member.failingAt(100));
    stage.application("silent-then-blocked", 2).traffic(5).shaped(second -> second > 30 && second < 180 ? 0 : 1)
      .members(1, member -> member.blockingAt(200));
  }

  private static void addHealthy(Stage stage) {
    stage.application("own-state", 2).topic("own-state-changelog", 2).neverRanBefore().traffic(5)
      .members(1, Member::committingEachPoll);
    stage.application("out-of-order", 4).traffic(5).members(1, Member::workingOutOfOrder);
    stage.application("long-batches", 3).traffic(4).members(1, Member::takingLongOverBatches);
    stage.application("minute-retries", 2).traffic(0.3, 0.05).members(1, member -> member.delayingBy(60));
    stage.application("two-minute-job", 2).traffic(3).members(1, member -> member.runningEvery(120));
    stage.application("newcomer", 4).backlog(Duration.ofHours(5), 4000, 4000, 4000, 4000).neverRanBefore()
      .traffic(0.1)
      .members(1, member -> member.millisPerRecord(30).with("max.poll.records", 100).committingEachPoll());
    stage.application("absorbed-surge", 3).traffic(4).shaped(second -> second < 120 ? 1 : 10)
      .members(1, member -> member);
  }
}
