package msgport

import (
	"github.com/heddle-fabric/heddle/lnet"
	"github.com/heddle-fabric/heddle/lnet/internal/lnd"
	"github.com/heddle-fabric/heddle/lnet/wire"
)

const (
	packetMagic   = 0x68646c67
	packetVersion = 1

	// MaxSmall is the largest payload that travels with its header.
	MaxSmall = BufferSize - 128
)

type packetKind uint8

const (
	small     packetKind = iota + 1 // header and payload
	offer                           // header and fragments
	delivered                       // the verdicts
	failed
)

// packet is one of a port's messages. The token and serial name a send, and come
// back in its verdict.
type packet struct {
	kind      packetKind
	token     uint16
	serial    uint64
	header    lnet.Header
	payload   []byte         // of a decoded small message; the sender appends its own
	fragments []lnd.Fragment // each is a Region
}

func (p *packet) layout(c *wire.Codec) {
	version := uint8(packetVersion)
	c.Magic(packetMagic)
	wire.U8(c, "version", &version)
	if version != packetVersion {
		c.Failf("unknown version %d", version)
	}
	wire.U8(c, "kind", &p.kind)
	wire.U16(c, "token", &p.token)
	if p.token >= MaxTokens {
		c.Failf("token %d is past the limit", p.token)
	}
	wire.U64(c, "serial", &p.serial)
	switch p.kind {
	case small:
		p.header.Layout(c, lnet.Large)
		if !c.Encoding() {
			p.payload = c.Take(int(p.header.Payload))
		}
	case offer:
		p.header.Layout(c, lnet.Large)
		p.layoutFragments(c)
	case delivered, failed:
	default:
		c.Failf("unknown kind %d", p.kind)
	}
}

func (p *packet) layoutFragments(c *wire.Codec) {
	count := uint16(len(p.fragments))
	wire.U16(c, "fragments", &count)
	if count > lnet.MaxFragments {
		c.Failf("%d fragments", count)
	}
	if !c.Encoding() {
		p.fragments = p.fragments[:0]
	}
	total := uint64(0)
	for i := 0; i < int(count) && c.Err() == nil; i++ {
		if !c.Encoding() {
			p.fragments = append(p.fragments, lnd.Fragment{})
		}
		wire.U64(c, "region", &p.fragments[i].Where)
		wire.U32(c, "length", &p.fragments[i].Length)
		total += uint64(p.fragments[i].Length)
	}
	if total != uint64(p.header.Payload) {
		c.Failf("fragments hold %d bytes of a payload of %d", total, p.header.Payload)
	}
}
