package sim_test

import (
	"slices"
	"testing"
	"testing/synctest"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/sim"
	"github.com/heddle-fabric/heddle/mad"
)

// The test fabric is a line: a - [1] left [3] - [3] right [1] - b, with c on port 2 of right.
// A node's LID is its index.
const (
	a fabric.NodeIndex = iota + 1
	left
	right
	b
	c
)

// The directed routes from a.
const (
	toLeft  = "\x01"
	toRight = "\x01\x03"
	toB     = "\x01\x03\x01"
)

func at(node fabric.NodeIndex, num uint8) fabric.PortRef { return fabric.PortRef{Node: node, Num: num} }

func line(speed iba.Speed) (*fabric.Fabric, *fabric.Routes) {
	f := fabric.New()
	for i, label := range []string{"a", "left", "right", "b", "c"} {
		info := iba.NodeInfo{NodeType: iba.NodeCA, NumPorts: 2, NodeGUID: iba.GUID(i+1) << 8, PortGUID: iba.GUID(i+1) << 8}
		end := uint8(1)
		if len(label) > 1 {
			info.NodeType, info.NumPorts, end = iba.NodeSwitch, 20, 0
		}
		node := f.Add(info)
		f.Edit(node).Label = label
		f.SetLID(at(node, end), iba.LID(node), 0)
		for num := range f.Nodes[node].Ports {
			f.EditPort(at(node, uint8(num))).Speed = speed
		}
	}
	f.Link(at(a, 1), at(left, 1))
	f.Link(at(left, 3), at(right, 3))
	f.Link(at(right, 1), at(b, 1))
	f.Link(at(right, 2), at(c, 1))
	row := func(exits ...uint8) []uint8 {
		return append(exits, slices.Repeat([]uint8{fabric.NoRoute}, iba.LFTBlockSize-len(exits))...)
	}
	return f, &fabric.Routes{Top: 5, LFT: [][]uint8{left: row(255, 1, 0, 3, 3, 3), right: row(255, 3, 3, 0, 1, 2)}}
}

var managerAgents = []mad.Agent{
	{Class: iba.ClassSMP, Version: 1, Methods: []iba.Method{iba.MethodGet, iba.MethodSet, iba.MethodTrap}},
	{Class: iba.ClassDirectedSMP, Version: 1, Methods: []iba.Method{iba.MethodGet, iba.MethodSet}},
	{Class: iba.ClassSA, Version: 2, Methods: []iba.Method{iba.MethodGet, iba.MethodGetTable}, RMPP: true},
}

// A rig is a running network, seen from one attachment.
type rig struct {
	*sim.Network
	t       *testing.T
	port    *sim.Attachment
	arrived chan mad.Packet
	mKey    iba.Key
}

// cold runs a test as the manager on a, of a fabric that has just been switched on.
func cold(t *testing.T, opts sim.Options, test func(*rig)) {
	f, _ := line(iba.EDR)
	run(t, f, opts, test)
}

// active is cold for a fabric that is up.
func active(t *testing.T, test func(*rig)) {
	f, routes := line(iba.EDR)
	run(t, f, sim.Options{}, func(r *rig) {
		r.Setup.Preload(f, routes, at(a, 1))
		test(r)
	})
}

func run(t *testing.T, f *fabric.Fabric, opts sim.Options, test func(*rig)) {
	synctest.Test(t, func(t *testing.T) {
		r := &rig{Network: sim.New(f, opts), t: t}
		go r.Run(t.Context())
		test(r.attach(a, sim.AttachOptions{Agents: managerAgents}))
	})
}

func (r *rig) attach(node fabric.NodeIndex, opts sim.AttachOptions) *rig {
	opts.OneStream = true
	port, err := r.AttachAt(at(node, 0), opts)
	if err != nil {
		r.t.Fatal(err)
	}
	r.t.Cleanup(func() { port.Close() })
	other := &rig{Network: r.Network, t: r.t, port: port, arrived: make(chan mad.Packet, 4096)}
	go func() {
		stream, _ := port.Transports()
		for batch, err := stream.Recv(); err == nil; batch, err = stream.Recv() {
			for _, p := range batch {
				p.Data = slices.Clone(p.Data)
				other.arrived <- p
			}
		}
	}()
	return other
}

// exchange sends packets and returns all that has arrived since the last call.
func (r *rig) exchange(packets ...mad.Packet) (got []mad.Packet) {
	stream, _ := r.port.Transports()
	if err := stream.Send(packets); err != nil {
		r.t.Fatal(err)
	}
	for synctest.Wait(); len(r.arrived) > 0; {
		got = append(got, <-r.arrived)
	}
	return got
}

type attribute interface {
	Append([]byte) []byte
	Decode([]byte) error
}

func directed(method iba.Method, path string, id iba.AttributeID, modifier uint32, value attribute, key iba.Key) mad.Packet {
	var smp iba.SMP
	smp.Address(method, id, modifier, path)
	smp.MKey = key
	if value != nil {
		value.Append(smp.Data[:0])
	}
	return mad.Packet{Address: mad.Address{LID: iba.PermissiveLID}, Data: smp.Append(nil)}
}

// silence is the status of a request that got no response.
const silence iba.Status = 0x7fff

func header(p mad.Packet) (h iba.Header) {
	h.Decode(p.Data)
	return h
}

// call leaves the response's attribute in value. Traps that arrive meanwhile are dropped.
func (r *rig) call(request mad.Packet, value attribute) iba.Status {
	for _, p := range r.exchange(request) {
		if h := header(p); h.Method == iba.MethodGetResp {
			value.Decode(p.Data[iba.SMPDataOffset:])
			return h.Outcome()
		}
	}
	return silence
}

func (r *rig) get(path string, id iba.AttributeID, modifier uint32, value attribute) iba.Status {
	return r.call(directed(iba.MethodGet, path, id, modifier, nil, r.mKey), value)
}

func (r *rig) set(path string, id iba.AttributeID, modifier uint32, value attribute) iba.Status {
	return r.call(directed(iba.MethodSet, path, id, modifier, value, r.mKey), value)
}

// editPort changes a port as a careful manager would, but for what edit does.
func (r *rig) editPort(path string, num uint32, edit func(*iba.PortInfo)) iba.Status {
	r.t.Helper()
	var info iba.PortInfo
	equal(r.t, "Get(PortInfo)", r.get(path, iba.AttrPortInfo, num, &info), 0)
	info = info.ForSet()
	info.LID, info.MasterSMLID, info.NeighborMTU, info.HOQLife = max(info.LID, 1), 1, info.MTUCap, 16
	edit(&info)
	return r.set(path, iba.AttrPortInfo, num, &info)
}

func (r *rig) editSwitch(path string, edit func(*iba.SwitchInfo)) iba.Status {
	var info iba.SwitchInfo
	r.get(path, iba.AttrSwitchInfo, 0, &info)
	info.PortStateChange = false
	edit(&info)
	return r.set(path, iba.AttrSwitchInfo, 0, &info)
}

func state(s iba.PortState) func(*iba.PortInfo) { return func(p *iba.PortInfo) { p.PortState = s } }

func (r *rig) wantViolations(want ...sim.Rule) {
	r.t.Helper()
	got := r.Violations()
	if !slices.EqualFunc(got, want, func(v sim.Violation, rule sim.Rule) bool { return v.Rule == rule }) {
		r.t.Errorf("violations: %v, want %v", got, want)
	}
}

func (r *rig) console(line string) string {
	r.t.Helper()
	out, err := r.Console(line)
	if err != nil {
		r.t.Fatalf("%s: %v", line, err)
	}
	return out
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}
