// The applications on KafkaJS.
"use strict";

const process = require("node:process");
const { setTimeout: sleep } = require("node:timers/promises");
const { Kafka } = require("kafkajs");

const kafka = new Kafka({ brokers: [process.env.BOOTSTRAP ?? ""] });

/** @param {string} name The group, and by default its topic. */
async function subscribe(name, topic = name) {
  const consumer = kafka.consumer({ groupId: name });
  await consumer.connect();
  await consumer.subscribe({ topics: [topic] });
  return consumer;
}

async function changeCapture() {
  const consumer = await subscribe("kafkajs-change-capture");
  await consumer.run({ eachMessage: () => sleep(100) });
}

async function pausing() {
  const consumer = await subscribe("kafkajs-pausing");
  await consumer.run({
    eachMessage: async ({ topic, message, pause }) => {
      if (message.value?.toString().startsWith("!")) {
        pause();
        // Like a circuit breaker, it gives up on the whole topic when nobody has come to help.
        sleep(60_000).then(() => consumer.pause([{ topic }]));
        // Without the error, the record would count as handled.
        throw new Error(`cannot handle ${message.value}`);
      }
      await sleep(10);
    },
  });
}

async function missedHeartbeats() {
  const consumer = await subscribe("kafkajs-missed-heartbeats");
  // KafkaJS sends no heartbeat while a handler runs, so whoever takes this record is evicted before it can commit.
  await consumer.run({ eachMessage: ({ message }) => sleep(message.value?.toString().startsWith("!") ? 42_000 : 10) });
}

// The member that joins first leads the group, and deals out only its own topic.
async function sharingAGroup() {
  for (const topic of ["kafkajs-shared", "kafkajs-shared-refunds"]) {
    const consumer = await subscribe("kafkajs-shared", topic);
    await consumer.run({ eachMessage: () => sleep(10) });
  }
}

// Node ends the process if one of them fails.
changeCapture();
pausing();
sharingAGroup();
missedHeartbeats();
missedHeartbeats();
