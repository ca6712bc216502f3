package lnet

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"
)

func TestCreditsLimitEachNeighbourAndTheInterface(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var net memoryNet
		client := net.open(t, Config{Credits: 5, PeerCredits: 3}, "1@gm")
		flood := func(nid string) []*Message {
			net.open(t, Config{}, nid)
			net.set(nid, holding)
			for range 10 {
				go client.Put(t.Context(), Request{To: MustParseNID(nid).Lustre()})
			}
			synctest.Wait()
			_, held := net.drain(nid)
			return held
		}
		first, second := flood("2@gm"), flood("3@gm")
		if len(first) != 3 || len(second) != 2 {
			t.Fatalf("%d and %d messages are in flight, want 3 and 2", len(first), len(second))
		}
		first[0].Done(nil)
		synctest.Wait()
		if _, more := net.drain("3@gm"); len(more) != 1 {
			t.Errorf("a returned credit let %d messages go", len(more))
		}
		if _, err := net.open(t, Config{}, "4@gm").Ping(t.Context(), MustParseNID("1@gm")); err != nil {
			t.Errorf("a node without credits does not reply: %v", err)
		}
	})
}

// twoRails returns a client that has discovered a server on gm and gm1, and a
// function that pings the server and says how often each rail was tried.
func twoRails(t *testing.T, net *memoryNet) (*Node, func(pings int) string) {
	client, server := net.open(t, Config{}, "1@gm", "1@gm1"), net.open(t, Config{}, "2@gm", "2@gm1").NIDs()[0]
	if _, err := client.Discover(t.Context(), server); err != nil {
		t.Fatal(err)
	}
	if seen, _ := net.drain("2@gm"); len(seen) != 1 || seen[0].Type != Get {
		t.Fatalf("discovery sent %+v, want one GET and no push", seen)
	}
	return client, func(pings int) string {
		net.drain("2@gm")
		net.drain("2@gm1")
		failed := 0
		for range pings {
			ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
			if _, err := client.Ping(ctx, server); err != nil {
				failed++
			}
			cancel()
		}
		first, _ := net.drain("2@gm")
		second, _ := net.drain("2@gm1")
		return fmt.Sprintf("%d+%d, %d failed", len(first), len(second), failed)
	}
}

func TestRailsShareFailOverAndHeal(t *testing.T) {
	for fault, during := range map[fault]string{refusing: "10+1, 0 failed", silent: "9+1, 1 failed"} {
		synctest.Test(t, func(t *testing.T) {
			var net memoryNet
			client, ping := twoRails(t, &net)
			check := func(when, want string) {
				if got := ping(10); got != want {
					t.Errorf("fault %d, %s: %s, want %s; rails %+v", fault, when, got, want, client.Rails())
				}
			}
			check("before", "5+5, 0 failed")
			net.set("2@gm1", fault)
			check("at once", during)
			time.Sleep(time.Minute + time.Second/2) // between two probes
			check("later", "10+0, 0 failed")
			net.set("2@gm1", working)
			time.Sleep(time.Minute)
			check("after the repair", "5+5, 0 failed")
			time.Sleep(time.Hour)
			if len(client.Rails()) != 0 {
				t.Errorf("idle rails are kept: %+v", client.Rails())
			}
		})
	}
}

func TestAPutThatMayHaveArrivedIsNotSentAgain(t *testing.T) {
	var net memoryNet
	client, server := net.open(t, Config{}, "1@gm"), net.open(t, Config{}, "2@gm", "3@gm")
	client.AddPeer(server.NIDs()...)
	net.set("2@gm", doubtful)
	net.set("3@gm", doubtful)
	req := Request{To: server.NIDs()[0].Lustre(), MatchBits: PingMatchBits}
	if _, err := client.Put(t.Context(), req); err == nil || server.Counters().Received != 1 {
		t.Errorf("error %v after %d deliveries", err, server.Counters().Received)
	}
	req.Ack = true
	if _, err := client.Put(t.Context(), req); err != nil {
		t.Errorf("an acknowledged PUT failed: %v", err)
	}
}

func TestSendingThroughRouters(t *testing.T) {
	var net memoryNet
	routes := []Route{{Net{O2IB, 0}, MustParseNID("8@gm")}, {Net{O2IB, 0}, MustParseNID("9@gm")}}
	client, far := net.open(t, Config{Routes: routes}, "1@gm"), net.open(t, Config{}, "10.0.0.1@o2ib")
	net.open(t, Config{}, "8@gm", "9@gm")
	net.set("8@gm", refusing)
	net.set("9@gm", routing)
	if p, err := client.Ping(t.Context(), far.NIDs()[0]); err != nil || p.Primary() != far.NIDs()[0] {
		t.Errorf("got %+v, %v", p, err)
	}
	if seen, _ := net.drain("9@gm"); len(seen) != 2 {
		t.Errorf("the router saw %d messages, want the GET and its REPLY", len(seen))
	}
	for router, works := range map[string]bool{"8@gm": false, "9@gm": true} {
		if _, err := client.PingVia(t.Context(), far.NIDs()[0], MustParseNID(router)); works != (err == nil) {
			t.Errorf("through %s alone: %v", router, err)
		}
	}
	if _, err := client.Ping(t.Context(), MustParseNID("10.0.0.1@o2ib1")); !errors.Is(err, ErrNoRoute) {
		t.Errorf("a network without a route: %v", err)
	}
}

func TestPingOfANodeWithManyInterfaces(t *testing.T) {
	var net memoryNet
	var nids []string
	for i := range MaxInterfaces {
		nids = append(nids, fmt.Sprintf("2@gm%d", i))
	}
	net.open(t, Config{}, nids...)
	if p, err := net.open(t, Config{}, "1@gm").Ping(t.Context(), MustParseNID("2@gm")); err != nil || len(p.Interfaces) != len(nids) {
		t.Errorf("got %+v, %v", p, err)
	}
}
