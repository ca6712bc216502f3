package mad

import (
	"time"

	"github.com/heddle-fabric/heddle/iba"
)

// An Outbox collects single MADs into a batch, in memory that it uses again. The zero value is empty.
type Outbox struct {
	packets []Packet
	bytes   []byte
}

// Add appends a packet, and returns its iba.MADSize bytes, all zero, for the caller to fill.
func (o *Outbox) Add(to Address) []byte {
	start := len(o.bytes)
	o.bytes = append(o.bytes, make([]byte, iba.MADSize)...)
	data := o.bytes[start:len(o.bytes):len(o.bytes)]
	o.packets = append(o.packets, Packet{Address: to, Data: data})
	return data
}

// AddRequest is Add for a packet with a timeout.
func (o *Outbox) AddRequest(to Address, timeout time.Duration) []byte {
	data := o.Add(to)
	o.packets[len(o.packets)-1].Timeout = timeout
	return data
}

// Len counts the packets.
func (o *Outbox) Len() int { return len(o.packets) }

// Take empties the outbox. The result is valid until the next Add.
func (o *Outbox) Take() []Packet {
	batch := o.packets
	o.packets, o.bytes = o.packets[:0], o.bytes[:0]
	return batch
}

// Copy appends a copy of a packet, which is cut to at most size bytes.
func (o *Outbox) Copy(p *Packet, size int) {
	start := len(o.bytes)
	o.bytes = append(o.bytes, p.Data[:min(len(p.Data), size)]...)
	o.packets = append(o.packets, Packet{Address: p.Address, Data: o.bytes[start:len(o.bytes):len(o.bytes)], Undelivered: p.Undelivered})
}
