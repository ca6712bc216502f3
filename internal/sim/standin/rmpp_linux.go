//go:build linux && (amd64 || arm64)

package standin

import (
	"bytes"
	"maps"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/mad"
	"github.com/heddle-fabric/heddle/mad/umad/abi"
)

// Messages cross the simulator whole. An agent that does RMPP by itself expects
// segments and ACKs, so the stand-in plays the kernel at the far end for it.

const (
	rmppWindow   = 64
	rmppPatience = 40 * time.Second
	// rmppPayload is what RMPP's lengths count in each segment: the class's header, and data.
	rmppPayload = iba.MADSize - iba.HeaderSize - iba.RMPPHeaderSize
)

// An rmppTransfer is a message on its way to or from such an agent.
type rmppTransfer struct {
	from    mad.Address
	message []byte
	done    uint32 // segments so far
	started time.Time
}

func setRMPP(message []byte, h iba.RMPPHeader) { h.Append(message[:iba.HeaderSize]) }

// segmentCount also returns the bytes left unused in the last segment.
func segmentCount(class iba.Class, size int) (count, padding int) {
	data, room := size-abi.DataOffset(class), iba.MADSize-abi.DataOffset(class)
	count = max(1, (data+room-1)/room)
	return count, count*room - data
}

func segmentHeader(class iba.Class, size, number int) iba.RMPPHeader {
	count, padding := segmentCount(class, size)
	h := iba.RMPPHeader{Version: iba.RMPPVersion, Type: iba.RMPPData, Flags: iba.RMPPActive, Segment: uint32(number)}
	if number == 1 {
		h.Flags, h.Length = h.Flags|iba.RMPPFirst, uint32(count*rmppPayload-padding)
	}
	if number == count {
		h.Flags, h.Length = h.Flags|iba.RMPPLast, uint32(rmppPayload-padding)
	}
	return h
}

// firstSegment is the header that a reassembled message keeps.
func firstSegment(class iba.Class, size int) iba.RMPPHeader { return segmentHeader(class, size, 1) }

// transferOf leaves out the upper half of the transaction ID, which the kernel
// replaces in the ACK of a response as in any other request.
func transferOf(h *iba.Header) transaction {
	t := transactionOf(h)
	t.tid = uint64(uint32(t.tid))
	return t
}

func (a *agent) begin(t transaction, transfer *rmppTransfer) {
	if a.transfers == nil {
		a.transfers = map[transaction]*rmppTransfer{}
	}
	transfer.started = time.Now()
	maps.DeleteFunc(a.transfers, func(_ transaction, old *rmppTransfer) bool { return transfer.started.Sub(old.started) > rmppPatience })
	a.transfers[t] = transfer
}

func (a *agent) startSegments(common *iba.Header, from mad.Address, message []byte) {
	a.begin(transferOf(common), &rmppTransfer{from: from, message: message})
	a.openWindow(transferOf(common), 1)
}

// openWindow gives the agent a message's segments up to last.
func (a *agent) openWindow(t transaction, last uint32) {
	transfer := a.transfers[t]
	if transfer == nil {
		return
	}
	offset := abi.DataOffset(t.class)
	count, _ := segmentCount(t.class, len(transfer.message))
	for ; transfer.done < min(last, uint32(count)); transfer.done++ {
		segment := make([]byte, iba.MADSize)
		copy(segment, transfer.message[:offset])
		copy(segment[offset:], transfer.message[offset+int(transfer.done)*(iba.MADSize-offset):])
		setRMPP(segment, segmentHeader(t.class, len(transfer.message), int(transfer.done)+1))
		a.arrive(transfer.from, segment)
	}
	if int(transfer.done) == count {
		delete(a.transfers, t)
	}
}

// takeSegment takes what the agent wrote, and returns the message that it completes, if any.
func (a *agent) takeSegment(common *iba.Header, to mad.Address, segment []byte) []byte {
	var rmpp iba.RMPPHeader
	rmpp.Decode(segment[iba.HeaderSize:])
	t := transferOf(common)
	if rmpp.Type != iba.RMPPData {
		t.response = !t.response // it is about a message that goes the other way
		if rmpp.Type == iba.RMPPAck {
			a.openWindow(t, rmpp.Length)
		} else {
			delete(a.transfers, t)
		}
		return nil
	}
	offset := abi.DataOffset(common.Class)
	if rmpp.Segment == 1 {
		a.begin(t, &rmppTransfer{message: bytes.Clone(segment[:offset])})
	}
	transfer := a.transfers[t]
	if transfer == nil || rmpp.Segment != transfer.done+1 {
		return nil
	}
	transfer.done++
	transfer.message = append(transfer.message, segment[offset:]...)
	last, windowEnd := rmpp.Flags&iba.RMPPLast != 0, (rmpp.Segment+rmppWindow-2)/rmppWindow*rmppWindow+1
	if last {
		a.acknowledge(to, segment[:offset], rmpp.Segment, windowEnd)
		delete(a.transfers, t)
		padding := rmppPayload - min(int(rmpp.Length), rmppPayload)
		return transfer.message[:max(offset, len(transfer.message)-padding)]
	}
	if rmpp.Segment == windowEnd {
		a.acknowledge(to, segment[:offset], rmpp.Segment, windowEnd+rmppWindow)
	}
	return nil
}

func (a *agent) acknowledge(from mad.Address, headers []byte, segment, windowEnd uint32) {
	const responseBit = 0x80
	ack := make([]byte, iba.MADSize)
	copy(ack, headers)
	ack[methodOffset] ^= responseBit
	setRMPP(ack, iba.RMPPHeader{Version: iba.RMPPVersion, Type: iba.RMPPAck, Flags: iba.RMPPActive, Segment: segment, Length: windowEnd})
	a.arrive(from, ack)
}
