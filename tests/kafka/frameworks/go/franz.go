package main

import (
	"context"
	"fmt"
	"log"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

func franzClient(name string, options ...kgo.Opt) *kgo.Client {
	options = append(options, kgo.SeedBrokers(bootstrap), kgo.ConsumerGroup(name), kgo.ConsumeTopics(name))
	return must(kgo.NewClient(options...))
}

func franzSteady(name string) {
	client := franzClient(name)
	for {
		client.PollFetches(forever).EachRecord(func(*kgo.Record) { time.Sleep(10 * time.Millisecond) })
	}
}

// franzCrashing does what a supervisor would do for a process that keeps dying.
func franzCrashing(name string) {
	for {
		log.Println(name, franzUntilCrash(name))
		time.Sleep(10 * time.Second)
	}
}

// franzUntilCrash handles its partitions side by side, so the others advance a little while one is failing.
func franzUntilCrash(name string) error {
	client := franzClient(name, kgo.AutoCommitMarks())
	// Closing commits what was marked, and leaves the group.
	defer client.Close()
	alive, crash := context.WithCancelCause(forever)
	defer crash(nil)
	for alive.Err() == nil {
		var workers sync.WaitGroup
		client.PollFetches(alive).EachPartition(func(partition kgo.FetchTopicPartition) {
			workers.Go(func() {
				for _, record := range partition.Records {
					if isBad(record.Value) {
						time.Sleep(500 * time.Millisecond)
						crash(fmt.Errorf("cannot handle offset %d of partition %d", record.Offset, record.Partition))
					}
					if alive.Err() != nil {
						return
					}
					time.Sleep(50 * time.Millisecond)
					client.MarkCommitRecords(record)
				}
			})
		})
		workers.Wait()
	}
	return context.Cause(alive)
}

// franzLostAck never commits past a record that is not acknowledged, and its error path forgets to acknowledge.
func franzLostAck(name string) {
	client := franzClient(name, kgo.AutoCommitMarks())
	hasGap := map[int32]bool{}
	for {
		client.PollFetches(forever).EachRecord(func(record *kgo.Record) {
			time.Sleep(10 * time.Millisecond)
			if isBad(record.Value) {
				hasGap[record.Partition] = true
			}
			if !hasGap[record.Partition] {
				client.MarkCommitRecords(record)
			}
		})
	}
}
