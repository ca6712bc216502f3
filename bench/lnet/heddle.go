package main

import (
	"context"
	"crypto/rand"
	"net/netip"
	"os"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/heddle-fabric/heddle/lnet"
	"github.com/heddle-fabric/heddle/lnet/socklnd"
)

// way is how the data travels.
type way int

const (
	overTCP way = iota
	inPlace     // shared memory, from buffers that the port allocated
	staged      // shared memory, from ordinary buffers
)

type client struct {
	*lnet.Node
	server lnet.ProcessID
	alloc  func(size int) ([]byte, error)
}

func (s *server) connect(how way, streams int) (c client, err error) {
	var driver lnet.Driver
	c.alloc = func(size int) ([]byte, error) { return make([]byte, size), nil }
	if how == overTCP {
		c.server = lnet.MustParseNID(tcpNID).Lustre()
		driver, err = socklnd.New(socklnd.Config{
			NID: c.server.NID, PID: lnet.UserPID | lnet.PID(os.Getpid()), BulkConns: streams, TrustLoopback: true,
			Locate: func(lnet.NID) netip.AddrPort { return s.lnetAddr },
		})
	} else {
		c.server = lnet.MustParseNID(sharedNID).Lustre()
		port, shared, failure := openShared(s.fabric, "2@gm")
		driver, err = shared, failure
		if err == nil && how == inPlace {
			c.alloc = port.Alloc
		}
	}
	if err == nil {
		c.Node, err = lnet.Open(lnet.Config{Drivers: []lnet.Driver{driver}})
	}
	return c, err
}

// bulk sends 1 MiB PUTs on each stream.
func (s *server) bulk(how way, streams int) func(time.Duration) (float64, error) {
	return func(length time.Duration) (float64, error) {
		c, err := s.connect(how, streams)
		if err != nil {
			return 0, err
		}
		defer c.Close()
		puts := make([]lnet.Request, streams)
		for i := range puts {
			data, err := c.alloc(lnet.MaxPayload)
			if err != nil {
				return 0, err
			}
			rand.Read(data)
			puts[i] = lnet.Request{To: c.server, Portal: portal, MatchBits: lnet.MatchBits(i), Data: lnet.Scatter{data}}
		}
		// Connecting, and the first touch of each buffer, are left off the clock.
		if _, err := c.stream(puts, length/10); err != nil {
			return 0, err
		}
		return c.stream(puts, length)
	}
}

// stream repeats each PUT, and returns the bytes a second. The clock stops when the
// last of them has been acknowledged.
func (c client) stream(puts []lnet.Request, length time.Duration) (float64, error) {
	var sent atomic.Int64
	var group errgroup.Group
	start := time.Now()
	for _, put := range puts {
		group.Go(func() error {
			for !put.Ack {
				put.Ack = time.Since(start) >= length
				n, err := c.Put(context.Background(), put)
				if err != nil {
					return err
				}
				sent.Add(int64(n))
			}
			return nil
		})
	}
	err := group.Wait()
	return float64(sent.Load()) / time.Since(start).Seconds(), err
}

func (s *server) roundTrip(how way) func(time.Duration) (float64, error) {
	return func(length time.Duration) (float64, error) {
		c, err := s.connect(how, 1)
		if err != nil {
			return 0, err
		}
		defer c.Close()
		get := lnet.Request{To: c.server, Portal: portal, Data: lnet.Scatter{make([]byte, smallSize)}}
		return repeat(length, func() error {
			_, err := c.Get(context.Background(), get)
			return err
		})
	}
}

// repeat returns how many times a second step runs, after once to warm up.
func repeat(length time.Duration, step func() error) (float64, error) {
	err := step()
	start, n := time.Now(), 0
	for ; err == nil && time.Since(start) < length; n++ {
		err = step()
	}
	return float64(n) / time.Since(start).Seconds(), err
}
