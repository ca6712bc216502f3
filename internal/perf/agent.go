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
	redirect    *mad.Address
	valid, wide CounterSet // valid is 0 until ClassPortInfo has been read
}

const (
	basicCounters   = CounterSet(1)<<iba.PortXmitWait - 1
	dataCounters    = CounterSet(1)<<iba.PortXmitWait - 1<<iba.PortXmitData
	castCounters    = CounterSet(1)<<iba.NumCounters - 1<<iba.PortUnicastXmitPkts
	maxRedirections = 2
)

func (a *agent) learn(info *iba.ClassPortInfo) {
	a.valid, a.wide = basicCounters, 0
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

// ask sends an attribute to an agent, wherever that redirects to, and decodes the answer over it.
func (p *poll) ask(t target, method iba.Method, id iba.AttributeID, value attribute, done func(error)) {
	p.send(t, iba.Header{
		BaseVersion: iba.BaseVersion, Class: iba.ClassPerf, ClassVersion: iba.PerfVersion, Method: method, Attribute: id,
	}, value, maxRedirections, done)
}

func (p *poll) send(t target, header iba.Header, value attribute, redirections int, done func(error)) {
	p.monitor.mu.RLock()
	redirect := t.redirect
	p.monitor.mu.RUnlock()
	to := p.addressOf(p.Fabric.Port(t.end).LID)
	if redirect != nil {
		to = *redirect
	}
	request := value.Append((&iba.PerfHeader{Header: header}).Append(p.buffer[:0]))
	p.batch.Do(mad.Request{To: to, MAD: request}, func(reply []byte, err error) {
		var answer iba.PerfHeader
		if err == nil {
			err = answer.Decode(reply)
		}
		switch {
		case err != nil:
			done(err)
		case answer.Status == 0:
			done(value.Decode(reply[iba.PerfHeaderSize:]))
		case answer.Status&iba.StatusRedirect == 0 || redirections == 0:
			done(answer.Status)
		default:
			if err := p.follow(t, to, reply[iba.PerfHeaderSize:]); err != nil {
				done(fmt.Errorf("redirected, but %w", err))
				return
			}
			p.send(t, header, value, redirections-1, done)
		}
	})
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
	switch to.PKeyIndex = slot; {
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
