package reconcile

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/program"
	"github.com/heddle-fabric/heddle/internal/smp"
)

// ErrNotMaster is the outcome for whoever awaits a term that has ended, or that does not write.
var ErrNotMaster = errors.New("this manager is not the master now")

// A goal is what a command waits for. reached says whether its outcome is known, and if so where it is unconfirmed.
type goal struct {
	reached func() (known bool, unconfirmed error)
	done    func(error)
}

// pending are the goals whose outcome is not known yet.
type pending []goal

func (gs *pending) advance() {
	if len(*gs) == 0 {
		return
	}
	waiting := *gs
	*gs = nil
	for _, g := range waiting {
		if known, err := g.reached(); known {
			g.done(err)
		} else {
			*gs = append(*gs, g)
		}
	}
}

func (gs *pending) abandon() {
	waiting := *gs
	*gs = nil
	for _, g := range waiting {
		g.done(ErrNotMaster)
	}
}

// Goals lets commands wait until the devices hold what they have asked for.
type Goals struct{ m *master }

func (g Goals) await(done func(error), reached func(m *master) (bool, error)) {
	m := g.m
	*m.goals = append(*m.goals, goal{func() (bool, error) {
		if m.preparing != nil || m.policy.due {
			return false, nil
		}
		return reached(m)
	}, done})
}

// AwaitRest calls done once nothing is left but routine work and stubborn places.
func (g Goals) AwaitRest(done func(error)) {
	g.await(done, func(m *master) (bool, error) { return m.rested, nil })
}

// AwaitKeys calls done once every port has taken its M_Key, or is stubborn.
func (g Goals) AwaitKeys(done func(error)) {
	g.await(done, func(m *master) (bool, error) {
		if !m.rested {
			return false, nil
		}
		return true, m.stuck(slices.DeleteFunc(m.troubles.Places(), func(at program.Place) bool {
			return at.Attribute != iba.AttrPortInfo || !m.f.IsEndPort(at.Port)
		}))
	})
}

// stuck words the failures at some places, or is nil for none.
func (m *master) stuck(places []program.Place) error {
	const named = 3
	var texts []string
	for _, at := range places[:min(len(places), named)] {
		texts = append(texts, m.troubles.Err(at).Error())
	}
	switch {
	case len(places) == 0:
		return nil
	case len(places) > named:
		texts = append(texts, fmt.Sprintf("and %d more", len(places)-named))
	}
	return errors.New(strings.Join(texts, "; "))
}

// AwaitMembers calls done once the endpoints with those GUIDs, and their
// switch ports, hold their P_Keys or are kept from it by a stubborn place.
func (g Goals) AwaitMembers(guids []iba.GUID, done func(error)) {
	var left []fabric.PortRef
	var stuck []program.Place
	begun, published := false, 0
	g.await(done, func(m *master) (bool, error) {
		if !begun {
			begun, left = true, owners(m.f, guids)
			for _, port := range left {
				m.distrustHearsay(port)
			}
		}
		for len(left) > 0 {
			at, waits := m.membership(left[0])
			if waits {
				return false, nil
			}
			if at.Port.Valid() {
				stuck = append(stuck, at)
			}
			left = left[1:]
		}
		if published == 0 { // callers go on to read the snapshot
			published = m.publisher.demand()
		}
		stuck = slices.DeleteFunc(stuck, func(at program.Place) bool { return !m.troubles.Failing(at) })
		return m.publisher.count >= published && !m.publisher.handing, m.stuck(stuck)
	})
}

func (m *master) distrustHearsay(r fabric.PortRef) {
	for _, end := range [...]fabric.PortRef{r, m.f.Port(r).Peer} {
		if m.keys.Hearsay[end] {
			m.f.EditPort(end).Tables = nil
			m.ports.Touch(end)
			m.s.Later(smp.Activate, func() {})
		}
	}
}

// membership says whether a port's keys are still on their way, and otherwise where they are stuck, if anywhere.
func (m *master) membership(r fabric.PortRef) (stuck program.Place, waits bool) {
	if !m.f.Has(r) || m.f.Port(r).LID == 0 || m.keys.Holds(r) && m.virtual.Holds(r) {
		return stuck, false
	}
	if at := program.VirtualPlace(r); m.troubles.Stubborn(at) {
		return at, false
	}
	for _, end := range [...]fabric.PortRef{r, m.f.Port(r).Peer, m.keys.Awaits(r)} {
		if at := (program.Place{Port: end, Attribute: iba.AttrPKeyTable}); m.troubles.Stubborn(at) {
			return at, false
		}
	}
	return stuck, true
}

func owners(f *fabric.Fabric, guids []iba.GUID) (ports []fabric.PortRef) {
	for _, guid := range guids {
		if e := f.ByGUID(guid); e.Valid() {
			ports = append(ports, e.PortRef)
		}
	}
	return ports
}

// AwaitDrains calls done once the switches have routes that follow the drains, or a stubborn one keeps traffic on a drained link.
func (g Goals) AwaitDrains(done func(error)) {
	g.await(done, func(m *master) (bool, error) {
		if m.steering.due || !m.quiet(smp.Join) || m.publisher.behind() || m.groups.busy() || m.sweeper.verify && m.s.Prompt(smp.Audit.Priority) > 0 {
			return false, nil
		}
		if m.router.err != nil {
			return true, m.router.err
		}
		if !m.usesDrains() {
			return true, nil
		}
		if m.s.Awaited(smp.Rebalance.Priority) > 0 || m.troubles.Hopeful() {
			return false, nil
		}
		return true, m.stuckRoutes()
	})
}

// usesDrains reports whether an entry that has yet to be confirmed may still send traffic over a drained link.
func (m *master) usesDrains() (uses bool) {
	drained, held := m.policy.changes.DrainedPorts(m.f), m.unicast.Held()
	for r := range drained {
		uses = uses || m.multicast.Pending(r.Node)
	}
	held.EachPending(func(sw fabric.NodeIndex, lid iba.LID) bool {
		uses = uses || m.f.Owner(lid).Num != 0 && held.Meets(sw, lid, func(out fabric.PortRef) bool { return drained[out] })
		return !uses
	})
	return uses
}
