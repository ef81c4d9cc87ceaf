package main

import (
	"fmt"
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

// uploader fills a file for each partition, and marks its records only once the file is safely stored.
type uploader struct{ marker }

func (uploader) ConsumeClaim(session sarama.ConsumerGroupSession, claim sarama.ConsumerGroupClaim) error {
	const fullFile, oldFile = 150, 90 * time.Second
	for first := range claim.Messages() {
		last, due := first, time.After(oldFile)
		for filling := true; filling && last.Offset-first.Offset+1 < fullFile; {
			select {
			case message, open := <-claim.Messages():
				if !open {
					return nil
				}
				last = message
			case <-due:
				filling = false
			}
		}
		time.Sleep(2 * time.Second)
		session.MarkMessage(last, "")
	}
	return nil
}

// quitter returns its error, as Go code usually does. In sarama that makes the member join its group again.
type quitter struct{ marker }

func (quitter) ConsumeClaim(session sarama.ConsumerGroupSession, claim sarama.ConsumerGroupClaim) error {
	for message := range claim.Messages() {
		time.Sleep(10 * time.Millisecond)
		if isBad(message.Value) {
			return fmt.Errorf("cannot handle offset %d of partition %d", message.Offset, message.Partition)
		}
		session.MarkMessage(message, "")
	}
	return nil
}
