package sm

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/sm/election"
	"github.com/heddle-fabric/heddle/internal/smp"
	"github.com/heddle-fabric/heddle/mad"
)

// promptMark follows SMInfo, in bytes that other managers ignore and send as
// zero. It says that the sender is a heddle.
const (
	promptMark   = "heddle"
	promptOffset = iba.SMPDataSize - len(promptMark)
)

// A claim is what a manager says of itself.
type claim struct {
	iba.SMInfo
	prompt bool
}

func readClaim(data *[iba.SMPDataSize]byte) (c claim) {
	_ = c.Decode(data[:]) // SMInfo fits in an SMP
	c.prompt = bytes.HasSuffix(data[:], []byte(promptMark))
	return c
}

func (c claim) candidate() election.Candidate {
	return election.Candidate{GUID: c.GUID, Priority: c.Priority, State: c.State, Prompt: c.prompt}
}

func writeClaim(data *[iba.SMPDataSize]byte, info iba.SMInfo) {
	clear(data[:])
	info.Append(data[:0])
	copy(data[promptOffset:], promptMark)
}

// smInfo describes us, without the key.
func (m *Manager) smInfo() iba.SMInfo {
	s := m.Status()
	if m.walledIn.Load() {
		s.State = iba.SMNotActive // so that nobody leaves the subnet to us, and a master tells us its keys
	}
	return iba.SMInfo{GUID: s.GUID, ActCount: uint32(s.SMPs.Sent), Priority: s.Priority, State: s.State}
}

func (m *Manager) allows(guid iba.GUID) bool {
	o := m.Settings()
	return guid != m.cfg.Port.GUID() && (o.AllowedSMGUIDs == nil || slices.Contains(o.AllowedSMGUIDs, guid))
}

// distrust says why a manager has no say in the election, or is nil.
func (m *Manager) distrust(c claim) error {
	switch key := m.Settings().SMKey; {
	case !m.allows(c.GUID):
		return errors.New("it is not in allowed_sm_guids")
	case key != 0 && c.SMKey != key:
		return errors.New("it does not show our sm_key")
	case c.State > iba.SMMaster:
		return fmt.Errorf("its state is %v", c.State)
	}
	return nil
}

// answerSMInfo turns a request into its response, and reports whether to send it.
// OpenSM asks without a key and ignores a manager that does not show it, so only
// our M_Key can keep the SM_Key from a host.
func (m *Manager) answerSMInfo(request *iba.SMP) bool {
	asker, opens, o := readClaim(&request.Data), m.keys.Opens(request.MKey), m.Settings()
	if !opens && (request.Method == iba.MethodSet || o.MKeyProtectionLevel > 1 && !asker.prompt) {
		return false
	}
	info, status := m.smInfo(), iba.Status(0)
	if request.Method == iba.MethodSet {
		if m.distrust(asker) != nil {
			return false
		}
		status = m.obey(election.Told{Modifier: request.Modifier, By: asker.candidate()})
	} else if asker.prompt && opens {
		m.overhear(asker)
	}
	if opens {
		info.SMKey = o.SMKey
	}
	request.Answer(status)
	writeClaim(&request.Data, info)
	return true
}

func (m *Manager) obey(told election.Told) iba.Status {
	e := &m.elector
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.base == nil || m.Settings().IgnoreOtherSM || !e.machine.Accepts(told) {
		return iba.StatusInvalidField
	}
	if told.Modifier == iba.SMHandover {
		if e.handedBy == told.By.GUID && e.action.Task == election.Survey {
			return 0 // our answer was lost
		}
		m.log.Info(m.nameOfPeer(told.By.GUID)+" has handed over", "event", "handover")
		e.succeeds, e.handedBy = true, told.By.GUID
		// The old master is a standby by now, and takes an ACKNOWLEDGE only from one.
		base := e.base
		m.besideElection(func() { _ = m.tell(base, told.By.GUID, iba.SMAcknowledge, iba.SMStandby) })
	}
	m.step(told)
	return 0
}

// besideElection starts a goroutine that govern waits for. It needs the elector's lock.
func (m *Manager) besideElection(run func()) {
	if base := m.elector.base; base != nil && base.Err() == nil {
		m.elector.pollers.Go(run)
	}
}

// overhear takes a heddle's poll as a hint to ask it in turn.
func (m *Manager) overhear(asker claim) {
	e := &m.elector
	e.mu.Lock()
	p := e.peers[asker.GUID]
	known, _ := e.machine.Peer(asker.GUID)
	e.mu.Unlock()
	if p == nil && asker.State == iba.SMMaster && m.allows(asker.GUID) {
		m.keys.Unplugged(asker.GUID) // its cable may have moved while its port hid behind its key
		m.resurvey()
		m.search() // that master may be waiting for us to hand over
	} else if p != nil && known != asker.candidate() {
		p.poke()
	}
}

// An address is the two ways to a manager.
type address struct {
	path smp.Path
	port uint8
	lid  iba.LID
}

// exchange sends a manager's port one SMP, and returns the data of the answer.
func (m *Manager) exchange(ctx context.Context, request *iba.SMP, how mad.Request) (*[iba.SMPDataSize]byte, error) {
	if how.To.LID != iba.PermissiveLID {
		request.Class, request.HopCount, request.DrSLID, request.DrDLID, request.InitialPath = iba.ClassSMP, 0, 0, 0, [64]byte{}
	}
	how.MAD = request.Append(nil)
	reply, err := m.client.Call(ctx, how)
	if err == nil {
		err = request.Decode(reply)
	}
	if err == nil && request.Outcome() != 0 {
		err = request.Outcome()
	}
	return &request.Data, err
}

var directed = mad.Address{LID: iba.PermissiveLID}

// ask gets a manager's SMInfo. The SM_Key stays out of the request, since the
// port may be anyone's.
func (m *Manager) ask(ctx context.Context, guid iba.GUID, path smp.Path, key iba.Key, how mad.Request) (claim, error) {
	var request iba.SMP
	request.Address(iba.MethodGet, iba.AttrSMInfo, 0, string(path))
	request.MKey, how.Target = key, uint64(guid)
	writeClaim(&request.Data, m.smInfo())
	data, err := m.exchange(ctx, &request, how)
	if c := readClaim(data); err != nil || c.GUID == guid {
		return c, err
	}
	return claim{}, errors.New("another port answers")
}

// tell sends a trusted manager a Set(SMInfo), in which we claim the given state.
func (m *Manager) tell(ctx context.Context, guid iba.GUID, modifier uint32, state iba.SMState) error {
	p := m.peer(guid)
	if p == nil {
		return smp.ErrNoPath
	}
	var request iba.SMP
	known, info := p.known(), m.smInfo()
	request.Address(iba.MethodSet, iba.AttrSMInfo, modifier, string(known.path))
	request.MKey, info.SMKey, info.State = known.key, m.Settings().SMKey, state
	writeClaim(&request.Data, info)
	_, err := m.exchange(ctx, &request, mad.Request{To: directed, Urgent: true})
	return err
}
