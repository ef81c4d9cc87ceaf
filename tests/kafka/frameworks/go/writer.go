package main

import (
	"fmt"
	"hash/crc32"
	"log"
	"math/rand/v2"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	// With this much gone, a recording of 450 s still fits into the ten minutes of a run.
	longestStart           = 140 * time.Second
	backlogSpan            = 4 * time.Minute
	transactionHangsSecond = 140
)

var (
	producer *kgo.Client
	started  time.Time
)

func newProducer(options ...kgo.Opt) *kgo.Client {
	options = append(options, kgo.SeedBrokers(bootstrap), kgo.RecordPartitioner(kgo.ManualPartitioner()))
	// Its default is Snappy, which the Python and Node clients cannot read without another package.
	options = append(options, kgo.ProducerBatchCompression(kgo.NoCompression()))
	return must(kgo.NewClient(options...))
}

func create() {
	admin := kadm.NewClient(newProducer())
	for _, t := range topics {
		if _, err := admin.CreateTopic(forever, t.partitions, 1, nil, t.name); err != nil {
			log.Fatalf("cannot create the topic %s, and every run needs a new broker: %v", t.name, err)
		}
	}
}

func write() {
	producer = newProducer(kgo.ProducerLinger(100 * time.Millisecond))
	awaitConsumers()
	started = time.Now()
	for _, t := range topics {
		for left := t.backlog; left > 0; left-- {
			for partition := range t.partitions {
				send(t.record(partition, 0, started.Add(-backlogSpan*time.Duration(left)/time.Duration(t.backlog))))
			}
		}
	}
	check(producer.Flush(forever))
	fmt.Println("started")
	for _, t := range topics {
		go writeTraffic(t)
		if t.also != nil {
			go t.also(t)
		}
	}
	select {}
}

func awaitConsumers() {
	for _, t := range topics {
		if t.members == 0 && !t.hasNoGroup {
			// Flink commits nothing before it has read something.
			send(t.record(0, 0, time.Now()))
		}
	}
	admin := kadm.NewClient(producer)
	deadline := time.Now().Add(longestStart)
	for _, t := range topics {
		for !t.hasNoGroup && !isConsuming(admin, t) {
			if time.Now().After(deadline) {
				log.Fatalf("%s was not consuming after %s", t.name, longestStart)
			}
			time.Sleep(500 * time.Millisecond)
		}
	}
	// A member that starts from the end must look that up first, or it would miss the first records.
	time.Sleep(2 * time.Second)
}

func isConsuming(admin *kadm.Client, t topic) bool {
	if t.members == 0 {
		commits, err := admin.FetchOffsets(forever, t.name)
		return err == nil && len(commits) > 0
	}
	groups, err := admin.DescribeGroups(forever, t.name)
	group := groups[t.name]
	return err == nil && group.State == "Stable" && len(group.Members) == t.members &&
		len(group.AssignedPartitions()[t.name]) == int(t.partitions)
}

// writeTraffic follows a seeded schedule and not the clock, so a bad record has the same offset in every run.
func writeTraffic(t topic) {
	random := t.random(0)
	keys := rand.NewZipf(random, 1.2, 3, 999)
	bad := t.bad
	for second := 0.0; ; {
		second += random.ExpFloat64() / t.rate
		if bad != nil && bad.second <= second {
			sleepUntil(bad.second)
			record := t.record(bad.partition, 0, time.Now())
			record.Value = []byte("!not JSON")
			send(record)
			bad = nil
		}
		sleepUntil(second)
		key := keys.Uint64()
		send(t.record(t.partitionFor(key, random), key, time.Now()))
	}
}

// writeOldBatches is like change data capture, which stamps a record with the time of the change.
func writeOldBatches(t topic) {
	random := t.random(1)
	for second := 60.0; ; second += 90 + 20*random.Float64() {
		sleepUntil(second)
		partition, stamp := random.Int32N(t.partitions), time.Now().Add(-10*time.Minute)
		for key := range uint64(50) {
			send(t.record(partition, key, stamp))
		}
	}
}

// writeBursts is like a scheduled export, which writes all its rows at once.
func writeBursts(records uint64, everySeconds float64) func(topic) {
	return func(t topic) {
		random := t.random(1)
		for second := 45.0; ; second += everySeconds {
			sleepUntil(second)
			for key := range records {
				send(t.record(t.partitionFor(key, random), key, time.Now()))
			}
		}
	}
}

// writeNoisyCustomer sends more under one key than a member could handle even if it had nothing else to do.
func writeNoisyCustomer(t topic) {
	const key, rate = 1000, 15
	random := t.random(1)
	for second := 85.0; ; second += random.ExpFloat64() / rate {
		sleepUntil(second)
		send(t.record(t.partitionFor(key, random), key, time.Now()))
	}
}

// writeTransactions is a second producer. Each transaction touches every partition, and the last is left open.
func writeTransactions(t topic) {
	client := newProducer(kgo.TransactionalID(t.name), kgo.TransactionTimeout(15*time.Minute))
	random := t.random(1)
	for second := 0.0; ; second = min(second+2*random.ExpFloat64(), transactionHangsSecond) {
		sleepUntil(second)
		check(client.BeginTransaction())
		for partition := range t.partitions {
			check(client.ProduceSync(forever, t.record(partition, 0, time.Now())).FirstErr())
		}
		if second == transactionHangsSecond {
			select {}
		}
		check(client.EndTransaction(forever, kgo.TryCommit))
	}
}

func (t topic) random(stream uint64) *rand.Rand {
	return rand.New(rand.NewPCG(uint64(crc32.ChecksumIEEE([]byte(t.name))), stream))
}

func (t topic) partitionFor(key uint64, random *rand.Rand) int32 {
	if t.shares == nil {
		return int32(crc32.ChecksumIEEE(keyBytes(key)) % uint32(t.partitions))
	}
	left := random.Float64()
	for partition, share := range t.shares {
		if left -= share; left < 0 {
			return int32(partition)
		}
	}
	return 0
}

func (t topic) record(partition int32, key uint64, stamp time.Time) *kgo.Record {
	value := fmt.Appendf(nil, `{"customer":%d,"time":%d}`, key, stamp.UnixMilli())
	return &kgo.Record{Topic: t.name, Partition: partition, Key: keyBytes(key), Value: value, Timestamp: stamp}
}

func keyBytes(key uint64) []byte {
	return fmt.Appendf(nil, "customer-%d", key)
}

func send(record *kgo.Record) {
	producer.Produce(forever, record, func(sent *kgo.Record, err error) {
		check(err)
		if isBad(sent.Value) {
			log.Printf("%s: culprit = [%d, %d]", sent.Topic, sent.Partition, sent.Offset)
		}
	})
}

func sleepUntil(second float64) {
	time.Sleep(time.Until(started.Add(time.Duration(second * float64(time.Second)))))
}
