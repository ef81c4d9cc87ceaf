// The applications on Go clients, and the writer of the records for the applications in every language.
package main

import (
	"bytes"
	"context"
	"log"
	"os"
)

var (
	bootstrap = os.Getenv("BOOTSTRAP")
	forever   = context.Background()
)

func main() {
	commands := map[string]func(){"create": create, "consume": consume, "write": write}
	if len(os.Args) != 2 || commands[os.Args[1]] == nil {
		log.Fatal("usage: BOOTSTRAP=HOST:PORT applications create|consume|write")
	}
	commands[os.Args[1]]()
}

// consume starts one member on each line.
func consume() {
	go saramaMember("sarama-steady", marker{})
	go saramaMember("sarama-steady", marker{})
	go saramaMember("sarama-never-marks", marker{forgets: []int32{1}})
	go kafkaGoMember("kafka-go-quiet")
	go kafkaGoMember("kafka-go-hung")
	go kafkaGoMember("kafka-go-hung")
	go franzSteady("franz-go-steady")
	go franzCrashing("franz-go-crashing")
	go kafkaGoRecycled("kafka-go-recycled")
	go kafkaGoRecycled("kafka-go-recycled")
	go saramaMember("sarama-uploads", uploader{})
	go saramaMember("sarama-returns-error", quitter{})
	go saramaMember("sarama-returns-error", quitter{})
	go franzLostAck("franz-go-lost-ack")
	select {}
}

func isBad(value []byte) bool {
	return bytes.HasPrefix(value, []byte("!"))
}

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
