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
	network *Network
	device  *device
	in      *port // by which it arrived
	end     *port // which holds the M_Key
	mKey    iba.Key
	data    *block
}

func (r *request) isSet() bool { return r.Method == iba.MethodSet }

// reply clears the attribute and returns it for appending.
func (r *request) reply() []byte {
	*r.data = block{}
	return r.data[:0]
}

// refuse records a broken rule and returns the status that goes with one.
func (r *request) refuse(p *port, rule Rule, format string, args ...any) iba.Status {
	r.network.violate(p, rule, fmt.Sprintf("%v(%s): ", r.Method, r.Attribute.SMName())+fmt.Sprintf(format, args...))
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

// serveSMP is a device's answer to an SMP that is not for a subnet manager.
func (n *Network) serveSMP(in *port, f *flight, h *iba.Header) {
	switch d := in.device; {
	case d.silent || d.sma.conduct[h.Attribute] == Ignores:
		n.lose(f)
	case h.Method == iba.MethodTrapRepress: // it takes no buffer, as it has no reply by which a sender could pace it
		n.execute(in, f, h)
	case d.sma.takes(h) > 0:
		n.serveSlowly(in, f, *h)
	case n.enqueue(in, f, agentTime):
		n.execute(in, f, h)
	default:
		n.lose(f)
	}
}

func (n *Network) execute(in *port, f *flight, h *iba.Header) {
	r := &n.request
	*r = request{
		Header: *h, network: n, device: in.device, in: in, end: in.endPort(),
		mKey: iba.Key(be.Uint64(f.data[mKeyOffset:])), data: (*block)(f.data[iba.SMPDataOffset:]),
	}
	n.stats.SMPs++
	if !r.checkMKey(f.addr.LID) {
		n.lose(f)
		return
	}
	switch r.Method {
	case iba.MethodTrapRepress:
		r.repress()
	case iba.MethodGet:
		n.answer(r.end, f, h, r.serve())
	case iba.MethodSet:
		n.stats.Sets++
		n.disturbTraffic()
		set := Set{Port: r.end.ref(), Attribute: r.Attribute, Modifier: r.Modifier, Data: *r.data}
		set.Status = r.serveSet()
		if n.onSet != nil {
			n.sets = append(n.sets, set)
		}
		n.answer(r.end, f, h, set.Status)
	default:
		n.answer(r.end, f, h, iba.StatusUnsupportedMethod)
	}
}

func (r *request) serveSet() iba.Status {
	switch r.device.sma.conduct[r.Attribute] {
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
	p, n := r.end, r.network
	if p.info.MKey == 0 {
		return true
	}
	h := p.ownHost()
	if !h.leaseEnd.IsZero() && !n.now.Before(h.leaseEnd) {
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
		h.leaseEnd = n.now.Add(time.Duration(p.info.MKeyLeasePeriod) * time.Second)
	}
	details := iba.BadMKeyDetails{LID: from, Method: r.Method, Attribute: r.Attribute, Modifier: r.Modifier, MKey: r.mKey}
	n.raiseSecurityTrap(p, iba.TrapBadMKey, details.Append(nil))
	return false
}

// increment adds one to a counter that sticks at its top.
func increment(counter *uint16) { *counter = max(*counter, *counter+1) }
