package watch

import (
	"errors"
	"slices"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/mad"
)

var errOnlyReads = errors.New("an observer announces no manager")

// A readOnlyPort is all that the rest of an observer gets to see of the wire.
type readOnlyPort struct {
	port   mad.Port
	budget *budget
}

func (p readOnlyPort) GUID() iba.GUID     { return p.port.GUID() }
func (p readOnlyPort) MaxInFlight() int   { return p.port.MaxInFlight() }
func (p readOnlyPort) SetIsSM(bool) error { return errOnlyReads }
func (p readOnlyPort) Close() error       { return p.port.Close() }

func (p readOnlyPort) Transports() (smp, general mad.Transport) {
	smp, general = p.port.Transports()
	return readOnlyTransport{smp, p.budget}, readOnlyTransport{general, p.budget}
}

type readOnlyTransport struct {
	transport mad.Transport
	budget    *budget
}

func (t readOnlyTransport) Recv() ([]mad.Packet, error) { return t.transport.Recv() }

// Send drops whatever is no Get or GetTable.
func (t readOnlyTransport) Send(batch []mad.Packet) error {
	if slices.ContainsFunc(batch, mayWrite) {
		batch = slices.DeleteFunc(slices.Clone(batch), mayWrite)
	}
	t.budget.spend(len(batch))
	return t.transport.Send(batch)
}

func mayWrite(p mad.Packet) bool {
	var h iba.Header
	return h.Decode(p.Data) != nil || h.Method != iba.MethodGet && (h.Method != iba.MethodGetTable || h.Class != iba.ClassSA)
}
