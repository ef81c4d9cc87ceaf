package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	doubtTopics = 20
	haltSeconds = 240
)

type consumer struct {
	group, topic string
	topicID      kadm.TopicID
	// It is due to commit at next, and then at this interval. One that has halted has no interval.
	next     time.Time
	interval time.Duration
}

func (it *consumer) takeTurn(now time.Time) bool {
	isDue := it.interval > 0 && !it.next.After(now)
	for isDue && !it.next.After(now) {
		it.next = it.next.Add(it.interval)
	}
	return isDue
}

// doubt makes up the last seconds of groups on a new cluster. The groups healthy-N commit every five seconds. The first
// few are KIND-N instead: slow ones commit once a minute, stuck ones halted four minutes ago, and stopped ones also
// lost their member then. For each line of input, it brings all up to the present and prints a line. In between it
// rests, so that it takes no processor from what is timed.
func doubt(ctx context.Context, bootstrap string, seconds, count, partitions int, kind string, odd int) {
	// A coordinator takes commits that have a producer id for those of an open transaction.
	// A wider group has larger requests to commit, and so larger batches.
	client, write := backdater(ctx, bootstrap, kgo.DisableIdempotentWrite(), kgo.MaxBufferedRecords(200_000),
		kgo.ProducerBatchMaxBytes(int32(max(4096, 80*partitions))))
	admin := kadm.NewClient(client)
	admin.SetTimeoutMillis(120_000)
	var topics []string
	var ids []kadm.TopicID
	for index := range min(count, doubtTopics) {
		topics = append(topics, fmt.Sprintf("events-%d", index))
		ids = append(ids, must(admin.CreateTopic(ctx, int32(partitions), 1, nil, topics[index])).ID)
	}
	// This creates the offsets topic. A commit would too, but its record would be out of order with the older ones.
	persist(func() error { return admin.FindGroupCoordinators(ctx, "any").Error() })
	persist(func() error {
		ends, err := admin.ListEndOffsets(ctx, append(topics, offsetsTopic)...)
		return errors.Join(err, ends.Error())
	})

	end, value := 0, make([]byte, 100)
	produce := func(at time.Time) {
		for _, topic := range topics {
			for partition := range int32(partitions) {
				write(kgo.Record{Topic: topic, Partition: partition, Value: value, Timestamp: at})
			}
		}
		end++
	}
	// Staging takes a while, so the halt is put later by a guess at that. Else the records would be stale at the look.
	start := time.Now().Add(-time.Duration(seconds) * time.Second)
	halt := start.Add(time.Duration(seconds-haltSeconds+count*partitions/2000) * time.Second)
	consumers := make([]consumer, count)
	for index := range consumers {
		name, first, interval := "healthy", index%commitSeconds, commitSeconds*time.Second
		if index < odd {
			name = kind
		}
		if name == "slow" {
			first, interval = 35+index%10, time.Minute
		}
		consumers[index] = consumer{fmt.Sprintf("%s-%d", name, index), topics[index%len(topics)], ids[index%len(ids)], start.Add(time.Duration(first) * time.Second), interval}
		write(membersRecord(consumers[index], partitions, start))
	}
	for at := start; at.Before(time.Now()); at = at.Add(time.Second) {
		for index := range consumers {
			it := &consumers[index]
			if index < odd && kind != "slow" && at.Equal(halt) {
				it.interval = 0
				if kind == "stopped" {
					write(membersRecord(*it, 0, at))
				}
			}
			if it.takeTurn(at) {
				for partition := range int32(partitions) {
					write(commitRecord(it.group, it.topic, partition, end, at))
				}
			}
		}
		produce(at)
	}
	check(client.Flush(ctx))
	reload(ctx, admin, topics[0])

	// A slow group is to be in doubt at the look, and not yet due.
	isOutOfPhase := func(it consumer) bool {
		left := time.Until(it.next)
		return it.interval == time.Minute && (left > 38*time.Second || left < 5*time.Second)
	}
	for input := bufio.NewScanner(os.Stdin); input.Scan(); fmt.Println("ready") {
		for {
			commitDue(ctx, client, consumers, partitions, end)
			produce(time.Now())
			check(client.Flush(ctx))
			if !slices.ContainsFunc(consumers, isOutOfPhase) {
				break
			}
			time.Sleep(time.Second)
		}
	}
}

