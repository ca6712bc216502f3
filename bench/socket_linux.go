package main

import (
	"time"

	"github.com/heddle-fabric/heddle/internal/ibsimwire"
	"github.com/heddle-fabric/heddle/internal/testkit"
)

// socketRate is how many datagrams a second come back from a thread that only
// returns them, in batches and without sleeping. No simulator can serve more.
func socketRate(t testkit.T, name string, window int) float64 {
	near, err := ibsimwire.Bind(name + ":near")
	check(t, err)
	defer near.Close()
	far, err := ibsimwire.Bind(name + ":far")
	check(t, err)
	defer far.Close()
	check(t, near.Connect(name+":far"))
	check(t, far.Connect(name+":near"))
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
		check(t, err)
		room, err = near.Read(batch)
		check(t, err)
	}
	return float64(returned) / time.Since(began).Seconds()
}
