package standin

import (
	"bytes"
	"encoding/binary"
	"slices"
	"sync"
	"syscall"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/sim"
	"github.com/heddle-fabric/heddle/mad"
	"github.com/heddle-fabric/heddle/mad/umad/abi"
)

// The first class and class version that the kernel has no table for.
const (
	classLimit   = 0x50
	versionLimit = 0x83
)

// A hostPort shares one simulated port among the agents of every program on its host.
type hostPort struct {
	ref        fabric.PortRef
	attachment *sim.Attachment
	wire       mad.Transport

	mu        *sync.Mutex // the server's
	users     int
	agents    map[uint32]*portAgent
	receivers []*portAgent // those that claim a method
	isSM      *client
}

type portAgent struct {
	abi.Registration2
	number uint32
	client *client
	port   *hostPort
}

func attach(network *sim.Network, ref fabric.PortRef, mu *sync.Mutex) (*hostPort, error) {
	attachment, err := network.AttachAt(ref, sim.AttachOptions{Driver: sim.Raw, OneStream: true})
	if err != nil {
		return nil, err
	}
	wire, _ := attachment.Transports()
	return &hostPort{ref: ref, attachment: attachment, wire: wire, mu: mu, agents: map[uint32]*portAgent{}}, nil
}

func statusOf(network *sim.Network, ref fabric.PortRef) portStatus {
	s := network.PortStatus(ref)
	s.Info.MKey = 0 // sysfs does not show it
	return portStatus{Number: ref.Num, Description: s.Description, Node: s.Node, Info: s.Info.Append(nil), Speed: s.Speed, PKeys: s.PKeys, GUIDs: s.GUIDs}
}

// admit applies the kernel's rules to a registration, and clears what they ignore.
func (p *hostPort) admit(r *abi.Registration2) syscall.Errno {
	valid := r.QP <= 1 && r.RMPPVersion <= iba.RMPPVersion
	if r.Class == 0 {
		r.Methods, valid = [2]uint64{}, valid && r.Flags == 0
	} else {
		valid = valid && r.ClassVersion < versionLimit && (r.Class < classLimit || r.Class.IsSMP()) &&
			r.Class.IsSMP() == (r.QP == 0) && (r.RMPPVersion == 0 || abi.HasRMPP(r.Class)) &&
			r.OUI>>24 == 0 && (r.OUI != 0 || !r.Class.IsVendor2())
	}
	if !r.Class.IsVendor2() {
		r.OUI = 0
	}
	if !valid || slices.ContainsFunc(p.receivers, func(a *portAgent) bool {
		return a.serves(r.Class, r.ClassVersion, r.OUI) && a.Methods[0]&r.Methods[0]|a.Methods[1]&r.Methods[1] != 0
	}) {
		return syscall.EINVAL
	}
	return 0
}

func (a *portAgent) serves(class iba.Class, version uint8, oui uint32) bool {
	return a.Class == class && a.ClassVersion == version && a.OUI == oui
}

func (p *hostPort) add(a *portAgent) {
	p.agents[a.number] = a
	if a.Methods != [2]uint64{} {
		p.receivers = append(p.receivers, a)
	}
}

func (p *hostPort) remove(a *portAgent) {
	delete(p.agents, a.number)
	p.receivers = slices.DeleteFunc(p.receivers, func(other *portAgent) bool { return other == a })
}

func (p *hostPort) holdIsSM(c *client) syscall.Errno {
	if p.isSM != nil {
		return syscall.EAGAIN
	}
	if p.attachment.SetIsSM(true) != nil {
		return syscall.EIO
	}
	p.isSM = c
	return 0
}

func (p *hostPort) releaseIsSM(c *client) {
	if p.isSM == c {
		p.isSM = nil
		p.attachment.SetIsSM(false)
	}
}

// receive runs until the attachment is closed.
func (p *hostPort) receive() {
	for {
		batch, err := p.wire.Recv()
		if err != nil {
			return
		}
		var refusals []mad.Packet
		p.mu.Lock()
		for i := range batch {
			var common iba.Header
			packet := &batch[i]
			if packet.Undelivered || common.Decode(packet.Data) != nil || common.BaseVersion != iba.BaseVersion {
				continue
			}
			if a := p.agentFor(&common, packet.Data); a != nil {
				a.client.deliver(a.number, packet)
			} else if (common.Method == iba.MethodGet || common.Method == iba.MethodSet) && !isLocal(&common) {
				refusals = append(refusals, refusal(&common, packet))
			}
		}
		p.mu.Unlock()
		if len(refusals) > 0 {
			p.wire.Send(refusals)
		}
	}
}

func (p *hostPort) agentFor(common *iba.Header, message []byte) *portAgent {
	if common.Method.IsResponse() {
		return p.agents[uint32(common.TID>>32)]
	}
	var vendor iba.Vendor2Header
	if common.Class.IsVendor2() {
		vendor.Decode(message)
	}
	for _, a := range p.receivers {
		if a.serves(common.Class, common.ClassVersion, vendor.OUI) && a.Claims(common.Method) {
			return a
		}
	}
	return nil
}

// isLocal reports whether an SMP goes straight to the driver, past timeouts, the matching of responses and refusals.
func isLocal(h *iba.Header) bool { return h.Class == iba.ClassDirectedSMP && h.HopCount == 0 }

// refusal is the kernel's answer to a Get or Set that no agent claims.
func refusal(common *iba.Header, request *mad.Packet) mad.Packet {
	status := iba.StatusUnsupportedAttribute
	if common.Class == iba.ClassDirectedSMP {
		status |= iba.StatusReturning
	}
	data := bytes.Clone(request.Data[:min(len(request.Data), iba.MADSize)])
	data[methodOffset] = byte(iba.MethodGetResp)
	binary.BigEndian.PutUint16(data[statusOffset:], uint16(status))
	return mad.Packet{Address: request.Address, Data: data}
}
