package frameworks;

import java.time.Instant;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.context.annotation.Bean;
import org.springframework.kafka.annotation.KafkaListener;
import org.springframework.kafka.config.ContainerCustomizer;
import org.springframework.kafka.listener.ConcurrentMessageListenerContainer;
import org.springframework.kafka.listener.DefaultErrorHandler;
import org.springframework.util.backoff.ExponentialBackOff;
import org.springframework.util.backoff.FixedBackOff;

/** The applications on Spring Kafka. A listener's id is also its group. */
@SpringBootApplication
public class Listeners {
  private volatile Instant outageEnds;

  public static void main(String[] arguments) {
    SpringApplication.run(Listeners.class, arguments);
  }

  @KafkaListener(id = "spring-steady", topics = "spring-steady", concurrency = "3")
  void steady(String value) throws InterruptedException {
    handle(value);
  }

  // A batch costs the same whatever its size, so a poll must be able to hold all that came during the last one.
  @KafkaListener(id = "spring-slow-batches", topics = "spring-slow-batches", batch = "true",
      properties = "max.poll.records=2000")
  void slowBatches(List<String> values) throws InterruptedException {
    Thread.sleep(ThreadLocalRandom.current().nextLong(20_000, 40_000));
  }

  @KafkaListener(id = "spring-retries-forever", topics = "spring-retries-forever")
  void retriesForever(String value) throws InterruptedException {
    handle(value);
  }

  @KafkaListener(id = "spring-held-by-transaction", topics = "spring-held-by-transaction",
      properties = "isolation.level=read_committed")
  void heldByTransaction(String value) throws InterruptedException {
    handle(value);
  }

  // The bad record stands for a database that fails over. The retries outlast that, and nothing is lost.
  @KafkaListener(id = "spring-short-outage", topics = "spring-short-outage", concurrency = "2")
  void shortOutage(String value) throws InterruptedException {
    if (value.startsWith("!") && outageEnds == null) {
      outageEnds = Instant.now().plusSeconds(35);
    }
    if (outageEnds != null && Instant.now().isBefore(outageEnds)) {
      throw new IllegalStateException("the database is away");
    }
    Thread.sleep(30);
  }

  /** An error handler that was a bean would apply to every listener. */
  @Bean
  ContainerCustomizer<Object, Object, ConcurrentMessageListenerContainer<Object, Object>> errorHandlers() {
    return container -> {
      if ("spring-retries-forever".equals(container.getGroupId())) {
        container.setCommonErrorHandler(
            new DefaultErrorHandler(new FixedBackOff(FixedBackOff.DEFAULT_INTERVAL, FixedBackOff.UNLIMITED_ATTEMPTS)));
      } else if ("spring-short-outage".equals(container.getGroupId())) {
        container.setCommonErrorHandler(new DefaultErrorHandler(new ExponentialBackOff()));
      }
    };
  }

  private static void handle(String value) throws InterruptedException {
    if (value.startsWith("!")) {
      throw new IllegalStateException("cannot handle " + value);
    }
    Thread.sleep(10);
  }
}
