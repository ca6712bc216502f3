package main

import (
	"time"

	"github.com/heddle-fabric/heddle/internal/ibsimwire"
)

// socketRate is how many datagrams a second come back from a thread that only
// returns them, in batches and without sleeping. No simulator can serve more.
func (t *trial) socketRate(name string, window int) float64 {
	near, err := ibsimwire.Bind(name + ":near")
	t.check(err)
	defer near.Close()
	far, err := ibsimwire.Bind(name + ":far")
	t.check(err)
	defer far.Close()
	t.check(near.Connect(name + ":far"))
	t.check(far.Connect(name + ":near"))
	go func() {
		batch := make([]ibsimwire.Datagram, window)
		for n, err := far.Read(batch); err == nil; n, err = far.Read(batch) {
			far.Write(batch[:n], true) // Read reports any failure
			far.Linger(time.Millisecond)
		}
	}()
	batch, began, returned := make([]ibsimwire.Datagram, window), time.Now(), 0
	for room := window; time.Since(began) < smpSpan; returned += room {
		_, err := near.Write(batch[:room], true)
		t.check(err)
		room, err = near.Read(batch)
		t.check(err)
	}
	return float64(returned) / time.Since(began).Seconds()
}
