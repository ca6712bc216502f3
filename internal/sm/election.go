package sm

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/smp"
	"github.com/heddle-fabric/heddle/internal/subnet"
	"github.com/heddle-fabric/heddle/mad"
)

// errOutranked ends a term: another manager is to be master.
var errOutranked = errors.New("another manager is master")

// govern reads the subnet, and manages it whenever no other manager does.
func (m *Manager) govern(ctx context.Context) error {
	if err := m.mux.Port().SetIsSM(true); err != nil {
		return err
	}
	if err := m.loadChanges(); err != nil {
		return err
	}
	for {
		m.enter(iba.SMDiscovering)
		t := m.newTerm(ctx)
		err := t.survey()
		if err == nil {
			m.enter(iba.SMMaster)
			err = t.rule()
		}
		if !errors.Is(err, errOutranked) || m.Settings().Once {
			return err
		}
		m.enter(iba.SMStandby)
		m.log.Info(err.Error() + "; writing nothing")
		t.publish()
		if err := m.idle(ctx, m.Settings().SMInfoPollingTimeout); err != nil {
			return err
		}
	}
}

// idle waits while there is no subnet to manage. Work is dropped, since the
// next survey reads everything.
func (m *Manager) idle(ctx context.Context, d time.Duration) error {
	for end := time.After(d); ; {
		select {
		case <-m.inbox.ready:
			w := m.inbox.take()
			if w.reload {
				m.reloadSettings()
			}
			w.finish()
		case <-end:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (m *Manager) enter(state iba.SMState) {
	m.updateStatus(func(s *Status) { s.State, s.Since, s.Up = state, time.Now(), false })
	m.log.Info(fmt.Sprintf("Entering %v state", state), "event", "state")
}

// SetPriority changes the manager's priority.
func (m *Manager) SetPriority(priority uint8) {
	m.updateStatus(func(s *Status) { s.Priority = priority })
}

func (m *Manager) smInfo() iba.SMInfo {
	s := m.Status()
	return iba.SMInfo{GUID: s.GUID, ActCount: uint32(s.SMPs.Sent), Priority: s.Priority, State: s.State}
}

func (m *Manager) answerSMInfo(_ mad.Address, request *iba.SMP) {
	var asker iba.SMInfo
	info := m.smInfo()
	if key := m.Settings().SMKey; asker.Decode(request.Data[:]) == nil && asker.SMKey == key {
		info.SMKey = key
	}
	request.Answer(0)
	info.Append(request.Data[:0])
}

// meetManagers asks the managers on those nodes who they are. It comes before
// the Sets of a pass, and returns errOutranked if there are to be none.
func (t *term) meetManagers(nodes []fabric.NodeIndex) (outranked error) {
	self := t.smInfo()
	for _, i := range nodes {
		for num := range t.f.Nodes[i].Ports {
			r := fabric.PortRef{Node: i, Num: uint8(num)}
			if r == t.f.Origin || !t.f.IsEndPort(r) || !t.f.Port(r).Info.CapabilityMask.Has(iba.CapIsSM) {
				continue
			}
			asker := iba.SMInfo{GUID: self.GUID, SMKey: t.Settings().SMKey}
			t.s.Do(iba.MethodGet, smp.Op{Port: r, Attribute: iba.AttrSMInfo, Optional: true}, asker.Append(nil), func(data []byte, err error) {
				var info iba.SMInfo
				if err != nil || info.Decode(data) != nil {
					return
				}
				t.managers[r] = subnet.Manager{Port: r, Info: info}
				if info.State == iba.SMMaster && !t.Settings().IgnoreOtherSM {
					outranked = fmt.Errorf("%w: %s", errOutranked, t.f.PortName(r))
				}
			})
		}
	}
	return errors.Join(t.s.Wait(), outranked)
}