func commitDue(ctx context.Context, client *kgo.Client, consumers []consumer, partitions, end int) {
	var running sync.WaitGroup
	for share := range slices.Chunk(consumers, len(consumers)/128+1) {
		running.Go(func() {
			for index := range share {
				if it := &share[index]; it.takeTurn(time.Now()) {
					// The coordinator takes a commit only from the group's member.
					topic := kmsg.OffsetCommitRequestTopic{Topic: it.topic, TopicID: it.topicID}
					for partition := range int32(partitions) {
						topic.Partitions = append(topic.Partitions, kmsg.OffsetCommitRequestTopicPartition{Partition: partition, Offset: int64(end), LeaderEpoch: -1})
					}
					request := kmsg.OffsetCommitRequest{Group: it.group, MemberID: it.group, Generation: 1, Topics: []kmsg.OffsetCommitRequestTopic{topic}}
					check(kerr.ErrorForCode(must(request.RequestWith(ctx, client)).Topics[0].Partitions[0].ErrorCode))
				}
			}
		})
	}
	running.Wait()
}

// membersRecord gives a group one member with so many partitions, or no member for none.
// Its session is long, since nothing sends its heartbeats.
func membersRecord(it consumer, partitions int, at time.Time) kgo.Record {
	key := kmsg.GroupMetadataKey{Version: 2, Group: it.group}
	value := kmsg.GroupMetadataValue{Version: 3, ProtocolType: "consumer", Generation: 2, CurrentStateTimestamp: at.UnixMilli()}
	if partitions > 0 {
		owned := kmsg.ConsumerMemberAssignmentTopic{Topic: it.topic}
		for partition := range int32(partitions) {
			owned.Partitions = append(owned.Partitions, partition)
		}
		subscription := kmsg.ConsumerMemberMetadata{Topics: []string{it.topic}}
		assignment := kmsg.ConsumerMemberAssignment{Topics: []kmsg.ConsumerMemberAssignmentTopic{owned}}
		value.Generation, value.Protocol, value.Leader = 1, new("range"), &it.group
		value.Members = []kmsg.GroupMetadataValueMember{{
			MemberID: it.group, ClientID: it.group, ClientHost: "/127.0.0.1", RebalanceTimeoutMillis: 300_000, SessionTimeoutMillis: 1_800_000,
			Subscription: subscription.AppendTo(nil), Assignment: assignment.AppendTo(nil),
		}}
	}
	return kgo.Record{Topic: offsetsTopic, Partition: placeOf(it.group), Key: key.AppendTo(nil), Value: value.AppendTo(nil), Timestamp: at}
}

// reload has the coordinators read what was written past them. One does so when its next write lands at an offset that
// it did not expect. Passing groups cause that write, since a commit of a halted group would show it to be alive.
func reload(ctx context.Context, admin *kadm.Client, topic string) {
	var offsets kadm.Offsets
	offsets.AddOffset(topic, 0, 0, -1)
	var running sync.WaitGroup
	for index, places := 0, map[int32]bool{}; len(places) < offsetPartitions; index++ {
		if group := fmt.Sprintf("passing-%d", index); !places[placeOf(group)] {
			places[placeOf(group)] = true
			running.Go(func() {
				persist(func() error { return admin.CommitAllOffsets(ctx, group, offsets) })
				check(must(admin.DeleteGroups(ctx, group)).Error())
			})
		}
	}
	running.Wait()
}

// persist tries for two minutes, since new partitions and coordinators take a while to answer.
func persist(try func() error) {
	for end := time.Now().Add(2 * time.Minute); ; time.Sleep(time.Second) {
		if err := try(); err == nil || time.Now().After(end) {
			check(err)
			return
		}
	}
}
