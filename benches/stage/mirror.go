package main

import (
	"context"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

const mirroredPartitions = 20

// mirror writes a record a minute to each partition of the source, and the offsets of two mirrors to the target.
// The mirror "healthy" stored its offsets 20 seconds ago, and "stopped" ten minutes before that.
func mirror(ctx context.Context, source, target string, topicCount, minutes int) {
	admin := kadm.NewClient(connect(source))
	for index := range topicCount {
		must(admin.CreateTopic(ctx, mirroredPartitions, 1, nil, fmt.Sprintf("mirrored-%d", index)))
	}
	from := connect(source, kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.UnknownTopicRetries(-1))
	to := connect(target, kgo.ProducerBatchCompression(kgo.NoCompression()), kgo.UnknownTopicRetries(-1))
	lastMinute := map[string]int{"healthy": minutes - 1, "stopped": minutes - 11}
	for alias := range lastMinute {
		must(kadm.NewClient(to).CreateTopic(ctx, 25, 1, nil, "mm2-offsets."+alias+".internal"))
	}
	done := func(_ *kgo.Record, err error) { check(err) }
	lastFlush := time.Now().Add(-20 * time.Second)
	for index := range topicCount * mirroredPartitions {
		topic, partition := fmt.Sprintf("mirrored-%d", index/mirroredPartitions), index%mirroredPartitions
		for minute := range minutes + 1 {
			flush := lastFlush.Add(time.Duration(minute-minutes+1) * time.Minute)
			from.Produce(ctx, &kgo.Record{Topic: topic, Partition: int32(partition), Timestamp: flush.Add(-58 * time.Second)}, done)
		}
	}
	for minute := range minutes {
		flush := lastFlush.Add(time.Duration(minute-minutes+1) * time.Minute)
		for alias, last := range lastMinute {
			for index := 0; index < topicCount*mirroredPartitions && minute <= last; index++ {
				key := fmt.Appendf(nil, `["MirrorSourceConnector",{"cluster":"%s","partition":%d,"topic":"mirrored-%d"}]`,
					alias, index%mirroredPartitions, index/mirroredPartitions)
				value := fmt.Appendf(nil, `{"offset":%d}`, minute)
				to.Produce(ctx, &kgo.Record{Topic: "mm2-offsets." + alias + ".internal", Key: key, Value: value, Timestamp: flush}, done)
			}
		}
	}
	check(from.Flush(ctx))
	check(to.Flush(ctx))
}
