package applications;

import java.util.List;
import java.util.Map;

/** Groups that share a cause, on three brokers. */
final class Incidents {
  private Incidents() {
  }

  static void addTo(Stage stage) {
    Proxy proxy = new Proxy(stage.bootstrap);
    stage.application("orders", 6).traffic(3).members(2, member -> member);
    stage.application("payments", 6).traffic(2).members(1, Member::newProtocol);
    stage.application("clicks", 3).traffic(4).shaped(second -> second < 120 ? 1 : 10).members(1, member -> member);
    stage.application("poisoned", 3).traffic(2).poison(1, 100)
      .members(1, member -> member.onPoison(Member.OnPoison.SEEK_BACK));

    for (int number = 1; number <= 12; number++) {
      double second = 100 + number / 4.0;
      int interval = 2000 * (number % 5 + 1);
      stage.application("database-" + number, 0).reading(number % 3 == 0 ? "payments" : "orders", 6)
        .members(number % 4 == 0 ? 2 : 1, member -> member.with("auto.commit.interval.ms", interval)
          .blockingAt(second));
    }
    for (int members : List.of(1, 2, 3, 6)) {
      for (String topic : members == 6 ? List.of("orders") : List.of("orders", "payments")) {
        stage.application("pods-" + members + "-" + topic, 0).reading(topic, 6).members(members,
          member -> member.index == 0 ? member.behind(proxy, Proxy.ON_OTHER_HOST).blockingAt(150) : member);
      }
    }
    for (int number = 1; number <= 5; number++) {
      stage.application("zone-" + number, 0).reading(number % 2 == 0 ? "payments" : "orders", 6)
        .members(1, member -> member.behind(proxy, Proxy.IN_OTHER_ZONE));
    }
    stage.application("switch", 0).at(200, proxy::cutRoutesToBroker2);
    for (int number = 1; number <= 6; number++) {
      int millis = 12 + 3 * number;
      stage.application("analytics-" + number, 0).reading("clicks", 3)
        .members(1, member -> member.millisPerRecord(millis).with("max.poll.records", 100));
    }
    stage.application("shipping", 0).reading("orders", 6)
      .members(1, member -> member.stoppingAt(25.0).restartingAfter(1000));
    stage.application("shipping-v2", 0).reading("orders", 6).members(1, member -> member.startingAt(20));
  }

  /** The test pauses and kills brokers under these. */
  static void addThoseOfBrokersTo(Stage stage) {
    stage.application("replicated", 0)
      .placed("replicated", Map.of(0, List.of(1, 2, 3), 1, List.of(2, 3, 1), 2, List.of(3, 1, 2))).traffic(3)
      .members(1, member -> member);
    stage.application("unreplicated", 0)
      .placed("unreplicated", Map.of(0, List.of(1), 1, List.of(2), 2, List.of(1))).traffic(3)
      .members(1, member -> member);
    stage.application("nearby", 0).placed("nearby", Map.of(0, List.of(1, 3))).records(500, "none").traffic(20)
      .members(1, member -> member.with("client.rack", "rack-3"));
    stage.application("faraway", 0).reading("nearby", 1).members(1, member -> member);
    for (int number = 1; number <= 2; number++) {
      stage.application("replicated-" + number, 0).reading("replicated", 3).members(1, Member::newProtocol);
      stage.application("unreplicated-" + number, 0).reading("unreplicated", 3).members(1, member -> member);
    }
  }
}
