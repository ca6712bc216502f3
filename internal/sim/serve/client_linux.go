package serve

import (
	"slices"
	"sync"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/ibsimwire"
	"github.com/heddle-fabric/heddle/internal/sim"
	"github.com/heddle-fabric/heddle/mad"
)

// lingerTime is how long a busy client takes to send its next request.
const lingerTime = 50 * time.Microsecond

// A client is one process's attachment.
type client struct {
	controlName, dataName string // of its own sockets
	socket                *ibsimwire.Socket
	attachment            *sim.Attachment

	writing  sync.Mutex
	outgoing [ibsimwire.BatchSize]ibsimwire.Datagram
}

func (c *client) close() {
	c.socket.Close()
	c.attachment.Close()
}

// isDead asks in the one way that sends a live client nothing.
func (c *client) isDead() bool { return c.socket.Connect(c.dataName) != nil }

// relayRequests sends what the client writes. It returns the devices' replies
// itself, since waking another thread for them would cost more than they do.
func (c *client) relayRequests() {
	incoming := make([]ibsimwire.Datagram, ibsimwire.BatchSize)
	batch := make([]mad.Packet, len(incoming))
	for {
		count, err := c.socket.Read(incoming)
		if err != nil {
			return
		}
		for i := range count {
			batch[i] = unwrap(&incoming[i])
		}
		replies, err := c.attachment.Exchange(batch[:count])
		if err != nil || c.write(replies) != nil {
			return
		}
		c.socket.Linger(lingerTime)
	}
}

// relayArrivals passes on what comes later, or unasked.
func (c *client) relayArrivals() {
	stream, _ := c.attachment.Transports()
	for {
		if batch, err := stream.Recv(); err != nil || c.write(batch) != nil {
			return
		}
	}
}

// unwrap takes the QP from the class, since ibsim lets its clients be careless about it.
func unwrap(d *ibsimwire.Datagram) mad.Packet {
	var h iba.Header
	h.Decode(d.MAD())
	e := d.Envelope()
	p := mad.Packet{Address: mad.Address{LID: e.DLID}, Data: d.Message()}
	if !h.Class.IsSMP() {
		p.QP = max(e.DestQP, 1)
	}
	return p
}

func wrap(d *ibsimwire.Datagram, p *mad.Packet, own iba.LID) {
	e := ibsimwire.Envelope{DLID: own | iba.LID(p.PathBits), SLID: p.LID, DestQP: min(p.QP, 1), SourceQP: p.QP}
	if p.LID == iba.PermissiveLID {
		e.DLID = p.LID
	}
	if p.Undelivered {
		e = ibsimwire.Envelope{DLID: e.SLID, SLID: e.DLID, DestQP: e.SourceQP, SourceQP: e.DestQP, Status: ibsimwire.Undelivered}
	}
	d.Fill(e, p.Data)
	d.SetLength(len(p.Data))
}

func (c *client) write(packets []mad.Packet) error {
	own := c.attachment.LID()
	c.writing.Lock()
	defer c.writing.Unlock()
	for chunk := range slices.Chunk(packets, len(c.outgoing)) {
		for i := range chunk {
			wrap(&c.outgoing[i], &chunk[i], own)
		}
		if _, err := c.socket.Write(c.outgoing[:len(chunk)], true); err != nil {
			return err
		}
	}
	return nil
}
