// Package standin lets unmodified programs use a simulated fabric, by standing
// in for Linux's ib_umad driver and its part of sysfs.
//
// [Exec] runs a program under a seccomp filter and answers the system calls that
// concern InfiniBand. It keeps what the kernel keeps for an open file: queues,
// timeouts and retries. The [Server], beside the simulator, keeps what the
// kernel keeps for a port: which agent receives what, and who holds issm.
// Between the two, an RMPP message travels whole.
package standin

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"syscall"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/mad/umad/abi"
)

// socketName is abstract. Its last character is the protocol's version.
func socketName(simulator string) string { return "@" + simulator + ":umad1" }

// A frame is the length of its body, its kind, and its body.
const (
	frameHeaderSize = 5
	maxFrameSize    = 1 << 30
)

type frameKind uint8

const (
	// packetFrame holds an abi.Header, with the server's number of the agent, and a message.
	packetFrame frameKind = iota
	// controlFrame holds a request or its answer, as JSON. One request is open at a time.
	controlFrame
)

func appendFrameHeader(b []byte, kind frameKind, size int) []byte {
	return append(binary.BigEndian.AppendUint32(b, uint32(size)), byte(kind))
}

func appendPacket(b []byte, header *abi.Header, message []byte) []byte {
	b = appendFrameHeader(b, packetFrame, abi.HeaderSize+len(message))
	return append(header.Append(b), message...)
}

func appendControl[T request | answer](b []byte, v T) []byte {
	body, _ := json.Marshal(v) // both types always encode
	return append(appendFrameHeader(b, controlFrame, len(body)), body...)
}

var errBadFrame = errors.New("malformed frame")

// frames splits a byte stream.
type frames struct {
	buffer []byte
	start  int // of what next has not returned
}

// fill reads once. It ends the life of the bodies that next has returned.
func (f *frames) fill(read func([]byte) (int, error)) error {
	const room = 256 << 10
	rest := f.buffer[f.start:]
	switch {
	case cap(f.buffer)-len(rest) < room/2, len(rest) == 0 && cap(f.buffer) > room:
		f.buffer = append(make([]byte, 0, room+2*len(rest)), rest...)
	case f.start > 0:
		f.buffer = append(f.buffer[:0], rest...)
	}
	f.start = 0
	n, err := read(f.buffer[len(f.buffer):cap(f.buffer)])
	f.buffer = f.buffer[:len(f.buffer)+max(n, 0)]
	return err
}

// next returns a nil body until a whole frame is there.
func (f *frames) next() (kind frameKind, body []byte, err error) {
	rest := f.buffer[f.start:]
	if len(rest) < frameHeaderSize {
		return 0, nil, nil
	}
	size, kind := int(binary.BigEndian.Uint32(rest)), frameKind(rest[4])
	if size > maxFrameSize || kind > controlFrame || kind == packetFrame && size < abi.HeaderSize+iba.HeaderSize {
		return 0, nil, errBadFrame
	}
	if len(rest) < frameHeaderSize+size {
		return 0, nil, nil
	}
	f.start += frameHeaderSize + size
	return kind, rest[frameHeaderSize:][:size], nil
}

func splitPacket(body []byte) (abi.Header, []byte) {
	return abi.DecodeHeader((*[abi.HeaderSize]byte)(body)), body[abi.HeaderSize:]
}

type operation uint8

const (
	opJoin operation = iota // first, and once
	opStatus
	opRegister
	opUnregister
	opHoldIsSM
	opReleaseIsSM
)

type request struct {
	Op           operation
	Host         string            `json:",omitzero"`
	Port         int               `json:",omitzero"` // an index into the answer's Ports
	Registration abi.Registration2 `json:",omitzero"`
	Agent        uint32            `json:",omitzero"`
}

type answer struct {
	Refusal string        `json:",omitzero"` // of opJoin
	Errno   syscall.Errno `json:",omitzero"`
	Agent   uint32        `json:",omitzero"` // also the upper half of its transaction IDs
	Ports   []portStatus  `json:",omitzero"`
}

// portStatus is what sysfs shows of one port of the host.
type portStatus struct {
	Number      uint8
	Description string
	Node        iba.NodeInfo
	Info        []byte // PortInfo as on the wire, since its Key cannot be read back from JSON
	Speed       iba.Speed
	PKeys       []iba.PKey
	GUIDs       []iba.GUID
}

// Offsets in a MAD, for the few fields that are changed in place.
const (
	methodOffset = 3
	statusOffset = 4
	tidOffset    = 8
)

// recycle empties a buffer, and lets go of one that a long message has stretched.
func recycle(buffer []byte) []byte {
	if cap(buffer) > 1<<20 {
		return nil
	}
	return buffer[:0]
}
