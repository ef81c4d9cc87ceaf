package main

import (
	"bufio"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"sync/atomic"
	"time"
)

// proxy delays three brokers' traffic each way. The port after theirs tells how many requests,
// and how many bytes of responses, have passed since it was last asked.
func proxy(ctx context.Context, from, to int, delay time.Duration) {
	var requests, responseBytes atomic.Int64
	for broker := range 3 {
		go accept(from+broker, func(client net.Conn) {
			server, err := net.Dial("tcp", fmt.Sprintf("127.0.0.1:%d", to+broker))
			if err != nil {
				client.Close()
				return
			}
			go relay(client, server, delay, kafkaFrame, func(int) { requests.Add(1) })
			relay(server, client, delay, kafkaFrame, func(size int) { responseBytes.Add(int64(size)) })
		})
	}
	go accept(from+3, func(asker net.Conn) {
		fmt.Fprintln(asker, requests.Swap(0), responseBytes.Swap(0))
		asker.Close()
	})
	<-ctx.Done()
}

// delayBytes delays the traffic to one port each way, whatever its protocol. Connecting takes a round trip too.
func delayBytes(ctx context.Context, from, to int, delay time.Duration) {
	go accept(from, func(client net.Conn) {
		time.Sleep(2 * delay)
		server := must(net.Dial("tcp", fmt.Sprintf("127.0.0.1:%d", to)))
		go relay(client, server, delay, anyBytes, func(int) {})
		relay(server, client, delay, anyBytes, func(int) {})
	})
	<-ctx.Done()
}

func kafkaFrame(in *bufio.Reader) ([]byte, error) {
	size, err := in.Peek(4)
	if err != nil {
		return nil, err
	}
	bytes := make([]byte, 4+binary.BigEndian.Uint32(size))
	_, err = io.ReadFull(in, bytes)
	return bytes, err
}

func anyBytes(in *bufio.Reader) ([]byte, error) {
	bytes := make([]byte, 1<<16)
	count, err := in.Read(bytes)
	return bytes[:count], err
}

func accept(port int, serve func(net.Conn)) {
	listener := must(net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", port)))
	for {
		go serve(must(listener.Accept()))
	}
}

type frame struct {
	bytes []byte
	due   time.Time
}

// relay holds each frame back on its own, so that many can be on their way at once.
func relay(from, to net.Conn, delay time.Duration, read func(*bufio.Reader) ([]byte, error), count func(size int)) {
	frames := make(chan frame, 1<<14)
	go func() {
		defer close(frames)
		in := bufio.NewReaderSize(from, 1<<16)
		for {
			bytes, err := read(in)
			if err != nil {
				return
			}
			count(len(bytes))
			frames <- frame{bytes, time.Now().Add(delay)}
		}
	}()
	for next := range frames {
		time.Sleep(time.Until(next.due))
		// A peer that has left ends the other direction, and that ends this one.
		_, _ = to.Write(next.bytes)
	}
	to.Close()
}
