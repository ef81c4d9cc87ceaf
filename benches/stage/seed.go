package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

func connect(bootstrap string, options ...kgo.Opt) *kgo.Client {
	return must(kgo.NewClient(append(options, kgo.SeedBrokers(strings.Split(bootstrap, ",")...))...))
}

// topics makes topics PREFIX-N, and writes uncompressed records to every partition.
func topics(ctx context.Context, bootstrap, prefix string, count, partitions, replicas, records, size int) {
	client := connect(bootstrap, kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.ProducerBatchCompression(kgo.NoCompression()), kgo.MaxBufferedBytes(64<<20), kgo.UnknownTopicRetries(-1))
	admin := kadm.NewClient(client)
	admin.SetTimeoutMillis(120_000)
	value := make([]byte, size)
	for index := range count {
		topic := fmt.Sprintf("%s-%d", prefix, index)
		must(admin.CreateTopic(ctx, int32(partitions), int16(replicas), nil, topic))
		for partition := range partitions {
			for range records + partition%7 {
				record := &kgo.Record{Topic: topic, Partition: int32(partition), Value: value}
				client.Produce(ctx, record, func(_ *kgo.Record, err error) { check(err) })
			}
		}
	}
	check(client.Flush(ctx))
}

func topicsNamed(ctx context.Context, admin *kadm.Client, prefix string) []kadm.TopicDetail {
	all := must(admin.ListTopics(ctx)).Sorted()
	return slices.DeleteFunc(all, func(topic kadm.TopicDetail) bool { return !strings.HasPrefix(topic.Topic, prefix+"-") })
}

// commit leaves lag on every partition. With the log ends, it leaves none.
func commit(ctx context.Context, admin *kadm.Client, group string, topic kadm.TopicDetail, seed int, ends kadm.ListedOffsets) error {
	var offsets kadm.Offsets
	for partition := range topic.Partitions {
		offset := int64((seed + int(partition)) % 10)
		if end, isKnown := ends.Lookup(topic.Topic, partition); isKnown {
			offset = end.Offset
		}
		offsets.AddOffset(topic.Topic, partition, offset, -1)
	}
	return admin.CommitAllOffsets(ctx, group, offsets)
}

// groups makes groups PREFIX-N. They take the topics in turn, and lag on every partition or on none.
func groups(ctx context.Context, bootstrap, prefix string, from, to int, topicPrefix string, haveLag bool) {
	admin := kadm.NewClient(connect(bootstrap))
	found := topicsNamed(ctx, admin, topicPrefix)
	var ends kadm.ListedOffsets
	if !haveLag {
		ends = must(admin.ListEndOffsets(ctx))
		check(ends.Error())
	}
	var running sync.WaitGroup
	for first := range 16 {
		running.Go(func() {
			for index := from + first; index < to; index += 16 {
				group := fmt.Sprintf("%s-%d", prefix, index)
				// A new cluster takes a moment to have coordinators.
				for try := 0; ; try++ {
					err := commit(ctx, admin, group, found[index%len(found)], index, ends)
					if err == nil || try == 30 {
						check(err)
						break
					}
					time.Sleep(time.Second)
				}
			}
		})
	}
	running.Wait()
}

// members joins the first groups. Its consumers hold their partitions, and fetch nothing.
func members(ctx context.Context, bootstrap, prefix string, count int) {
	admin := kadm.NewClient(connect(bootstrap))
	var joined sync.WaitGroup
	for index := range count {
		group := fmt.Sprintf("%s-%d", prefix, index)
		names := must(admin.FetchOffsets(ctx, group)).Partitions().Topics()
		joined.Add(1)
		assigned := sync.OnceFunc(joined.Done)
		connect(bootstrap, kgo.ConsumerGroup(group), kgo.ConsumeTopics(names...), kgo.DisableAutoCommit(), kgo.SessionTimeout(10*time.Second),
			kgo.OnPartitionsAssigned(func(_ context.Context, client *kgo.Client, _ map[string][]int32) {
				client.PauseFetchTopics(names...)
				assigned()
			}))
	}
	joined.Wait()
	fmt.Println("ready")
	<-ctx.Done()
}

// churn keeps 20 groups in being, each under a name that was never used before.
func churn(ctx context.Context, bootstrap, topicPrefix string) {
	admin := kadm.NewClient(connect(bootstrap))
	found := topicsNamed(ctx, admin, topicPrefix)
	for index := 0; ctx.Err() == nil; index++ {
		// Brokers are restarted meanwhile, so failures are expected.
		_ = commit(ctx, admin, fmt.Sprintf("churn-%d", index), found[index%len(found)], index, nil)
		_, _ = admin.DeleteGroups(ctx, fmt.Sprintf("churn-%d", index-20))
		time.Sleep(100 * time.Millisecond)
	}
}
