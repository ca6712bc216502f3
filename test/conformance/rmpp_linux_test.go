package conformance

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/mad/umad/abi"
)

const (
	dataOffset  = iba.Vendor2HeaderSize
	segmentData = iba.MADSize - dataOffset
	// classHeader is the part of each segment's payload that is not data.
	classHeader = dataOffset - iba.HeaderSize - iba.RMPPHeaderSize
)

// long replaces a message's data and marks it for RMPP.
func long(m message, size int) message {
	data := make([]byte, size)
	rand.NewChaCha8([32]byte{byte(size)}).Read(data)
	m.data = append(m.data[:dataOffset:dataOffset], data...)
	return m.withRMPP(iba.RMPPHeader{Flags: iba.RMPPActive})
}

func dataHeader(flags uint8, segment, length int) iba.RMPPHeader {
	return iba.RMPPHeader{Version: 1, Type: iba.RMPPData, Flags: iba.RMPPActive | flags, Segment: uint32(segment), Length: uint32(length)}
}

func ackHeader(segment, window int) iba.RMPPHeader {
	return iba.RMPPHeader{Version: 1, Type: iba.RMPPAck, Flags: iba.RMPPActive, Segment: uint32(segment), Length: uint32(window)}
}

func wantData(t *testing.T, got, sent message) {
	t.Helper()
	if !bytes.Equal(got.data[dataOffset:], sent.data[dataOffset:]) {
		t.Errorf("sent %d bytes, and received %d that differ", len(sent.data), len(got.data))
	}
}

func testRMPPSizes(t *testing.T) {
	server, client := openAgent(t, vendorClass, iba.MethodGet), openAgent(t, vendorClass)
	for i, size := range []int{0, 1, segmentData, segmentData + 1, 65 * segmentData, 3 << 20} {
		client.send(get(t, vendorClass, uint64(i)))
		sent := long(server.receive().response(), size)
		server.send(sent)
		got := client.receive()
		wantData(t, got, sent)
		want(t, "length", int(got.Length), abi.HeaderSize+dataOffset+size)
		segments, flags := max(1, (size+segmentData-1)/segmentData), uint8(iba.RMPPFirst)
		if segments == 1 {
			flags |= iba.RMPPLast
		}
		want(t, fmt.Sprint("RMPP header of ", size), got.rmpp(), dataHeader(flags, 1, size+segments*classHeader))
	}
	request := long(get(t, vendorClass, 99), 1000)
	client.send(request)
	wantData(t, server.receive(), request)
}

func testRMPPShortBuffer(t *testing.T) {
	server, client := openAgent(t, vendorClass, iba.MethodGet), openAgent(t, vendorClass)
	client.send(get(t, vendorClass, 1))
	client.send(get(t, vendorClass, 2))
	server.send(server.receive().response())
	sent := long(server.receive().response(), 300)
	server.send(sent)
	settle(t)

	buffers := [][]byte{make([]byte, slot), make([]byte, slot)}
	n, _ := unix.Readv(client.fd, buffers)
	want(t, "readv up to the long message", n, slot)
	_, err := unix.Read(client.fd, make([]byte, slot-1))
	wantErr(t, "read of less than a segment", err, unix.EINVAL)
	buffer := make([]byte, slot+10)
	_, err = unix.Read(client.fd, buffer)
	wantErr(t, "read of a segment", err, unix.ENOSPC)
	want(t, "length needed", int(parse(buffer).Length), len(sent.bytes()))
	wantData(t, parse(buffer), message{data: append(sent.data[:iba.MADSize:iba.MADSize], make([]byte, 10)...)})
	wantData(t, client.receive(), sent)
}

func testRMPPInactive(t *testing.T) {
	server, client := openAgent(t, vendorClass, iba.MethodGet), openAgent(t, vendorClass)
	request := get(t, vendorClass, 1).withRMPP(iba.RMPPHeader{Version: 1, Type: iba.RMPPData, Segment: 5})
	request.data = request.data[:100]
	client.send(request)
	got := server.receive()
	want(t, "size", len(got.data), iba.MADSize)
	want(t, "RMPP header", got.rmpp(), iba.RMPPHeader{})
}

func openUserRMPP(t *testing.T, methods ...iba.Method) *device {
	d, r := open(t), registration(vendorClass, methods...)
	r.Flags = abi.UserRMPP
	d.register(r)
	return d
}

func testUserRMPPReceives(t *testing.T) {
	const size = 2*segmentData + 10
	server, client := openAgent(t, vendorClass, iba.MethodGet), openUserRMPP(t)
	request := get(t, vendorClass, 1)
	client.send(request)
	sent := long(server.receive().response(), size)
	server.send(sent)

	got := client.receive()
	want(t, "segment 1", got.rmpp(), dataHeader(iba.RMPPFirst, 1, size+3*classHeader))
	client.sync()
	request.TimeoutMS = 0
	client.send(request.withRMPP(ackHeader(1, 10)))
	second, third := client.receive(), client.receive()
	want(t, "segment 2", second.rmpp(), dataHeader(0, 2, 0))
	want(t, "segment 3", third.rmpp(), dataHeader(iba.RMPPLast, 3, 10+classHeader))
	got.data = append(append(got.data, second.data[dataOffset:]...), third.data[dataOffset:][:10]...)
	wantData(t, got, sent)
	client.send(request.withRMPP(ackHeader(3, 10)))
	server.sync()
}

func testUserRMPPSends(t *testing.T) {
	const segments, size = 70, 69*segmentData + 10
	server, client := openUserRMPP(t, iba.MethodGet), openAgent(t, vendorClass)
	client.send(get(t, vendorClass, 1))
	sent := long(server.receive().response(), size)
	acks := map[int]iba.RMPPHeader{1: ackHeader(1, 65), 65: ackHeader(65, 129), segments: ackHeader(segments, 129)}
	for number := 1; number <= segments; number++ {
		header := dataHeader(0, number, 0)
		switch number {
		case 1:
			header = dataHeader(iba.RMPPFirst, 1, size+segments*classHeader)
		case segments:
			header = dataHeader(iba.RMPPLast, segments, 10+classHeader)
		}
		rest := sent.data[dataOffset+(number-1)*segmentData:]
		data := append(sent.data[:dataOffset:dataOffset], rest[:min(len(rest), segmentData)]...)
		server.send(message{sent.Header, data}.withRMPP(header))
		if ack, due := acks[number]; due {
			want(t, "ACK", server.receive().rmpp(), ack)
		}
	}
	wantData(t, client.receive(), sent)
	server.sync()
}
