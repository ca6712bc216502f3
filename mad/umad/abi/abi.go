// Package abi declares what Linux's ib_umad exchanges with programs: its paths,
// its ioctls and the header before every MAD. It makes no system calls.
package abi

import (
	"encoding/binary"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/mad"
)

// Where the kernel shows adapters, their umad devices and the device files.
const (
	AdapterDir = "/sys/class/infiniband"
	ClassDir   = "/sys/class/infiniband_mad"
	DeviceDir  = "/dev/infiniband"
)

// Version is the content of ClassDir's abi_version.
const Version = 5

// The ioctls, as amd64 and arm64 number them.
const (
	RegisterAgent   = 0xc01c1b01
	UnregisterAgent = 0x40041b02
	EnablePKey      = 0x1b03
	RegisterAgent2  = 0xc0281b04
)

// Registration is the argument of RegisterAgent.
type Registration struct {
	ID           uint32 // set by the kernel
	Methods      [4]uint32
	QP           uint8
	Class        iba.Class
	ClassVersion uint8
	OUI          [3]byte
	RMPPVersion  uint8
	_            uint8
}

// Registration2 is the argument of RegisterAgent2. Class 0 makes an agent that only sends.
type Registration2 struct {
	ID           uint32 // set by the kernel
	QP           uint32
	Class        iba.Class
	ClassVersion uint8
	_            uint16
	Flags        uint32
	Methods      [2]uint64 // a bit for each request that the agent receives
	OUI          uint32
	RMPPVersion  uint8
	_            [3]uint8
}

// UserRMPP, in Registration2's flags, leaves segments and ACKs to the program.
const UserRMPP = 1

// Claim asks for the requests with that method.
func (r *Registration2) Claim(m iba.Method) { r.Methods[m/64%2] |= 1 << (m % 64) }

// Claims reports whether the agent receives the requests with that method.
func (r *Registration2) Claims(m iba.Method) bool { return r.Methods[m/64%2]&(1<<(m%64)) != 0 }

const (
	// HeaderSize is the length of a Header.
	HeaderSize = 64
	// ShortHeaderSize is its length on a file that never asked for P_Key indices.
	ShortHeaderSize = 56
	// TimedOut is the status of a message that comes back unanswered, cut to its common MAD header.
	TimedOut = 110
)

// A Header precedes the MAD in every read and write.
type Header struct {
	Agent     uint32
	Status    uint32
	TimeoutMS uint32 // with 0, a response is discarded
	Retries   uint32
	Length    uint32 // in a read, of the header and the whole message
	mad.Address
}

var (
	host = binary.NativeEndian
	wire = binary.BigEndian
)

// Append adds HeaderSize bytes to b.
func (h *Header) Append(b []byte) []byte {
	b = append(b, make([]byte, HeaderSize)...)
	out := b[len(b)-HeaderSize:]
	host.PutUint32(out, h.Agent)
	host.PutUint32(out[4:], h.Status)
	host.PutUint32(out[8:], h.TimeoutMS)
	host.PutUint32(out[12:], h.Retries)
	host.PutUint32(out[16:], h.Length)
	wire.PutUint32(out[20:], h.QP)
	wire.PutUint16(out[28:], uint16(h.LID))
	out[30], out[31] = uint8(h.SL), h.PathBits
	if h.HasGRH {
		out[32], out[33], out[34], out[35] = 1, h.GRH.GIDIndex, h.GRH.HopLimit, h.GRH.TrafficClass
		copy(out[36:], h.GRH.GID[:])
		wire.PutUint32(out[52:], h.GRH.FlowLabel)
	}
	host.PutUint16(out[56:], h.PKeyIndex)
	return b
}

// DecodeHeader reads a header.
func DecodeHeader(b *[HeaderSize]byte) Header {
	h := Header{
		Agent:     host.Uint32(b[:]),
		Status:    host.Uint32(b[4:]),
		TimeoutMS: host.Uint32(b[8:]),
		Retries:   host.Uint32(b[12:]),
		Length:    host.Uint32(b[16:]),
		Address: mad.Address{
			QP:        wire.Uint32(b[20:]),
			LID:       iba.LID(wire.Uint16(b[28:])),
			SL:        iba.SL(b[30]),
			PathBits:  b[31],
			HasGRH:    b[32] != 0,
			PKeyIndex: host.Uint16(b[56:]),
		},
	}
	if h.HasGRH {
		h.GRH = mad.GRH{GIDIndex: b[33], HopLimit: b[34], TrafficClass: b[35], GID: iba.GID(b[36:]), FlowLabel: wire.Uint32(b[52:])}
	}
	return h
}

// The classes besides iba's in which the kernel knows RMPP.
const (
	classDeviceManagement     iba.Class = 0x06
	classDeviceAdministration iba.Class = 0x10
	classBootInformation      iba.Class = 0x12

	deviceHeaderSize = 64
)

// DataOffset is the length of the headers that every MAD of a class repeats.
func DataOffset(class iba.Class) int {
	switch {
	case class == iba.ClassSA:
		return iba.SAHeaderSize
	case class.IsVendor2():
		return iba.Vendor2HeaderSize
	case class == classDeviceManagement, class == classDeviceAdministration, class == classBootInformation:
		return deviceHeaderSize
	}
	return iba.HeaderSize
}

// MostUnanswered is how many of an agent's requests may await a response. From 6.17,
// Linux holds further ones back. It is 0 for a class without such a limit.
func MostUnanswered(class iba.Class) int {
	const receiveQueue = 512 // the default of ib_core's recv_queue_size
	switch {
	case class.IsSMP():
		return receiveQueue / 4
	case class == iba.ClassSA:
		return receiveQueue / 32
	}
	return 0
}

// HasRMPP reports whether the class has messages of several packets.
func HasRMPP(class iba.Class) bool { return DataOffset(class) > iba.HeaderSize }

// RMPPActive reports whether message, of that class, is or belongs to an RMPP transfer.
func RMPPActive(class iba.Class, message []byte) bool {
	var rmpp iba.RMPPHeader
	return HasRMPP(class) && len(message) > iba.HeaderSize &&
		rmpp.Decode(message[iba.HeaderSize:]) == nil && rmpp.Flags&iba.RMPPActive != 0
}
