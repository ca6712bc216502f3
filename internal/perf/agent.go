package perf

import (
	"errors"
	"fmt"
	"slices"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/mad"
)

// An agent is the part of a device that answers for its counters.
type agent struct {
	redirect  *mad.Address
	abilities // zero until ClassPortInfo has been read
}

// abilities are the counters that an agent has, and those of them that have 64 bits.
type abilities struct{ valid, wide CounterSet }

const (
	basicCounters   = CounterSet(1)<<iba.PortXmitWait - 1
	dataCounters    = CounterSet(1)<<iba.PortXmitWait - 1<<iba.PortXmitData
	castCounters    = CounterSet(1)<<iba.NumCounters - 1<<iba.PortUnicastXmitPkts
	maxRedirections = 2
)

func abilitiesOf(info *iba.ClassPortInfo) abilities {
	a := abilities{valid: basicCounters}
	if info.CapabilityMask&iba.PerfCapXmitWait != 0 {
		a.valid |= 1 << iba.PortXmitWait
	}
	if info.CapabilityMask&iba.PerfCapQP1Dropped != 0 {
		a.valid |= 1 << iba.QP1Dropped
	}
	if info.CapabilityMask&iba.PerfCapExtended != 0 {
		a.valid, a.wide = a.valid|castCounters, dataCounters|castCounters
	} else if info.CapabilityMask&iba.PerfCapExtendedNoIETF != 0 {
		a.wide = dataCounters
	}
	if a.wide != 0 && info.CapabilityMask2&iba.PerfCap2AdditionalExtended != 0 {
		a.wide = a.valid
	}
	return a
}

// A target is an agent and the port by whose LID it is reached.
type target struct {
	*agent
	end fabric.PortRef
}

type attribute interface {
	Append([]byte) []byte
	Decode([]byte) error
}

// An exchange puts questions to one agent, one after the other, wherever that redirects to.
type exchange struct {
	*poll
	target
	// A method value is allocated each time it is named, and a poll asks a hundred thousand questions.
	onReply func(reply []byte, err error)

	header       iba.PerfHeader
	value        attribute
	done         func(error)
	to           mad.Address
	redirections int
}

func (p *poll) newExchange(t target) *exchange {
	e := &exchange{poll: p, target: t}
	e.onReply = e.receive
	return e
}

// ask sends an attribute, and decodes the answer over it.
func (e *exchange) ask(method iba.Method, id iba.AttributeID, value attribute, done func(error)) {
	e.header.Header = iba.Header{BaseVersion: iba.BaseVersion, Class: iba.ClassPerf, ClassVersion: iba.PerfVersion, Method: method, Attribute: id}
	e.value, e.done, e.redirections = value, done, 0
	e.send()
}

func (e *exchange) send() {
	e.to = e.addressOf(e.Fabric.Port(e.end).LID)
	e.monitor.mu.RLock()
	if e.redirect != nil {
		e.to = *e.redirect
	}
	e.monitor.mu.RUnlock()
	e.batch.Do(mad.Request{To: e.to, MAD: e.value.Append(e.header.Append(e.buffer[:0]))}, e.onReply)
}

func (e *exchange) receive(reply []byte, err error) {
	var answer iba.PerfHeader
	if err == nil {
		err = answer.Decode(reply)
	}
	switch {
	case err != nil:
		e.done(err)
	case answer.Status == 0:
		e.done(e.value.Decode(reply[iba.PerfHeaderSize:]))
	case answer.Status&iba.StatusRedirect == 0 || e.redirections == maxRedirections:
		e.done(answer.Status)
	default:
		if err := e.follow(e.target, e.to, reply[iba.PerfHeaderSize:]); err != nil {
			e.done(fmt.Errorf("redirected, but %w", err))
			return
		}
		e.redirections++
		e.send()
	}
}

func (p *poll) follow(t target, from mad.Address, reply []byte) error {
	var info iba.ClassPortInfo
	if err := info.Decode(reply); err != nil {
		return err
	}
	to := mad.Address{LID: info.RedirectLID, SL: info.RedirectSL, QP: info.RedirectQP}
	if to.LID == 0 && info.RedirectGID == (iba.GID{}) {
		to.LID = from.LID
	} else if r := p.Fabric.ByPortGUID(info.RedirectGID.GUID()); to.LID == 0 && r.Valid() {
		to.LID = p.Fabric.Port(r).LID
	}
	slot, member := p.slotOf(info.RedirectPKey)
	to.PKeyIndex = slot
	switch {
	case !p.options.PerfMgrRedirect:
		return errors.New("perfmgr_redir is off")
	case !to.LID.IsUnicast() || to.QP == 0:
		return errors.New("to no valid address")
	case info.RedirectQKey != iba.QKey:
		return fmt.Errorf("with Q_Key %#x, which a MAD cannot be sent with", info.RedirectQKey)
	case !member:
		return fmt.Errorf("into partition %v, of which the manager is no member", info.RedirectPKey)
	}
	p.monitor.mu.Lock()
	defer p.monitor.mu.Unlock()
	t.redirect = &to
	return nil
}

func (p *poll) addressOf(lid iba.LID) mad.Address {
	to := mad.Address{LID: lid, QP: 1, SL: p.Settings.SMSL, PKeyIndex: p.defaultSlot}
	if lanes := p.Routing.Routes.Lanes; lanes != nil {
		to.SL = lanes.PathSL(p.Fabric.Origin, lid, to.SL)
	}
	return to
}

// slotOf finds a partition in our own port's table, with full membership if we have it.
func (p *poll) slotOf(key iba.PKey) (slot uint16, member bool) {
	tables := p.Fabric.Port(p.Fabric.Origin).Tables
	if tables == nil || tables.PKeys == nil {
		return 0, key.Base() == iba.DefaultPKey // as a port leaves the factory
	}
	for _, held := range [...]iba.PKey{key | iba.FullMember, key.Base()} {
		if i := slices.Index(tables.PKeys, held); i >= 0 && key.Base() != 0 {
			return uint16(i), true
		}
	}
	return 0, false
}

// Redirect returns where the queries for a port are sent instead, if they are.
func (m *Monitor) Redirect(f *fabric.Fabric, r fabric.PortRef) *mad.Address {
	m.mu.RLock()
	defer m.mu.RUnlock()
	if m.tally(f, r) == nil {
		return nil
	}
	return m.nodes[f.Nodes[r.Node].Info.NodeGUID].target(f, r).redirect
}

// ForgetAgents makes the next poll ask each node again what it has, and where.
func (m *Monitor) ForgetAgents() {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, n := range m.nodes {
		clear(n.agents)
	}
}
