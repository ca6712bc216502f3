// Package ibsimwire is ibsim's socket protocol, as both its clients and heddle's
// own simulator speak it: the two kinds of datagram, and batched Unix sockets.
package ibsimwire

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"os"

	"github.com/heddle-fabric/heddle/iba"
)

// SocketName is the simulator that the environment names.
func SocketName() string { return cmp.Or(os.Getenv("IBSIM_SOCKNAME"), "sim") }

// A ControlType says what a control message asks for. An answer repeats it, or is Refused.
type ControlType uint32

// The control messages.
const (
	Refused ControlType = iota
	Connect
	Disconnect
	GetPort
	GetVendor
	GetGID
	GetGUID
	GetNodeInfo
	GetPortInfo
	SetIsSM
	GetPKeys
)

// Magic starts every control message.
const Magic = 0xdeadbeef

// ControlSize is the length of a control message.
const ControlSize = 80

// Control is a control message. It travels in the host's byte order.
type Control struct {
	Magic  uint32
	Slot   uint32
	Type   ControlType
	Length uint32
	Data   [64]byte
}

// Hello is the data of Connect.
type Hello struct {
	ID   uint32 // in the answer, the slot
	QP   uint32
	IsSM uint32
	Node [32]byte // empty for the default node
}

// NodeName is the node to attach to.
func (h *Hello) NodeName() string {
	name, _, _ := bytes.Cut(h.Node[:], []byte{0})
	return string(name)
}

// Undelivered is the status of a request that comes back: Linux's ETIMEDOUT.
const Undelivered = 110

// DatagramSize is the length of every datagram on a data socket.
const DatagramSize = 32 + iba.MADSize

// A Datagram is an envelope and then one MAD.
type Datagram [DatagramSize]byte

// An Envelope addresses a MAD.
type Envelope struct {
	DLID, SLID       iba.LID
	DestQP, SourceQP uint32
	Status           uint32
}

var be = binary.BigEndian

// Envelope returns the datagram's addresses.
func (d *Datagram) Envelope() Envelope {
	return Envelope{iba.LID(be.Uint16(d[0:])), iba.LID(be.Uint16(d[4:])), be.Uint32(d[8:]), be.Uint32(d[12:]), be.Uint32(d[16:])}
}

// MAD is the datagram's payload.
func (d *Datagram) MAD() []byte { return d[32:] }

// Fill sets the whole datagram. The MAD is cut or padded to its fixed size.
func (d *Datagram) Fill(e Envelope, mad []byte) {
	be.PutUint32(d[0:], uint32(e.DLID)<<16)
	be.PutUint32(d[4:], uint32(e.SLID)<<16)
	be.PutUint32(d[8:], e.DestQP)
	be.PutUint32(d[12:], e.SourceQP)
	be.PutUint64(d[16:], uint64(e.Status)<<32)
	be.PutUint64(d[24:], iba.MADSize)
	clear(d.MAD()[copy(d.MAD(), mad):])
}

// Message is the part of the MAD that its sender wrote. Only that tells the
// receiver of a short RMPP message how many records it has.
func (d *Datagram) Message() []byte {
	if length := be.Uint64(d[24:]); length >= iba.HeaderSize && length < iba.MADSize {
		return d.MAD()[:length]
	}
	return d.MAD()
}

// SetLength says how much of the MAD is the message.
func (d *Datagram) SetLength(bytes int) { be.PutUint64(d[24:], uint64(min(bytes, iba.MADSize))) }
