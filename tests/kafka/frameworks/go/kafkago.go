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

// kafkaGoRecycled is a worker that is replaced after a fixed number of jobs, to keep a memory leak in bounds.
func kafkaGoRecycled(name string) {
	for {
		reader := kafka.NewReader(kafka.ReaderConfig{Brokers: []string{bootstrap}, GroupID: name, Topic: name})
		for range 300 {
			if _, err := reader.ReadMessage(forever); err != nil {
				log.Println(name, err)
				time.Sleep(time.Second)
			}
			time.Sleep(20 * time.Millisecond)
		}
		check(reader.Close())
		time.Sleep(8 * time.Second)
	}
}
