package main

import (
	"log"
	"slices"
	"time"

	"github.com/IBM/sarama"
)

func saramaMember(name string, handler sarama.ConsumerGroupHandler) {
	group := must(sarama.NewConsumerGroup([]string{bootstrap}, name, sarama.NewConfig()))
	// Consume returns at every rebalance.
	for {
		if err := group.Consume(forever, []string{name}, handler); err != nil {
			log.Println(name, err)
			time.Sleep(time.Second)
		}
	}
}

// marker handles every record, and marks it unless it forgets that partition.
type marker struct {
	forgets []int32
}

func (marker) Setup(sarama.ConsumerGroupSession) error   { return nil }
func (marker) Cleanup(sarama.ConsumerGroupSession) error { return nil }

func (m marker) ConsumeClaim(session sarama.ConsumerGroupSession, claim sarama.ConsumerGroupClaim) error {
	for message := range claim.Messages() {
		time.Sleep(10 * time.Millisecond)
		if !slices.Contains(m.forgets, message.Partition) {
			session.MarkMessage(message, "")
		}
	}
	return nil
}
