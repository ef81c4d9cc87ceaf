package main

import (
	"log"
	"time"

	"github.com/segmentio/kafka-go"
)

func kafkaGoMember(name string) {
	reader := kafka.NewReader(kafka.ReaderConfig{Brokers: []string{bootstrap}, GroupID: name, Topic: name})
	for {
		message, err := reader.FetchMessage(forever)
		if err != nil {
			log.Println(name, err)
			time.Sleep(time.Second)
			continue
		}
		if isBad(message.Value) {
			// Like a call without a time-out. The reader sends heartbeats from another goroutine.
			select {}
		}
		time.Sleep(10 * time.Millisecond)
		if err := reader.CommitMessages(forever, message); err != nil {
			log.Println(name, err)
		}
	}
}
