package standin

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"sync"
	"syscall"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/sim"
	"github.com/heddle-fabric/heddle/internal/wake"
	"github.com/heddle-fabric/heddle/mad"
	"github.com/heddle-fabric/heddle/mad/umad/abi"
)

// maxBacklog is the bytes kept for a program that is not running. What arrives past it is dropped.
const maxBacklog = 64 << 20

// A Server joins the programs under [Exec] to a simulated network.
type Server struct {
	// AnyUser admits the programs of other users too. The socket is abstract, and so has no permissions.
	AnyUser bool

	listener net.Listener
	network  *sim.Network
	running  sync.WaitGroup

	mu        sync.Mutex // guards every hostPort too
	ports     map[fabric.PortRef]*hostPort
	lastAgent uint32
}

// Listen takes a simulator's name, so that programs can be started before Serve is.
func Listen(simulator string) (*Server, error) {
	listener, err := net.Listen("unix", socketName(simulator))
	if err != nil {
		return nil, fmt.Errorf("serving under the name %q: %w", simulator, err)
	}
	return &Server{listener: listener, ports: map[fabric.PortRef]*hostPort{}}, nil
}

// Serve serves until ctx ends.
func (s *Server) Serve(ctx context.Context, network *sim.Network) error {
	s.network = network
	defer s.running.Wait()
	serving, stop := context.WithCancel(ctx)
	defer stop()
	context.AfterFunc(serving, func() { s.listener.Close() })
	for {
		conn, err := s.listener.Accept()
		if ctx.Err() != nil {
			return nil
		} else if err != nil {
			return err
		}
		if !s.AnyUser && !isOurs(conn) {
			conn.Close()
			continue
		}
		c := &client{server: s, conn: conn, agents: map[uint32]*portAgent{}, wake: wake.New()}
		s.running.Go(func() { c.serve(serving) })
	}
}

// A client is one supervisor.
type client struct {
	server *Server
	conn   net.Conn
	ports  []*hostPort
	agents map[uint32]*portAgent

	mu       sync.Mutex
	outgoing []byte
	wake     wake.Signal
}

func (c *client) serve(ctx context.Context) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	context.AfterFunc(ctx, func() { c.conn.Close() })
	c.server.running.Go(func() { c.write(ctx) })
	defer c.leave()
	var incoming frames
	for incoming.fill(c.conn.Read) == nil && c.take(&incoming) == nil {
	}
}

// take handles the frames that have arrived. Packets in a row go to the simulator together.
func (c *client) take(incoming *frames) error {
	var batch []mad.Packet
	var exit *hostPort
	flush := func() {
		if len(batch) > 0 {
			exit.wire.Send(batch) // fails only once the network has stopped
			batch = batch[:0]
		}
	}
	defer flush()
	for {
		kind, body, err := incoming.next()
		if body == nil {
			return err
		}
		if kind == controlFrame {
			flush()
			var r request
			if err := json.Unmarshal(body, &r); err != nil {
				return err
			}
			reply := c.perform(r)
			c.post(func(b []byte) []byte { return appendControl(b, reply) })
			continue
		}
		header, message := splitPacket(body)
		if a := c.agents[header.Agent]; a != nil {
			if a.port != exit {
				flush()
				exit = a.port
			}
			batch = append(batch, mad.Packet{Address: header.Address, Data: message})
		}
	}
}

func (c *client) post(add func([]byte) []byte) {
	c.mu.Lock()
	c.outgoing = add(c.outgoing)
	c.mu.Unlock()
	c.wake.Raise()
}

func (c *client) deliver(agent uint32, packet *mad.Packet) {
	c.post(func(b []byte) []byte {
		if len(b) > maxBacklog {
			return b
		}
		return appendPacket(b, &abi.Header{Agent: agent, Address: packet.Address}, packet.Data)
	})
}

func (c *client) write(ctx context.Context) {
	var spare []byte
	for {
		select {
		case <-ctx.Done():
			return
		case <-c.wake:
		}
		c.mu.Lock()
		c.outgoing, spare = recycle(spare), c.outgoing
		c.mu.Unlock()
		c.conn.Write(spare) // the reader sees a failure too
	}
}

func (c *client) perform(r request) answer {
	c.server.mu.Lock()
	defer c.server.mu.Unlock()
	if r.Op == opJoin && c.ports == nil {
		if err := c.join(r.Host); err != nil {
			return answer{Refusal: err.Error()}
		}
		return answer{}
	}
	if r.Port < 0 || r.Port >= len(c.ports) {
		return answer{Errno: syscall.ENODEV}
	}
	switch port := c.ports[r.Port]; r.Op {
	case opStatus:
		var status answer
		for _, p := range c.ports {
			status.Ports = append(status.Ports, statusOf(c.server.network, p.ref))
		}
		return status
	case opRegister:
		if errno := port.admit(&r.Registration); errno != 0 {
			return answer{Errno: errno}
		}
		a := &portAgent{Registration2: r.Registration, number: c.server.newAgentNumber(), client: c, port: port}
		c.agents[a.number] = a
		port.add(a)
		return answer{Agent: a.number}
	case opUnregister:
		if a := c.agents[r.Agent]; a != nil {
			a.port.remove(a)
			delete(c.agents, r.Agent)
		}
	case opHoldIsSM:
		return answer{Errno: port.holdIsSM(c)}
	case opReleaseIsSM:
		port.releaseIsSM(c)
	}
	return answer{}
}

// newAgentNumber counts in 24 bits, as the kernel does.
func (s *Server) newAgentNumber() uint32 {
	s.lastAgent = s.lastAgent%(1<<24-1) + 1
	return s.lastAgent
}

func (c *client) join(host string) error {
	s := c.server
	named, err := s.network.FindPort(host)
	if err != nil {
		return fmt.Errorf("SIM_HOST: %w", err)
	}
	for _, ref := range visiblePorts(s.network, named) {
		if s.ports[ref] == nil {
			p, err := attach(s.network, ref, &s.mu)
			if err != nil {
				return err
			}
			s.ports[ref] = p
			s.running.Go(p.receive)
		}
		s.ports[ref].users++
		c.ports = append(c.ports, s.ports[ref])
	}
	return nil
}

// visiblePorts are those of the named port's node. Programs take the first port
// with a link, so any such port before the named one is left out.
func visiblePorts(network *sim.Network, named fabric.PortRef) (ports []fabric.PortRef) {
	node := network.PortStatus(named).Node
	if node.NodeType == iba.NodeSwitch {
		return []fabric.PortRef{named}
	}
	for number := range node.NumPorts {
		ref := fabric.PortRef{Node: named.Node, Num: number + 1}
		if ref.Num >= named.Num || network.PortStatus(ref).Info.PortState == iba.PortDown {
			ports = append(ports, ref)
		}
	}
	return ports
}

func (c *client) leave() {
	c.server.mu.Lock()
	defer c.server.mu.Unlock()
	for _, a := range c.agents {
		a.port.remove(a)
	}
	for _, p := range c.ports {
		p.releaseIsSM(c)
		p.users--
		if p.users == 0 {
			p.attachment.Close()
			delete(c.server.ports, p.ref)
		}
	}
}
