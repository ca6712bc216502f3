package api

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/heddle-fabric/heddle/internal/testkit"
)

// A crowded listener serves an endless stream, an answer that fits in no socket's buffer, and small ones.
type crowded struct {
	t             *testing.T
	url           string
	started, held atomic.Int32 // large answers
	mostHeld      atomic.Int32
}

const largeAnswer = 32 << 20

func newCrowded(t *testing.T) *crowded {
	l, err := Endpoint{Address: "127.0.0.1:0"}.Listen()
	if err != nil {
		t.Fatal(err)
	}
	c, large := &crowded{t: t, url: strings.TrimSuffix(l.URL, "/")}, make([]byte, largeAnswer)
	handler := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case streamPath:
			http.NewResponseController(w).Flush()
			<-r.Context().Done()
		case "/large":
			c.mostHeld.Store(max(c.mostHeld.Load(), c.held.Add(1)))
			c.started.Add(1)
			w.Write(large)
			c.held.Add(-1)
		}
	})
	var running sync.WaitGroup
	running.Go(func() { l.Serve(t.Context(), handler, slog.New(slog.DiscardHandler)) })
	t.Cleanup(running.Wait)
	return c
}

// open sends a request, unless the path is empty, and reads nothing.
func (c *crowded) open(path string) net.Conn {
	conn, err := net.Dial("tcp", strings.TrimPrefix(c.url, "http://"))
	if err != nil {
		c.t.Fatal(err)
	}
	c.t.Cleanup(func() { conn.Close() })
	if path != "" {
		fmt.Fprintf(conn, "GET %s HTTP/1.1\r\nHost: localhost\r\n\r\n", path)
	}
	return conn
}

func (c *crowded) statusOf(conn net.Conn) int {
	c.t.Helper()
	// Well before the listener's own timeouts would make room.
	ctx, cancel := context.WithTimeout(c.t.Context(), requestTimeout/2)
	defer cancel()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		c.t.Fatal(err)
	}
	return response.StatusCode
}

func TestIdleStreamsAndConnectionsKeepNobodyOut(t *testing.T) {
	c, statuses := newCrowded(t), map[int]int{}
	for range maxConnections + 10 {
		statuses[c.statusOf(c.open(streamPath))]++
	}
	if statuses[http.StatusOK] != maxStreams || len(statuses) != 2 || statuses[http.StatusServiceUnavailable] == 0 {
		t.Errorf("streams were answered with %v", statuses)
	}
	for range maxConnections + 10 {
		if status := c.statusOf(c.open("/metrics")); status != http.StatusOK {
			t.Fatalf("behind idle connections, the answer is %d", status)
		}
	}
}

func TestStalledReadersHoldFewAnswersAndGiveWay(t *testing.T) {
	c := newCrowded(t)
	for range 3 * maxAnswers {
		c.open("/large")
	}
	testkit.Eventually(t, "every reader's turn", func() bool { return c.started.Load() == 3*maxAnswers })
	if status := c.statusOf(c.open("/metrics")); status != http.StatusOK || c.mostHeld.Load() > maxAnswers {
		t.Errorf("status %d, with %d answers in memory", status, c.mostHeld.Load())
	}
	response, err := http.Get(c.url + "/large")
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if n, err := io.Copy(io.Discard, response.Body); n != largeAnswer {
		t.Errorf("a reader that keeps up got %d bytes: %v", n, err)
	}
}
