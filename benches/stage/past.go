package main

import (
	"context"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	pastPartitions   = 50
	offsetsTopic     = "__consumer_offsets"
	offsetPartitions = 50
	commitSeconds    = 5
)

// past makes up the last hour of a topic and a group of this name, beside other groups that share
// its part of the offsets topic. Partition 7 stalls from minute 20 to 35. It prints the end of the hour.
func past(ctx context.Context, bootstrap, name string, others int) {
	client, write := backdater(ctx, bootstrap)
	admin := kadm.NewClient(client)
	must(admin.CreateTopic(ctx, pastPartitions, 1, nil, name))

	groups := []string{name}
	for index := 0; len(groups) <= others; index++ {
		if group := fmt.Sprintf("other-%d", index); placeOf(group) == placeOf(name) {
			groups = append(groups, group)
		}
	}
	end := time.Now()
	for second := 1; second <= 3600; second++ {
		at := end.Add(time.Duration(second-3600) * time.Second)
		for partition := range int32(pastPartitions) {
			write(kgo.Record{Topic: name, Partition: partition, Value: make([]byte, 100), Timestamp: at})
		}
		if second%commitSeconds != 0 {
			continue
		}
		for _, group := range groups {
			for partition := range int32(pastPartitions) {
				offset := second
				if group == name && partition == 7 && second > 1200 && second < 2100 {
					offset = 1200
				}
				write(commitRecord(group, name, partition, offset, at))
			}
		}
	}
	check(client.Flush(ctx))

	// The coordinator knows only of the commits that it was sent.
	var offsets kadm.Offsets
	for partition := range int32(pastPartitions) {
		offsets.AddOffset(name, partition, 3600, -1)
	}
	check(admin.CommitAllOffsets(ctx, name, offsets))
	fmt.Println(end.UnixMilli())
}

// backdater gives a client that may write to the offsets topic, and a function that queues a record on it.
func backdater(ctx context.Context, bootstrap string, options ...kgo.Opt) (*kgo.Client, func(kgo.Record)) {
	// Only this client id may write to an internal topic. Batches are of the size of one request to commit.
	client := connect(bootstrap, append([]kgo.Opt{kgo.ClientID("__admin_client"), kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.ProducerBatchCompression(kgo.NoCompression()), kgo.ProducerBatchMaxBytes(4096), kgo.UnknownTopicRetries(-1)}, options...)...)
	return client, func(record kgo.Record) { client.Produce(ctx, &record, func(_ *kgo.Record, err error) { check(err) }) }
}

func commitRecord(group, topic string, partition int32, offset int, at time.Time) kgo.Record {
	key := kmsg.OffsetCommitKey{Version: 1, Group: group, Topic: topic, Partition: partition}
	value := kmsg.OffsetCommitValue{Version: 3, Offset: int64(offset), LeaderEpoch: -1, CommitTimestamp: at.UnixMilli()}
	return kgo.Record{Topic: offsetsTopic, Partition: placeOf(group), Key: key.AppendTo(nil), Value: value.AppendTo(nil), Timestamp: at}
}

// placeOf gives the partition of the offsets topic, for a name in ASCII.
func placeOf(group string) int32 {
	var hash int32
	for _, letter := range group {
		hash = 31*hash + letter
	}
	return max(hash, -hash) % offsetPartitions
}
