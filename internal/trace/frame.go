package trace

import (
	"encoding/binary"
	"slices"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/mad"
	"github.com/heddle-fabric/heddle/mad/umad/abi"
)

// A record of the capture is an Extensible Record Format header, as ibdump writes, and
// then a datagram: the local route, base transport and datagram headers, the MAD and two checksums.
// The port shows only the far end, so our own LID is 0, and the checksums are 0 too.
const (
	pcapHeaderSize = 16
	erfHeaderSize  = 16
	datagramSize   = 8 + 12 + 8 + iba.MADSize + 4 + 2
	recordSize     = pcapHeaderSize + erfHeaderSize + datagramSize

	linkTypeERF     = 197
	erfInfiniBand   = 21
	erfVaryingSize  = 4
	nextIsTransport = 2
	sendOnlyUD      = 100
	generalQKey     = 0x80010000
)

var le, be = binary.LittleEndian, binary.BigEndian

func fileHeader() []byte {
	const nanoseconds, version = 0xa1b23c4d, 4<<16 | 2
	header, _ := binary.Append(nil, le, []uint32{nanoseconds, version, 0, 0, recordSize, linkTypeERF}) // numbers only
	return header
}

// appendMessage adds a record for each MAD of a message. Interface 0 is what was sent, and 1 what was received.
func appendMessage(out []byte, now time.Time, sent bool, p *mad.Packet) []byte {
	var h iba.Header
	if h.Decode(p.Data) != nil {
		return out
	}
	if !abi.RMPPActive(h.Class, p.Data) || len(p.Data) < abi.DataOffset(h.Class) {
		out, message := appendRecord(out, now, sent, p.Address)
		copy(message, p.Data)
		blankKeys(&h, message)
		return out
	}
	whole, offset := slices.Clone(p.Data), abi.DataOffset(h.Class)
	blankKeys(&h, whole)
	const rmppEnd = iba.HeaderSize + iba.RMPPHeaderSize
	data, room := whole[offset:], iba.MADSize-offset
	count := max((len(data)+room-1)/room, 1)
	for i := range count {
		part := data[i*room : min((i+1)*room, len(data))]
		rmpp := iba.RMPPHeader{Version: iba.RMPPVersion, Type: iba.RMPPData, Flags: iba.RMPPActive, Segment: uint32(i + 1)}
		if i == count-1 {
			rmpp.Flags, rmpp.Length = rmpp.Flags|iba.RMPPLast, uint32(offset-rmppEnd+len(part))
		}
		if i == 0 {
			rmpp.Flags, rmpp.Length = rmpp.Flags|iba.RMPPFirst, uint32(count*(offset-rmppEnd)+len(data))
		}
		var message []byte
		out, message = appendRecord(out, now, sent, p.Address)
		copy(message, whole[:offset])
		copy(message[offset:], part)
		rmpp.Append(message[:iba.HeaderSize])
	}
	return out
}

// appendRecord also returns the place for the MAD.
func appendRecord(out []byte, now time.Time, sent bool, far mad.Address) (longer, message []byte) {
	out = le.AppendUint32(le.AppendUint32(out, uint32(now.Unix())), uint32(now.Nanosecond()))
	out = le.AppendUint32(le.AppendUint32(out, erfHeaderSize+datagramSize), erfHeaderSize+datagramSize)

	var from, to iba.LID
	flags, lane, qKey := byte(erfVaryingSize), byte(0), uint32(generalQKey)
	if far.LID == iba.PermissiveLID {
		from, to = far.LID, far.LID
	}
	if sent {
		to = far.LID
	} else {
		from, flags = far.LID, flags|1
	}
	if far.QP == 0 {
		lane, qKey = 15, 0
	}
	out = le.AppendUint64(out, uint64(now.Unix())<<32|uint64(now.Nanosecond())<<32/1e9)
	out = be.AppendUint16(be.AppendUint32(append(out, erfInfiniBand, flags), (erfHeaderSize+datagramSize)<<16), datagramSize)

	out = be.AppendUint16(append(out, lane<<4, byte(far.SL)<<4|nextIsTransport), uint16(to))
	out = be.AppendUint16(be.AppendUint16(out, (datagramSize-2)/4), uint16(from))
	out = be.AppendUint64(be.AppendUint32(out, sendOnlyUD<<24|uint32(iba.DefaultPKey|iba.FullMember)), uint64(min(far.QP, 1))<<32)
	out = be.AppendUint32(be.AppendUint32(out, qKey), min(far.QP, 1))

	start := len(out)
	out = append(out, make([]byte, iba.MADSize+4+2)...)
	return out, out[start:][:iba.MADSize]
}
