// Stage puts a cluster into the states that the benchmark measures.
package main

import (
	"context"
	"log"
	"os"
	"strconv"
	"time"
)

const usage = `usage:
  stage topics  BOOTSTRAP PREFIX COUNT PARTITIONS RECORDS BYTES
  stage triple  BOOTSTRAP PREFIX COUNT PARTITIONS RECORDS BYTES
  stage groups  BOOTSTRAP PREFIX FROM TO TOPIC_PREFIX
  stage done    BOOTSTRAP PREFIX FROM TO TOPIC_PREFIX
  stage members BOOTSTRAP PREFIX COUNT
  stage past    BOOTSTRAP NAME OTHER_GROUPS
  stage doubt   BOOTSTRAP SECONDS GROUPS PARTITIONS slow|stuck|stopped COUNT
  stage mirror  SOURCE TARGET TOPICS MINUTES
  stage churn   BOOTSTRAP TOPIC_PREFIX
  stage traffic BOOTSTRAP PREFIX GROUPS
  stage proxy   FROM_PORT TO_PORT ROUND_TRIP_MS
  stage delay   FROM_PORT TO_PORT ROUND_TRIP_MS`

func main() {
	// Nothing that it starts outlives a benchmark by long.
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Hour)
	defer cancel()
	switch word(1) {
	case "topics":
		topics(ctx, word(2), word(3), number(4), number(5), 1, number(6), number(7))
	case "triple":
		topics(ctx, word(2), word(3), number(4), number(5), 3, number(6), number(7))
	case "groups":
		groups(ctx, word(2), word(3), number(4), number(5), word(6), true)
	case "done":
		groups(ctx, word(2), word(3), number(4), number(5), word(6), false)
	case "members":
		members(ctx, word(2), word(3), number(4))
	case "past":
		past(ctx, word(2), word(3), number(4))
	case "doubt":
		doubt(ctx, word(2), number(3), number(4), number(5), word(6), number(7))
	case "mirror":
		mirror(ctx, word(2), word(3), number(4), number(5))
	case "churn":
		churn(ctx, word(2), word(3))
	case "traffic":
		traffic(ctx, word(2), word(3), number(4))
	case "proxy":
		proxy(ctx, number(2), number(3), time.Duration(number(4))*time.Millisecond/2)
	case "delay":
		delayBytes(ctx, number(2), number(3), time.Duration(number(4))*time.Millisecond/2)
	default:
		log.Fatal(usage)
	}
}

func word(index int) string {
	if index >= len(os.Args) {
		log.Fatal(usage)
	}
	return os.Args[index]
}

func number(index int) int {
	return must(strconv.Atoi(word(index)))
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
