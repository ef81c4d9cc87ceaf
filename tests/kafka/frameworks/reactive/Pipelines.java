package frameworks;

import io.vertx.core.Vertx;
import io.vertx.kafka.client.consumer.KafkaConsumer;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.camel.builder.RouteBuilder;
import org.apache.camel.component.kafka.KafkaConstants;
import org.apache.camel.component.kafka.consumer.KafkaManualCommit;
import org.apache.camel.impl.DefaultCamelContext;
import org.apache.kafka.common.serialization.StringDeserializer;
import reactor.core.publisher.Mono;
import reactor.kafka.receiver.KafkaReceiver;
import reactor.kafka.receiver.ReceiverOptions;

/** The applications on Reactor Kafka, Vert.x and Camel. */
public final class Pipelines extends RouteBuilder {
  private static final String BOOTSTRAP = System.getenv("BOOTSTRAP");

  public static void main(String[] arguments) throws Exception {
    ordered();
    losingAnAcknowledgement();
    Vertx vertx = Vertx.vertx();
    flushing(vertx);
    neverResuming(vertx);
    DefaultCamelContext camel = new DefaultCamelContext();
    camel.addRoutes(new Pipelines());
    camel.start();
    Thread.currentThread().join();
  }

  private static Map<String, String> settings(String group) {
    String text = StringDeserializer.class.getName();
    return new HashMap<>(Map.of("bootstrap.servers", BOOTSTRAP, "group.id", group,
        "key.deserializer", text, "value.deserializer", text));
  }

  private static ReceiverOptions<String, String> options(String name) {
    return ReceiverOptions.<String, String>create(new HashMap<String, Object>(settings(name)))
        .subscription(List.of(name));
  }

  /** Partitions are handled side by side, and each in order. */
  private static void ordered() {
    KafkaReceiver.create(options("reactor-ordered")).receive()
        .groupBy(record -> record.partition())
        .flatMap(records -> records.concatMap(record -> Mono.just(record).delayElement(Duration.ofMillis(120))))
        .subscribe(record -> record.receiverOffset().acknowledge());
  }

  /** A filter drops the bad record unacknowledged. Once 400 commits wait behind it, the receiver pauses. */
  private static void losingAnAcknowledgement() {
    KafkaReceiver.create(options("reactor-lost-ack").maxDeferredCommits(400)).receive()
        .filter(record -> !record.value().startsWith("!"))
        .flatMap(record -> Mono.just(record).delayElement(Duration.ofMillis(200)))
        .subscribe(record -> record.receiverOffset().acknowledge());
  }

  /** Like a sink that closes a file every 45 seconds, and commits only then. */
  private static void flushing(Vertx vertx) {
    Map<String, String> settings = settings("vertx-flushing");
    settings.put("enable.auto.commit", "false");
    KafkaConsumer<String, String> consumer = KafkaConsumer.create(vertx, settings);
    consumer.handler(record -> { }).subscribe("vertx-flushing");
    vertx.setPeriodic(45_000, timer -> consumer.commit());
  }

  /** The stream is paused for each call, and the path for errors forgets to resume it. */
  private static void neverResuming(Vertx vertx) {
    KafkaConsumer<String, String> consumer = KafkaConsumer.create(vertx, settings("vertx-never-resumes"));
    consumer.handler(record -> {
      consumer.pause();
      if (!record.value().startsWith("!")) {
        vertx.setTimer(20, timer -> consumer.resume());
      }
    }).subscribe("vertx-never-resumes");
  }

  private static String uri(String name) {
    return "kafka:" + name + "?brokers=" + BOOTSTRAP + "&groupId=" + name;
  }

  @Override
  public void configure() {
    from(uri("camel-exports") + "&consumersCount=2").process(exchange -> Thread.sleep(80));
    from(uri("camel-breaks-on-error") + "&breakOnFirstError=true&autoCommitEnable=false&allowManualCommit=true"
        + "&kafkaManualCommitFactory=#class:org.apache.camel.component.kafka.consumer.DefaultKafkaManualCommitFactory")
        .process(exchange -> {
          if (exchange.getIn().getBody(String.class).startsWith("!")) {
            throw new IllegalStateException("cannot handle the record");
          }
          exchange.getIn().getHeader(KafkaConstants.MANUAL_COMMIT, KafkaManualCommit.class).commit();
        });
  }
}
