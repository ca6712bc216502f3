package ibsim

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"sync"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/ibsimwire"
	"github.com/heddle-fabric/heddle/mad"
)

const (
	// ibsim has one thread, which spins while any client's queue is full. This
	// many replies fit in ours even when our process is stopped.
	maxInFlight    = 128
	controlTimeout = 5 * time.Second
)

type port struct {
	stream
	guid iba.GUID

	controlMu sync.Mutex
	control   *ibsimwire.Socket
	slot      uint32
}

// Open attaches to a running simulator.
func Open(opts Options) (mad.Port, error) {
	base, host := cmp.Or(opts.Socket, ibsimwire.SocketName()), cmp.Or(opts.Host, os.Getenv("SIM_HOST"))
	hello := ibsimwire.Hello{ID: rand.Uint32N(1<<30) + 1<<30}
	if copy(hello.Node[:len(hello.Node)-1], host) < len(host) {
		return nil, fmt.Errorf("ibsim takes node names of at most %d bytes, not %q", len(hello.Node)-1, host)
	}
	control, err := ibsimwire.Bind(fmt.Sprint(base, ":ctl", hello.ID))
	if err != nil {
		return nil, err
	}
	data, err := ibsimwire.Bind(fmt.Sprint(base, ":in", hello.ID))
	if err != nil {
		return nil, errors.Join(err, control.Close())
	}
	p := &port{control: control, stream: stream{socket: data}}
	if err := p.attach(base, hello); err != nil {
		return nil, errors.Join(err, control.Close(), data.Close())
	}
	return p, nil
}

func (p *port) attach(base string, hello ibsimwire.Hello) error {
	if err := p.control.Connect(base + ":ctl"); err != nil {
		return fmt.Errorf("no simulator named %q is running (%w): start ibsim or 'heddle sim serve', or set IBSIM_SOCKNAME", base, err)
	}
	if err := p.control.SetTimeout(controlTimeout); err != nil {
		return err
	}
	answer, err := p.ask(ibsimwire.Connect, hello)
	if err != nil {
		return fmt.Errorf("attaching to simulator %q: %w (ibsim takes ten clients, and SIM_HOST must name one of its nodes; heddle's takes only its own user without --any-user)", base, err)
	}
	p.slot = binary.NativeEndian.Uint32(answer[:])
	if err := p.socket.Connect(fmt.Sprint(base, ":out", p.slot)); err != nil {
		return err
	}
	return p.identify()
}

// identify asks our own port for its GUID. The control socket gives only the node's.
func (p *port) identify() error {
	var smp iba.SMP
	smp.Address(iba.MethodGet, iba.AttrNodeInfo, 0, "")
	request := []mad.Packet{{Address: mad.Address{LID: iba.PermissiveLID}, Data: smp.Append(nil)}}
	if err := errors.Join(p.socket.SetTimeout(controlTimeout), p.Send(request)); err != nil {
		return err
	}
	replies, err := p.Recv()
	if err != nil {
		return err
	}
	var node iba.NodeInfo
	if replies[0].Undelivered || smp.Decode(replies[0].Data) != nil || node.Decode(smp.Data[:]) != nil {
		return errors.New("the simulated port does not answer")
	}
	p.guid = node.PortGUID
	return p.socket.SetTimeout(0)
}

// ask exchanges one control message.
func (p *port) ask(kind ibsimwire.ControlType, data any) (answer [64]byte, err error) {
	p.controlMu.Lock()
	defer p.controlMu.Unlock()
	message := ibsimwire.Control{Magic: ibsimwire.Magic, Slot: p.slot, Type: kind, Length: uint32(binary.Size(data))}
	if _, err := binary.Encode(message.Data[:], binary.NativeEndian, data); err != nil {
		return answer, err
	}
	wire, err := binary.Append(nil, binary.NativeEndian, message)
	if err != nil {
		return answer, err
	}
	if err := p.control.WriteTo(wire, ""); err != nil {
		return answer, err
	}
	n, _, err := p.control.ReadFrom(wire)
	if err != nil {
		return answer, fmt.Errorf("no answer: %w", err)
	}
	if _, err := binary.Decode(wire[:n], binary.NativeEndian, &message); err != nil || message.Type != kind {
		return answer, errors.New("refused")
	}
	return message.Data, nil
}

func (p *port) GUID() iba.GUID                           { return p.guid }
func (p *port) Transports() (smp, general mad.Transport) { return &p.stream, &p.stream }
func (p *port) MaxInFlight() int                         { return maxInFlight }

func (p *port) SetIsSM(on bool) error {
	_, err := p.ask(ibsimwire.SetIsSM, [4]bool{on})
	return err
}

// Close gives our slot back, which ibsim would otherwise keep for good.
func (p *port) Close() error {
	_, _ = p.ask(ibsimwire.Disconnect, [0]byte{}) // the simulator may be gone already
	return errors.Join(p.control.Close(), p.socket.Close())
}
