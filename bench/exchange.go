package main

import (
	"errors"
	"sync"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/testkit"
	"github.com/heddle-fabric/heddle/mad"
)

// inFlight is how many requests a client keeps open.
const inFlight = 64

// keepOpen closes a port when the trial ends, or when a lost reply has made it hang.
func keepOpen(t testkit.T, port mad.Port) mad.Transport {
	closePort := sync.OnceValue(port.Close)
	watchdog := time.AfterFunc(testkit.Patience, func() { closePort() })
	t.Cleanup(func() {
		watchdog.Stop()
		closePort()
	})
	_, stream := port.Transports()
	return stream
}

// pump sends the requests in turn, again and again, with window of them open,
// for the time of span. It returns how many were answered, and in how many
// seconds. It retries nothing and matches nothing, to cost less than any server.
func pump(t testkit.T, stream mad.Transport, requests []mad.Packet, window int, span time.Duration) (answered, took float64) {
	began, batch := time.Now(), make([]mad.Packet, 0, window)
	for sent, open := 0, 0; ; {
		for batch = batch[:0]; open < window && (sent == 0 || len(batch) > 0 || time.Since(began) < span); sent, open = sent+1, open+1 {
			batch = append(batch, requests[sent%len(requests)])
		}
		if open == 0 {
			return float64(sent), time.Since(began).Seconds()
		}
		if len(batch) > 0 {
			check(t, stream.Send(batch))
		}
		replies, err := receive(stream)
		check(t, err)
		open -= len(replies)
	}
}

// receive waits for replies, all of which must report success.
func receive(stream mad.Transport) ([]mad.Packet, error) {
	replies, err := stream.Recv()
	if err != nil {
		return nil, err
	}
	for i := range replies {
		var h iba.Header
		if err := h.Decode(replies[i].Data); err != nil {
			return nil, err
		} else if replies[i].Undelivered {
			return nil, errors.New("a request was lost")
		} else if status := h.Outcome(); status != 0 {
			return nil, status
		}
	}
	return replies, nil
}

// roundTrip sends one request and returns its reply, which is valid until the next.
func roundTrip(stream mad.Transport, request mad.Packet) ([]byte, error) {
	if err := stream.Send([]mad.Packet{request}); err != nil {
		return nil, err
	}
	replies, err := receive(stream)
	if err != nil {
		return nil, err
	}
	return replies[0].Data, nil
}
