package sim

import (
	"fmt"
	"time"

	"github.com/heddle-fabric/heddle/iba"
)

const mKeyOffset = iba.HeaderSize

// A request is an SMP in front of a device's subnet management agent, which
// writes its answer over the attribute.
type request struct {
	iba.Header
	sma    *sma
	device *device
	in     *port // by which it arrived
	end    *port // which holds the M_Key
	mKey   iba.Key
	data   *block
}

func (r *request) isSet() bool { return r.Method == iba.MethodSet }

// reply clears the attribute and returns it for appending.
func (r *request) reply() []byte {
	*r.data = block{}
	return r.data[:0]
}

// refuse records a broken rule and returns the status that goes with one.
func (r *request) refuse(p *port, rule Rule, format string, args ...any) iba.Status {
	r.sma.record.violate(p, rule, fmt.Sprintf("%v(%s): ", r.Method, r.Attribute.SMName())+fmt.Sprintf(format, args...))
	return iba.StatusInvalidField
}

// badModifier refuses a port or block that does not exist. Asking for one is a fair way to find out.
func (r *request) badModifier() iba.Status {
	if r.isSet() {
		r.refuse(r.end, RuleModifier, "the modifier %#x names nothing here", r.Modifier)
	}
	return iba.StatusInvalidField
}

// addressed returns the port that a modifier names, or nil. On an adapter, 0 is the port of arrival.
func (r *request) addressed(num uint32) *port {
	switch {
	case num >= uint32(len(r.device.ports)):
		return nil
	case num == 0:
		return r.end
	}
	return &r.device.ports[num]
}

// An sma is what the devices' subnet management agents do.
type sma struct {
	clock  *clock
	record *record
	links  *links
	traps  *trapSender
	blocks *blockCache
	hooks  *hooks

	request request // the one being served, kept here to spare an allocation
}

// serve writes a device's answer over an SMP, unless its M_Key keeps it out.
func (a *sma) serve(in *port, f *flight) (status iba.Status, admitted bool) {
	r := &a.request
	r.Header, r.sma, r.device, r.in, r.end = f.header, a, in.device, in, in.endPort()
	r.mKey, r.data = iba.Key(be.Uint64(f.data[mKeyOffset:])), (*block)(f.data[iba.SMPDataOffset:])
	a.record.stats.SMPs++
	admitted = r.checkMKey(f.addr.LID)
	switch {
	case !admitted:
	case r.Method == iba.MethodTrapRepress:
		r.repress()
	case r.isSet():
		status = a.set(r)
	default:
		status = r.serve()
	}
	return status, admitted
}

func (a *sma) set(r *request) iba.Status {
	a.record.stats.Sets++
	a.links.meter.loads.disturb()
	if a.hooks.onSet == nil {
		return r.serveSet()
	}
	set := Set{Port: r.end.ref(), Attribute: r.Attribute, Modifier: r.Modifier, Data: *r.data}
	set.Status = r.serveSet()
	a.hooks.sets = append(a.hooks.sets, set)
	return set.Status
}

func (r *request) serveSet() iba.Status {
	switch r.device.habits.conduct[r.Attribute] {
	case Refuses:
		return iba.StatusInvalidField
	case Discards:
		r.Method = iba.MethodGet
	}
	return r.serve()
}

func (r *request) serve() iba.Status {
	isSwitch := r.device.sw != nil
	switch attr := r.Attribute; {
	case r.BaseVersion != iba.BaseVersion || r.ClassVersion != iba.SMPVersion:
		return iba.StatusBadVersion
	case attr == iba.AttrLFT && isSwitch:
		return r.linearTable()
	case attr == iba.AttrMFT && isSwitch:
		return r.multicastTable()
	case attr == iba.AttrSwitchInfo && isSwitch:
		return r.switchInfo()
	case attr == iba.AttrPortInfo:
		return r.portInfo()
	case attr == iba.AttrPortInfoExtended:
		return portInfoExtended(r)
	case attr == iba.AttrPKeyTable:
		return r.pKeyTable()
	case attr == iba.AttrGUIDInfo:
		return r.guidInfo()
	case attr == iba.AttrSLtoVL:
		return r.slToVL()
	case attr == iba.AttrVLArbitration:
		return r.vlArbitration()
	case attr == iba.AttrNodeInfo && !r.isSet():
		info := r.in.nodeInfo()
		info.Append(r.reply())
		return 0
	case attr == iba.AttrNodeDescription && !r.isSet():
		*r.data = iba.Describe(r.device.description).Bytes
		return 0
	}
	return r.optionalAttribute()
}

func (r *request) hasMKey() bool { return r.end.info.MKey == 0 || r.mKey == r.end.info.MKey }

// checkMKey reports whether the request may be served. A refusal starts the
// lease, and a lease that the key's holder does not renew lifts the protection.
func (r *request) checkMKey(from iba.LID) bool {
	p, now := r.end, r.sma.clock.now
	if p.info.MKey == 0 {
		return true
	}
	h := p.ownHost()
	if !h.leaseEnd.IsZero() && !now.Before(h.leaseEnd) {
		p.info.MKeyProtectBits, h.leaseEnd = 0, time.Time{}
	}
	if r.hasMKey() {
		h.leaseEnd = time.Time{}
		return true
	}
	if r.Method == iba.MethodGet && p.info.MKeyProtectBits < 2 {
		return true
	}
	if r.Method != iba.MethodGet {
		r.refuse(p, RuleMKey, "wrong M_Key")
	}
	increment(&p.info.MKeyViolations)
	if h.leaseEnd.IsZero() && p.info.MKeyLeasePeriod != 0 {
		h.leaseEnd = now.Add(time.Duration(p.info.MKeyLeasePeriod) * time.Second)
	}
	details := iba.BadMKeyDetails{LID: from, Method: r.Method, Attribute: r.Attribute, Modifier: r.Modifier, MKey: r.mKey}
	r.sma.traps.raiseSecurity(p, iba.TrapBadMKey, details.Append(nil))
	return false
}

// increment adds one to a counter that sticks at its top.
func increment(counter *uint16) { *counter = max(*counter, *counter+1) }
