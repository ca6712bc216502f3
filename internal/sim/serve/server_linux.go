package serve

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/ibsimwire"
	"github.com/heddle-fabric/heddle/internal/sim"
	"github.com/heddle-fabric/heddle/internal/textfile"
)

// maxClients bounds the threads, of which each client takes one.
const maxClients = 1000

// A Server answers on ibsim's control socket, and keeps a data socket for each client.
type Server struct {
	// AnyUser admits the programs of other users too. The sockets are abstract, and so have no permissions.
	AnyUser bool

	name    string
	network *sim.Network
	control *ibsimwire.Socket
	running sync.WaitGroup

	mu      sync.Mutex
	clients [maxClients]*client // by slot
}

// Listen takes a simulator's name, such as the value of IBSIM_SOCKNAME.
func Listen(name string, network *sim.Network) (*Server, error) {
	control, err := ibsimwire.Bind(name + ":ctl")
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil, fmt.Errorf("another simulator runs under the name %q: stop it, or set IBSIM_SOCKNAME", name)
	} else if err != nil {
		return nil, fmt.Errorf("serving under the name %q: %w", name, err)
	}
	return &Server{name: name, network: network, control: control}, control.Identify()
}

// Serve serves until ctx ends.
func (s *Server) Serve(ctx context.Context) error {
	defer s.running.Wait()
	defer s.evictWhere(func(*client) bool { return true })
	defer s.control.Close()
	defer context.AfterFunc(ctx, func() { s.control.Close() })()
	for wire := make([]byte, ibsimwire.ControlSize); ; {
		size, from, ours, err := s.control.ReadVetted(wire)
		if ctx.Err() != nil {
			return nil
		} else if err != nil {
			return err
		}
		var message ibsimwire.Control
		if _, err := binary.Decode(wire[:size], binary.NativeEndian, &message); err != nil || message.Magic != ibsimwire.Magic {
			continue
		}
		if !ours && !s.AnyUser || s.perform(&message, from) != nil {
			message.Type = ibsimwire.Refused
		}
		binary.Encode(wire, binary.NativeEndian, &message)
		s.control.WriteTo(wire, from) // a client that has gone needs no answer
	}
}

// perform turns a control message into its answer.
func (s *Server) perform(m *ibsimwire.Control, from string) error {
	if m.Type == ibsimwire.Connect || m.Type == ibsimwire.SetIsSM {
		s.evictWhere((*client).isDead) // it may hold the slot, or IsSM, that is wanted
	}
	if m.Type == ibsimwire.Connect {
		return s.connect(m, from)
	}
	c := s.client(int(m.Slot))
	if c == nil || c.controlName != from {
		return errors.New("not the slot's client")
	}
	switch m.Type {
	case ibsimwire.Disconnect:
		return s.evict(int(m.Slot))
	case ibsimwire.SetIsSM:
		return c.attachment.SetIsSM(binary.NativeEndian.Uint32(m.Data[:]) != 0)
	}
	return s.describe(m, c.attachment.Ref())
}

// describe answers the questions from which ibsim's preload library builds its sysfs.
func (s *Server) describe(m *ibsimwire.Control, at fabric.PortRef) (err error) {
	status, data := s.network.PortStatus(at), m.Data[:]
	if num := data[0]; m.Type == ibsimwire.GetPortInfo && num != 0 && num <= status.Node.NumPorts {
		status = s.network.PortStatus(fabric.PortRef{Node: at.Node, Num: num})
	}
	clear(data)
	switch node, info := &status.Node, &status.Info; m.Type {
	case ibsimwire.GetPort:
		binary.NativeEndian.PutUint16(data, uint16(info.LID))
		data[2] = byte(info.PortState)
	case ibsimwire.GetVendor:
		_, err = binary.Encode(data, binary.NativeEndian, []uint32{node.VendorID, uint32(node.DeviceID), node.Revision})
	case ibsimwire.GetGID:
		gid := iba.MakeGID(info.GIDPrefix, node.PortGUID)
		copy(data, gid[:])
	case ibsimwire.GetGUID:
		binary.NativeEndian.PutUint64(data, uint64(node.NodeGUID))
	case ibsimwire.GetNodeInfo:
		node.Append(data[:0])
	case ibsimwire.GetPortInfo:
		info.Append(data[:0])
	case ibsimwire.GetPKeys:
		var first iba.PKeyTable
		copy(first.Keys[:], status.PKeys)
		first.Append(data[:0])
	default:
		err = errors.New("unknown request")
	}
	return err
}

func (s *Server) connect(m *ibsimwire.Control, from string) (err error) {
	var hello ibsimwire.Hello
	binary.Decode(m.Data[:], binary.NativeEndian, &hello)
	at := fabric.PortRef{Node: 1} // as on ibsim, the default is the first node
	if host := hello.NodeName(); host != "" {
		at, err = s.network.FindPort(host)
		if err != nil {
			return err
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	slot := slices.Index(s.clients[:], nil)
	if slot < 0 {
		return errors.New("too many clients")
	}
	c := &client{controlName: from, dataName: fmt.Sprintf("%s:in%d", s.name, int32(hello.ID))}
	c.attachment, err = s.network.AttachAt(at, sim.AttachOptions{Driver: sim.IBSim, OneStream: true})
	if err != nil {
		return err
	}
	c.socket, err = ibsimwire.Bind(fmt.Sprintf("%s:out%d", s.name, slot))
	if err != nil {
		return errors.Join(err, c.attachment.Close())
	}
	err = c.socket.Connect(c.dataName)
	if err == nil {
		err = c.attachment.SetIsSM(hello.IsSM != 0)
	}
	if err != nil {
		c.close()
		return err
	}
	s.clients[slot] = c
	for _, pump := range []func(){c.relayRequests, c.relayArrivals} {
		s.running.Go(func() {
			pump()
			s.evictWhere(func(other *client) bool { return other == c })
		})
	}
	hello.ID = uint32(slot)
	if hello.NodeName() == "" {
		copy(hello.Node[:len(hello.Node)-1], textfile.Printable(s.network.PortStatus(c.attachment.Ref()).Description))
	}
	_, err = binary.Encode(m.Data[:], binary.NativeEndian, &hello)
	return err
}

func (s *Server) client(slot int) *client {
	s.mu.Lock()
	defer s.mu.Unlock()
	if slot < 0 || slot >= len(s.clients) {
		return nil
	}
	return s.clients[slot]
}

func (s *Server) evictWhere(matches func(*client) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for slot, c := range s.clients {
		if c != nil && matches(c) {
			c.close()
			s.clients[slot] = nil
		}
	}
}

func (s *Server) evict(slot int) error {
	c := s.client(slot)
	if c == nil {
		return fmt.Errorf("no client has slot %d", slot)
	}
	s.evictWhere(func(other *client) bool { return other == c })
	return nil
}

func (s *Server) attached() string {
	s.evictWhere((*client).isDead)
	s.mu.Lock()
	defer s.mu.Unlock()
	var list strings.Builder
	for slot, c := range s.clients {
		if c != nil {
			at := c.attachment.Ref()
			fmt.Fprintf(&list, "client %d: %q port %d\n", slot, s.network.PortStatus(at).Description, at.Num)
		}
	}
	return list.String()
}
