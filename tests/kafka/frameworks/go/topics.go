package main

// topic describes the records of one application, whose group has the same name.
type topic struct {
	name       string
	partitions int32
	// The members to wait for before second 0. Flink has none, and is known to be up by its first commit.
	members int
	// Whether a member of another topic's group subscribes to it, so that it has no group of its own.
	hasNoGroup bool
	// Records a second, on average.
	rate float64
	// If given, each partition's part of the rate. Otherwise the keys decide, and a few keys are common.
	shares []float64
	// Records on each partition at second 0, dated evenly over the four minutes before.
	backlog int
	bad     *badRecord
	// Anything else that is written to the topic, from second 0.
	also func(topic)
}

// badRecord has a value that starts with "!". What that does is up to the consumer.
type badRecord struct {
	second    float64
	partition int32
}

const quiet = 1.0 / 35

// The offsets of the bad records are in truth.toml. They depend only on the topic's own line.
var topics = []topic{
	{name: "spring-steady", partitions: 6, members: 3, rate: 15},
	{name: "spring-slow-batches", partitions: 3, members: 1, rate: 12},
	{name: "connect-archive", partitions: 24, members: 1, rate: 20},
	{name: "flink-checkpoints", partitions: 4, rate: 10},
	{name: "sarama-steady", partitions: 8, members: 2, rate: 12},
	{name: "kafka-go-quiet", partitions: 3, members: 1, rate: quiet},
	{name: "kafkajs-change-capture", partitions: 3, members: 1, rate: quiet, also: writeOldBatches},
	{name: "python-backfill", partitions: 6, members: 1, rate: 6, backlog: 500},
	{name: "franz-go-steady", partitions: 4, members: 1, rate: 8, shares: []float64{0.5, 0.3, 0.198, 0.002}},

	{name: "spring-retries-forever", partitions: 2, members: 1, rate: 4, bad: &badRecord{110, 0}},
	{name: "spring-held-by-transaction", partitions: 3, members: 1, rate: 4, also: writeTransactions},
	{name: "connect-failed-task", partitions: 3, members: 1, rate: 5, bad: &badRecord{190, 1}},
	{name: "flink-restarting", partitions: 3, rate: 6, bad: &badRecord{150, 2}},
	{name: "franz-go-crashing", partitions: 3, members: 1, rate: 6, bad: &badRecord{130, 1}},
	{name: "kafkajs-pausing", partitions: 6, members: 1, rate: 8, bad: &badRecord{120, 4}},
	// Each of its members gets two neighbouring partitions, and so half of the rate.
	{name: "python-slow-member", partitions: 4, members: 2, rate: 12, shares: []float64{0.35, 0.15, 0.2, 0.3},
		bad: &badRecord{105, 0}},
	{name: "aiokafka-overloaded", partitions: 3, members: 1, rate: 12},
	{name: "sarama-never-marks", partitions: 3, members: 1, rate: 6},
	{name: "kafka-go-hung", partitions: 4, members: 2, rate: 5, bad: &badRecord{160, 2}},

	// Five healthy applications, then five with a fault.
	{name: "spring-short-outage", partitions: 4, members: 2, rate: 7, bad: &badRecord{135, 3}},
	{name: "connect-bulk-loads", partitions: 4, members: 2, rate: 1, bad: &badRecord{100, 1},
		also: writeBursts(3000, 140)},
	{name: "kafka-go-recycled", partitions: 6, members: 2, rate: 7},
	{name: "sarama-uploads", partitions: 5, members: 1, rate: 8, shares: []float64{0.45, 0.25, 0.15, 0.1, 0.05}},
	{name: "aiokafka-quota", partitions: 3, members: 1, rate: 3, also: writeBursts(700, 160)},

	{name: "sarama-returns-error", partitions: 4, members: 2, rate: 6, bad: &badRecord{95, 1}},
	{name: "franz-go-lost-ack", partitions: 8, members: 1, rate: 10, bad: &badRecord{115, 5}},
	{name: "kafkajs-missed-heartbeats", partitions: 4, members: 2, rate: 5, bad: &badRecord{75, 2}},
	{name: "flink-slow-lookups", partitions: 4, rate: 10, bad: &badRecord{100, 0}},
	{name: "python-noisy-customer", partitions: 6, members: 3, rate: 6, also: writeNoisyCustomer},

	{name: "kafkajs-shared", partitions: 4, members: 2, rate: 5},
	{name: "kafkajs-shared-refunds", partitions: 2, hasNoGroup: true, rate: 3},

	{name: "reactor-ordered", partitions: 6, members: 1, rate: 10},
	{name: "vertx-flushing", partitions: 4, members: 1, rate: 9},
	{name: "camel-exports", partitions: 4, members: 2, rate: 2, also: writeBursts(800, 130)},
	{name: "quix-windows", partitions: 3, members: 1, rate: 8},
	{name: "faststream-batches", partitions: 5, members: 1, rate: 14},

	{name: "reactor-lost-ack", partitions: 4, members: 1, rate: 8, bad: &badRecord{105, 2}},
	{name: "vertx-never-resumes", partitions: 3, members: 1, rate: 6, bad: &badRecord{140, 0}},
	{name: "camel-breaks-on-error", partitions: 3, members: 1, rate: 5, bad: &badRecord{175, 1}},
	{name: "quix-crashing", partitions: 2, members: 1, rate: 5, bad: &badRecord{85, 1}},
	{name: "faststream-slow-service", partitions: 3, members: 1, rate: 7, bad: &badRecord{125, 0}},
}
