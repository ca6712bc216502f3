package lnet

import (
	"context"
	"fmt"

	"github.com/heddle-fabric/heddle/lnet/wire"
)

const (
	// PingPortal and PingMatchBits are where every node offers its ping buffer.
	PingPortal    Portal    = 0
	PingMatchBits MatchBits = 1 << 63

	usualPingBuffer = 1 << 10
	maxPingBuffer   = 64 << 10
)

func servePings(tg *target, own *PingBuffer) {
	c := wire.Encoder(nil)
	own.Layout(&c)
	match := Match{Portal: PingPortal, Bits: PingMatchBits}
	tg.attach(match, Descriptor{Data: Scatter{c.Bytes()}, Get: true, Truncate: true})
	// A push is acknowledged, so that its sender does not count us as failed,
	// and forgotten, so that no peer edits our table.
	tg.attach(match, Descriptor{Allocate: maxPingBuffer, Put: true, Truncate: true})
}

func ping(ctx context.Context, in *initiator, nid, router NID) (*PingBuffer, error) {
	reply, err := getPingBuffer(ctx, in, nid, router, usualPingBuffer)
	if len(reply) == usualPingBuffer {
		reply, err = getPingBuffer(ctx, in, nid, router, maxPingBuffer)
	}
	if err != nil {
		return nil, err
	}
	if len(reply) == maxPingBuffer {
		return nil, fmt.Errorf("ping buffer of %v: over the limit of %d bytes", nid, maxPingBuffer)
	}
	var p PingBuffer
	c := wire.Decoder(reply)
	p.Layout(&c)
	if c.Err() != nil {
		return nil, fmt.Errorf("ping buffer of %v: %w", nid, c.Err())
	}
	return &p, nil
}

func getPingBuffer(ctx context.Context, in *initiator, nid, router NID, size int) ([]byte, error) {
	buf := make([]byte, size)
	length, err := in.do(ctx, Get, &Request{To: nid.Lustre(), Via: router, Portal: PingPortal, MatchBits: PingMatchBits, Data: Scatter{buf}})
	return buf[:length], err
}
