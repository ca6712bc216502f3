package sa_test

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"testing"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/sa"
	"github.com/heddle-fabric/heddle/internal/sa/satest"
	"github.com/heddle-fabric/heddle/internal/subnet"
	"github.com/heddle-fabric/heddle/mad"
)

// A loopback is a port that costs nothing, so that only the SA is timed.
type loopback struct {
	requests chan []mad.Packet
	replies  chan int
	closed   chan struct{}
}

func (l *loopback) GUID() iba.GUID                           { return 1 }
func (l *loopback) Transports() (smp, general mad.Transport) { return l, l }
func (l *loopback) MaxInFlight() int                         { return 0 }
func (l *loopback) SetIsSM(bool) error                       { return nil }
func (l *loopback) Close() error                             { close(l.closed); return nil }
func (l *loopback) Send(batch []mad.Packet) error            { l.replies <- len(batch); return nil }

func (l *loopback) Recv() ([]mad.Packet, error) {
	select {
	case batch := <-l.requests:
		return batch, nil
	case <-l.closed:
		return nil, mad.ErrClosed
	}
}

// exchange sends requests 64 at a time, and awaits the replies.
func (l *loopback) exchange(requests []mad.Packet) {
	for batch := range slices.Chunk(requests, 64) {
		l.requests <- batch
		for n := 0; n < len(batch); {
			n += <-l.replies
		}
	}
}

func serve(b *testing.B, snap *subnet.Snapshot) (*sa.Server, *loopback) {
	port := &loopback{make(chan []mad.Packet), make(chan int, 64), make(chan struct{})}
	mux := mad.NewMux(port)
	server := sa.New(sa.Config{Mux: mux, Log: slog.New(slog.DiscardHandler)})
	server.Publish(snap)
	var running sync.WaitGroup
	for _, run := range []func(context.Context) error{mux.Run, server.Run} {
		running.Go(func() { run(b.Context()) })
	}
	b.Cleanup(running.Wait)
	return server, port
}

func BenchmarkSA(b *testing.B) {
	r := newRig(b, "fattree3:36").start()
	snap := r.m.Snapshot()
	r.m.Stop()
	from := func(h *satest.Host, method iba.Method, attribute iba.AttributeID, mask iba.ComponentMask, asked record) mad.Packet {
		request := satest.Request{Method: method, Attribute: attribute, Mask: mask, Record: asked.Append(nil)}
		return mad.Packet{Address: mad.Address{LID: h.LID(), QP: 1}, Data: request.MAD(1)}
	}
	var paths, joins, nodes, pathsFromOne []mad.Packet
	for i, h := range r.hosts {
		group, broadcast := ipGroup(1+i%500, iba.JoinFull), iba.MCMemberRecord{MGID: satest.Broadcast, PortGID: h.GID(), PKey: 0xffff, JoinState: iba.JoinFull}
		group.PortGID = h.GID()
		joins = append(joins, from(h, iba.MethodSet, iba.AttrMCMemberRecord, satest.JoinBroadcast, &broadcast), from(h, iba.MethodSet, iba.AttrMCMemberRecord, satest.JoinIPoIB, &group))
		path := &iba.PathRecord{SGID: h.GID(), DGID: r.hosts[i*7919%len(r.hosts)].GID(), PKey: 0xffff, Reversible: true}
		paths = append(paths, from(h, iba.MethodGet, iba.AttrPathRecord, satest.PathRDMACM, path))
		if i < 64 {
			nodes = append(nodes, from(h, iba.MethodGetTable, iba.AttrNodeRecord, 0, &iba.NodeRecord{}))
			pathsFromOne = append(pathsFromOne, from(h, iba.MethodGetTable, iba.AttrPathRecord, iba.PathRecordSGID, path))
		}
	}
	for name, requests := range map[string][]mad.Packet{"Path": paths, "Join": joins, "AllNodes": nodes, "AllPathsFromOneHost": pathsFromOne} {
		b.Run(name, func(b *testing.B) {
			server, port := serve(b, snap)
			b.ReportAllocs()
			for b.Loop() {
				port.exchange(requests)
				if name == "Join" {
					server.Publish(nil)
					server.Publish(snap)
				}
			}
			if got := server.Counters(); got.Refused > 0 {
				b.Fatalf("%+v", got)
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*len(requests)), "ns/request")
		})
	}
}
