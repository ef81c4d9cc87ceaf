// Peer prints the lag of the named groups, or of all, through franz-go's kadm.Client.Lag.
//
// usage: peer BOOTSTRAP [GROUP...]
package main

import (
	"bufio"
	"context"
	"log"
	"os"
	"runtime/debug"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

func main() {
	if len(os.Args) < 2 {
		log.Fatal("usage: peer BOOTSTRAP [GROUP...]")
	}
	// It trades memory for speed, which is what is being compared.
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(400)
	}
	client, err := kgo.NewClient(kgo.SeedBrokers(strings.Split(os.Args[1], ",")...), kgo.DisableClientMetrics())
	if err != nil {
		log.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	defer cancel()
	groups, err := kadm.NewClient(client).Lag(ctx, os.Args[2:]...)
	if err == nil {
		err = groups.Error()
	}
	if err != nil {
		log.Fatal(err)
	}
	out := bufio.NewWriterSize(os.Stdout, 1<<16)
	var line []byte
	for _, group := range groups.Sorted() {
		for _, row := range group.Lag.Sorted() {
			line = append(append(append(line[:0], group.Group...), ' '), row.Topic...)
			for _, number := range [...]int64{int64(row.Partition), row.Commit.At, row.End.Offset, row.Lag} {
				line = strconv.AppendInt(append(line, ' '), number, 10)
			}
			if row.Member != nil {
				line = append(append(line, ' '), row.Member.ClientID...)
			}
			line = append(line, '\n')
			// Flush reports a failed write.
			_, _ = out.Write(line)
		}
	}
	if err := out.Flush(); err != nil {
		log.Fatal(err)
	}
}
