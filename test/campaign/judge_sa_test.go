package campaign

import (
	"fmt"
	"slices"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/sa/satest"
	"github.com/heddle-fabric/heddle/internal/verify"
)

// checkGroups takes members and MLIDs from what the SA acknowledged to the hosts.
func (p *part) checkGroups() error {
	trees := map[iba.LID]fabric.Exits{}
	for _, s := range slices.Concat(subjects()) {
		var members []*host
		var mlid iba.LID
		for _, h := range p.talkers {
			switch r := h.standing(s); {
			case r.due:
				return fmt.Errorf("no acknowledgement: %v, for %v", h, s)
			case !r.wanted || s.service:
			case !r.mlid.IsMulticast() || mlid != 0 && r.mlid != mlid || trees[r.mlid] != nil:
				return fmt.Errorf("a wrong MLID: %v was given %#x for %v, and others %#x", h, uint16(r.mlid), s, uint16(mlid))
			default:
				members, mlid = append(members, h), r.mlid
			}
		}
		if mlid == 0 {
			continue
		}
		trees[mlid] = p.exitsOf(mlid)
		for _, sender := range members {
			if err := p.checkDelivery(s, sender, mlid); err != nil {
				return err
			}
		}
	}
	if loop := verify.MulticastLoop(p.f, p.routes, trees); loop != nil && len(p.sick) == 0 {
		return fmt.Errorf("a credit loop with multicast: through %s", p.name(loop[0].Port))
	}
	return nil
}

func (p *part) exitsOf(mlid iba.LID) fabric.Exits {
	exits := fabric.Exits{}
	for sw := range p.f.Switches() {
		var set fabric.PortSet
		for _, exit := range p.net.MulticastExits(sw, mlid) {
			set.Add(exit)
			exits[sw] = set
		}
	}
	return exits
}

func (p *part) checkDelivery(s subject, sender *host, mlid iba.LID) error {
	if levelIn(p.net.PortStatus(sender.port).PKeys, s.key) != full {
		return nil
	}
	journey, copies := p.send(sender.port, mlid, s.key), map[fabric.PortRef]int{}
	for _, r := range journey.Receivers {
		copies[r]++
	}
	for _, h := range p.talkers {
		r, got := h.standing(s), copies[h.port]
		delete(copies, h.port)
		if h != sender && r.wanted && got != 1 || got > 0 && !r.wanted && !r.lingers {
			return fmt.Errorf("wrong multicast (member: %t): %v gets %d copies of %v (%#x) from %v; drops %v", r.wanted, h, got, s, uint16(mlid), sender, journey.Drops)
		}
	}
	for r := range copies {
		if p.f.Has(r) {
			return fmt.Errorf("multicast to a stranger: %s gets %v", p.name(r), s)
		}
	}
	return nil
}

// checkAnswers asks the SA for each host's path and service.
func (p *part) checkAnswers() error {
	for i, h := range p.talkers {
		asker, lid := p.talkers[(i+1)%len(p.talkers)], p.f.Port(h.port).LID
		path, status := asker.Resolve(h.GID())
		p.sleep(0)
		if status != 0 || path.DLID != lid {
			return fmt.Errorf("a wrong path: from %v to %v, which has LID %d: LID %d, status %#x", asker, h, lid, path.DLID, uint16(status))
		}
		r := h.standing(subject{service: true})
		status = asker.Ask(satest.Request{Method: iba.MethodGet, Attribute: iba.AttrServiceRecord, Mask: serviceMask, Record: h.service()}).Status
		p.sleep(0)
		if r.wanted && status != 0 || !r.wanted && !r.lingers && status != iba.SANoRecords {
			return fmt.Errorf("a wrong service (registered: %t): of %v: status %#x", r.wanted, h, uint16(status))
		}
	}
	return nil
}
