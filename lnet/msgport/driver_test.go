package msgport

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/heddle-fabric/heddle/lnet"
	"github.com/heddle-fabric/heddle/lnet/drivertest"
	"github.com/heddle-fabric/heddle/lnet/internal/lnd"
	"github.com/heddle-fabric/heddle/lnet/wire"
)

var seeds = flag.Int("seeds", 40, "how many seeds each campaign tries")

func decode(msg []byte) *packet {
	var p packet
	c := wire.Decoder(msg)
	p.layout(&c)
	return &p
}

func TestConformanceOnALossyPort(t *testing.T) {
	drivertest.Run(t, func(t *testing.T) (client, server lnet.Driver) {
		f := newFabric(1)
		f.loss, f.duplicate = 0.05, 0.1
		cfg := Config{Resend: time.Millisecond, Tries: 11}
		return f.driver(t, 1, cfg), f.driver(t, 2, cfg)
	})
}

// campaign runs concurrent exchanges for each seed, in simulated time, on small
// pools. It returns how many failed; the pair fails the test on any wrong byte.
func campaign(t *testing.T, setUp func(f *fabric, r *rand.Rand)) (failures int64) {
	var failed atomic.Int64
	for seed := range uint64(*seeds) {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r, f := rand.New(rand.NewPCG(seed, 3)), newFabric(seed)
				cfg := Config{Tokens: 2 + r.IntN(8), Buffers: 8 + r.IntN(8), Workers: 1 + r.IntN(3), Tries: 30}
				client, server := f.driver(t, 1, cfg), f.driver(t, 2, cfg)
				setUp(f, r)
				pair := drivertest.NewPair(t, client, server)
				var streams sync.WaitGroup
				for stream := range uint64(4) {
					streams.Go(func() {
						r := rand.New(rand.NewPCG(seed, stream))
						for range 4 {
							if pair.Exchange(t.Context(), r, drivertest.RandomSize(r)) != nil {
								failed.Add(1)
							}
						}
					})
				}
				streams.Wait()
				time.Sleep(time.Minute)
				checkIdle(t, client) // before Close, which would tidy up
				checkIdle(t, server)
			})
		})
	}
	return failed.Load()
}

func TestLossAndDuplicatesFailNothing(t *testing.T) {
	if n := campaign(t, func(f *fabric, r *rand.Rand) {
		f.loss, f.duplicate, f.delay = 0.2*r.Float64(), 0.5*r.Float64(), time.Duration(r.IntN(100))*time.Millisecond
	}); n != 0 {
		t.Errorf("%d exchanges failed", n)
	}
}

func TestAFailedGetFailsItsMessage(t *testing.T) {
	if campaign(t, func(f *fabric, _ *rand.Rand) { f.getFailure, f.loss, f.duplicate = 0.02, 0.1, 0.2 }) == 0 {
		t.Error("no exchange failed")
	}
}

func TestAPeerKilledMidTransfer(t *testing.T) {
	if campaign(t, func(f *fabric, r *rand.Rand) {
		f.loss, f.duplicate, f.delay = 0.1, 0.2, 30*time.Millisecond
		f.lifetime, f.victim = 1+r.IntN(300), f.ports[lnet.NumberNID(1+r.Uint32N(2), lnet.Net{Type: lnet.GM})]
	}) == 0 {
		t.Error("no exchange failed")
	}
}

func TestALostPeerTimesOutAfterBoundedSends(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFabric(1)
		f.tap = func(lnet.NID, *packet) bool { return false }
		client := f.driver(t, 1, Config{Tries: 5})
		pair := drivertest.NewPair(t, client, f.driver(t, 2, Config{}))
		start := time.Now()
		_, err := pair.Client.Ping(t.Context(), pair.ServerID.NID)
		if sent := client.port.(*lossyPort).sent; !errors.Is(err, ErrPeerLost) || sent != 5 || time.Since(start) > time.Second {
			t.Errorf("got %v after %d sends and %v, want ErrPeerLost after 5", err, sent, time.Since(start))
		}
	})
}

func TestRepliesPassRequestsThatHoldEveryOtherToken(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFabric(1)
		server, hole := f.driver(t, 2, Config{Tokens: 4, Reserve: 1}), lnet.MustParseNID("3@gm")
		f.ports[hole] = &lossyPort{fabric: f, dead: true}
		pair := drivertest.NewPair(t, f.driver(t, 1, Config{}), server)
		for range 8 {
			go pair.Server.Ping(t.Context(), hole)
		}
		synctest.Wait()
		if n := server.TokensInUse(); n != 3 {
			t.Errorf("requests hold %d tokens, want 3", n)
		}
		start := time.Now()
		if _, err := pair.Client.Ping(t.Context(), pair.ServerID.NID); err != nil || time.Since(start) > 0 {
			t.Errorf("the reply took %v: %v", time.Since(start), err)
		}
	})
}

func TestAForgedVerdictSettlesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFabric(1)
		var sent packet
		f.tap = func(_ lnet.NID, p *packet) bool { sent = *p; return false }
		client := f.driver(t, 1, Config{})
		pair := drivertest.NewPair(t, client, f.driver(t, 2, Config{}))
		go pair.Client.Ping(t.Context(), pair.ServerID.NID)
		synctest.Wait()
		client.settle(lnet.MustParseNID("9@gm"), &packet{kind: delivered, token: sent.token, serial: sent.serial})
		client.settle(pair.ServerID.NID, &packet{kind: delivered, token: sent.token, serial: sent.serial + 1})
		client.settle(pair.ServerID.NID, &packet{kind: delivered, token: MaxTokens - 1, serial: sent.serial})
		if client.TokensInUse() != 1 {
			t.Error("a verdict from another peer, or on another send, freed the token")
		}
	})
}

// FuzzPacket hands a running driver any bytes. They must not crash it, leak, or
// stop it from serving another peer.
func FuzzPacket(f *testing.F) {
	header := lnet.Header{To: lnet.MustParseNID("2@gm").Lustre(), Type: lnet.Put, MatchBits: lnet.PingMatchBits, Payload: 9}
	for _, kind := range []packetKind{small, offer, delivered} {
		c := wire.Encoder(nil)
		(&packet{kind: kind, serial: 1, header: header, fragments: []lnd.Fragment{{Where: 1}, {Where: 2, Length: 9}}}).layout(&c)
		f.Add(append(c.Bytes(), "some data"...))
	}
	f.Fuzz(func(t *testing.T, msg []byte) {
		synctest.Test(t, func(t *testing.T) {
			f, cfg := newFabric(1), Config{Buffers: 4}
			server := f.driver(t, 2, cfg)
			pair := drivertest.NewPair(t, f.driver(t, 1, cfg), server)
			server.port.(*lossyPort).deliver(lnet.MustParseNID("9@gm"), msg)
			if _, err := pair.Client.Ping(t.Context(), pair.ServerID.NID); err != nil {
				t.Error(err)
			}
		})
	})
}
