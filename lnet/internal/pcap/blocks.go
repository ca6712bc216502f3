package pcap

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
)

// The kinds of pcapng block that matter here.
const (
	sectionBlock        = 0x0a0d0d0a // the same in both byte orders
	interfaceBlock      = 1
	simplePacketBlock   = 3
	enhancedPacketBlock = 6
)

const maxInterfaces = 1 << 16

var errDamaged = errors.New("a block is damaged")

// readBlock returns what lies between a block's length and the repetition of it.
func (r *Reader) readBlock() (kind uint32, body []byte, err error) {
	const framing, orderMagic = 12, 0x1a2b3c4d
	// Only the word after the length tells a section's byte order.
	header, err := r.read(framing)
	if err != nil {
		return 0, nil, err
	}
	kind = r.order.Uint32(header)
	if kind == sectionBlock {
		r.interfaces = nil
		if !r.adoptOrder(header[8:], orderMagic) {
			return 0, nil, errDamaged
		}
	}
	length, firstWord := r.order.Uint32(header[4:]), [4]byte(header[8:])
	if length < framing || length%4 != 0 {
		return 0, nil, errDamaged
	}
	rest, err := r.readRest(length - framing)
	if err != nil {
		return 0, nil, err
	}
	r.buffer = slices.Insert(rest, 0, firstWord[:]...)
	body, trailer := r.buffer[:len(rest)], r.buffer[len(rest):]
	if r.order.Uint32(trailer) != length {
		return 0, nil, errDamaged
	}
	return kind, body, nil
}

func (r *Reader) nextInBlocks() (Packet, error) {
	for {
		kind, body, err := r.readBlock()
		switch {
		case err != nil:
			return Packet{}, err
		case kind == enhancedPacketBlock:
			return r.enhancedPacket(body)
		case kind == simplePacketBlock:
			return r.simplePacket(body)
		case kind == interfaceBlock:
			if err := r.addInterface(body); err != nil {
				return Packet{}, err
			}
		}
	}
}

func (r *Reader) addInterface(body []byte) error {
	const fixed, resolutionOption, epochOption = 8, 9, 14
	if len(body) < fixed {
		return errDamaged
	} else if len(r.interfaces) == maxInterfaces {
		return fmt.Errorf("over the limit of %d interfaces", maxInterfaces)
	}
	added := networkInterface{link: LinkType(r.order.Uint16(body)), ticksPerSecond: 1e6, snapLength: r.order.Uint32(body[4:])}
	for options := body[fixed:]; len(options) >= 4; {
		code, size := r.order.Uint16(options), int(r.order.Uint16(options[2:]))
		switch value := options[4:]; {
		case size > len(value):
			return errDamaged
		case code == resolutionOption && size == 1:
			added.ticksPerSecond = ticksPerSecond(value[0])
		case code == epochOption && size == 8:
			added.epoch = int64(r.order.Uint64(value))
		}
		options = options[4+(size+3)&^3:]
	}
	if added.ticksPerSecond == 0 {
		return errDamaged
	}
	r.interfaces = append(r.interfaces, added)
	return nil
}

// ticksPerSecond is 0 for a clock that 64 bits cannot count.
func ticksPerSecond(resolution uint8) uint64 {
	const powerOfTwo, finestDecimal = 0x80, 19
	switch {
	case resolution&powerOfTwo != 0:
		return 1 << (resolution &^ powerOfTwo)
	case resolution <= finestDecimal:
		return uint64(math.Pow10(int(resolution)))
	}
	return 0
}

func (r *Reader) enhancedPacket(body []byte) (Packet, error) {
	const fixed = 20
	if len(body) < fixed {
		return Packet{}, errDamaged
	}
	from, captured := r.order.Uint32(body), r.order.Uint32(body[12:])
	if from >= uint32(len(r.interfaces)) || captured > uint32(len(body)-fixed) {
		return Packet{}, errDamaged
	}
	ticks := uint64(r.order.Uint32(body[4:]))<<32 | uint64(r.order.Uint32(body[8:]))
	return r.interfaces[from].packet(ticks, body[fixed:][:captured]), nil
}

// simplePacket has no time, and only the length that it had on the wire.
func (r *Reader) simplePacket(body []byte) (Packet, error) {
	const fixed = 4
	if len(body) < fixed || len(r.interfaces) == 0 {
		return Packet{}, errDamaged
	}
	from, data := r.interfaces[0], body[fixed:]
	captured := min(r.order.Uint32(body), cmp.Or(from.snapLength, maxRecord), uint32(len(data)))
	return Packet{Link: from.link, Data: data[:captured]}, nil
}
