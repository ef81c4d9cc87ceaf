package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

// traffic writes a random 0 to 20 records a second to every partition of the topics PREFIX-N. The groups
// PREFIX-N commit every five seconds, a random bit behind the end. No number rests, which compresses worst.
func traffic(ctx context.Context, bootstrap, prefix string, count int) {
	client := connect(bootstrap, kgo.RecordPartitioner(kgo.ManualPartitioner()))
	admin := kadm.NewClient(client)
	found := topicsNamed(ctx, admin, prefix)
	for second := range time.Tick(time.Second) {
		var names []string
		for _, topic := range found {
			names = append(names, topic.Topic)
			for partition := range topic.Partitions {
				for range rand.IntN(21) {
					record := &kgo.Record{Topic: topic.Topic, Partition: partition, Value: make([]byte, 20)}
					client.Produce(ctx, record, func(_ *kgo.Record, err error) { check(err) })
				}
			}
		}
		check(client.Flush(ctx))
		ends := must(admin.ListEndOffsets(ctx, names...))
		for index := int(second.Unix() % 5); index < count; index += 5 {
			var offsets kadm.Offsets
			for _, end := range ends[names[index%len(names)]] {
				offsets.AddOffset(end.Topic, end.Partition, end.Offset-rand.Int64N(10), -1)
			}
			check(admin.CommitAllOffsets(ctx, fmt.Sprintf("%s-%d", prefix, index), offsets))
		}
	}
}
