package o2iblnd

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"net/netip"
	"time"

	"github.com/heddle-fabric/heddle/lnet"
	"github.com/heddle-fabric/heddle/lnet/rdma"
)

const (
	// maxConns and maxConnsPerPeer bound what callers may hold open.
	maxConns        = 4096
	maxConnsPerPeer = 32
	acceptTimeout   = 10 * time.Second
)

func (d *Driver) acceptAll() {
	for {
		call, err := d.listener.Next()
		if err != nil {
			if !d.life.Ended() {
				d.cfg.Log.Error("no longer listening", "nid", d.self.NID, "cause", err)
			}
			return
		}
		d.answer(call)
	}
}

func (d *Driver) answer(call rdma.Call) {
	var request Message
	var p *peer
	why, err := d.vet(call.From(), call.Hello(), &request)
	if why == 0 {
		p, why, err = d.admit(request.From)
	}
	if why == 0 {
		d.life.Go(func() { d.accept(call, p, &request) })
		return
	}
	if err != nil {
		d.cfg.Log.Warn("connection refused", "from", call.From(), "cause", err)
	}
	refusal := Refusal{Version: Version2, Why: why}
	if request.To.NID == d.self.NID {
		refusal = Refusal{request.Version, why, d.self.Incarnation, Params{MaxQueueDepth, rdma.MaxWrites, rdma.MessageSize}}
	}
	call.Reject(encode(&refusal))
}

// vet reads a request, and gives a reason if it is to be refused. The error is for
// the log, and is nil for a refusal that is part of an ordinary handshake.
func (d *Driver) vet(from netip.AddrPort, hello []byte, request *Message) (Why, error) {
	if from.Port() >= 1024 && !d.cfg.AcceptAll {
		return Fatal, errors.New("the caller's port is not privileged")
	}
	switch err := decode(hello, request); {
	case err != nil:
		return Fatal, err
	case request.Type != ConnRequest:
		return Fatal, fmt.Errorf("%v in place of a request", request.Type)
	case request.To.NID != d.self.NID:
		return Fatal, fmt.Errorf("the call is for %v", request.To.NID)
	case request.From.NID != lnet.IPNID(from.Addr(), d.self.NID.Net) || request.From.NID == d.self.NID:
		return Fatal, fmt.Errorf("the caller claims to be %v", request.From.NID)
	case request.To.Incarnation != 0 && request.To.Incarnation != d.self.Incarnation:
		return Stale, nil
	case request.Params.QueueDepth > MaxQueueDepth:
		return WrongQueueDepth, nil
	case request.Params.Fragments > rdma.MaxWrites:
		return WrongFragments, nil
	case request.Params.QueueDepth < 2 || request.Params.Fragments == 0 || request.Params.MessageSize != rdma.MessageSize:
		return Fatal, fmt.Errorf("the caller asks for %v", request.Params)
	}
	return 0, nil
}

// admit counts a connection as being accepted, or gives a reason as vet does.
func (d *Driver) admit(caller Instance) (*peer, Why, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	p := d.peer(caller.NID)
	defer d.forgetIdle(p)
	d.dropOlder(p, caller)
	switch {
	case p.calling && raceRank(caller.NID) < raceRank(d.self.NID):
		return nil, LostRace, nil
	case d.conns >= maxConns || len(p.conns)+p.accepting >= maxConnsPerPeer:
		return nil, NoResources, fmt.Errorf("over the limit of %d connections, or %d for one peer", maxConns, maxConnsPerPeer)
	}
	p.accepting++
	d.conns++
	return p, 0, nil
}

// raceRank says whose call survives when two cross. It orders NIDs as Lustre 2.17
// does on a little-endian host. If a peer orders them otherwise, both calls succeed,
// or both fail and the first to be repeated succeeds.
func raceRank(nid lnet.NID) uint32 {
	return binary.LittleEndian.Uint32(nid.Addr().AsSlice()) ^ (uint32(nid.Net.Type)<<16 | uint32(nid.Net.Number))
}

func (d *Driver) accept(call rdma.Call, p *peer, request *Message) {
	ctx, cancel := context.WithTimeout(d.life.Ctx, acceptTimeout)
	defer cancel()
	ack := Message{Version: request.Version, Type: ConnAck, From: d.self, To: request.From, Params: request.Params}
	link, err := call.Accept(ctx, buffers(ack.Params.QueueDepth), encode(&ack))
	if err != nil && !d.life.Ended() {
		d.cfg.Log.Warn("connection not completed", "peer", p.nid, "cause", err)
	}
	d.conclude(p, link, agreement{request.From, request.Version, int(ack.Params.QueueDepth)}, err, func() {
		p.accepting--
		d.conns--
	})
}
