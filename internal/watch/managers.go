package watch

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/agenda"
	"github.com/heddle-fabric/heddle/internal/discover"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/inspect"
	"github.com/heddle-fabric/heddle/internal/smp"
	"github.com/heddle-fabric/heddle/internal/subnet"
)

const (
	managerPause = 2 * time.Second
	groupPause   = 30 * time.Second
	// managerPatience lets a handover pass, and a manager that is busy for a moment.
	managerPatience = 5 * time.Second
	slowSA          = time.Second
	// mostManagers keeps a fabric full of hosts that claim to be managers from flooding VL15.
	mostManagers = 32
)

// A managerReport is what the managers and the SA have last said.
type managerReport struct {
	managers   []subnet.Manager
	groups     []iba.MCMemberRecord
	groupsRead time.Time
	response   time.Duration // the SA's; 0 if it gave none
	faults     []inspect.Fault
}

// managers asks each manager for its state, and the SA for one path.
type managers struct {
	s         *smp.Session
	scheduler *smp.Scheduler
	explorer  *discover.Explorer
	agenda    *agenda.Agenda
	sa        *saClient
	heard     func()

	report managerReport
	since  map[inspect.FaultKind]time.Time // when each kind of fault began; nil before the first poll has ended
	first  func()
}

// start calls first once the first poll has ended.
func (m *managers) start(first func()) {
	m.first = first
	m.poll()
}

func (m *managers) poll() {
	f := m.s.Fabric
	m.findNamed()
	var answered []subnet.Manager
	var silent []string
	asked, left := 0, 1
	count := func() {
		left--
		if left == 0 {
			slices.SortFunc(answered, func(a, b subnet.Manager) int { return a.Port.Compare(b.Port) })
			m.report.managers = answered
			m.askSA(election(f, answered, silent))
		}
	}
	for r, p := range f.EndPorts() {
		path, reachable := m.s.Paths.To(f, r)
		if !p.Info.CapabilityMask.Has(iba.CapIsSM) || !reachable || asked == mostManagers {
			continue
		}
		request, name := smp.Direct{Method: iba.MethodGet, Attribute: iba.AttrSMInfo, Path: path}, inspect.PlaceOf(f, r).String()
		if m.s.Keys != nil {
			request.Key, _ = m.s.Keys.Key(p.GUID, smp.Hop{}, 0)
		}
		asked, left = asked+1, left+1
		m.scheduler.Ask(request, func(data []byte, err error) {
			var info iba.SMInfo
			if err == nil && info.Decode(data) == nil {
				info.SMKey, info.ActCount = 0, 0
				answered = append(answered, subnet.Manager{Port: r, Info: info})
			} else {
				silent = append(silent, name+" announces a manager that does not answer")
				m.explorer.Recheck(r, smp.Routine)
			}
			count()
		})
	}
	count()
}

// findNamed reads again the ports that others name as their master, though they announced no manager when last read.
func (m *managers) findNamed() {
	f, named := m.s.Fabric, map[fabric.PortRef]bool{}
	for _, p := range f.EndPorts() {
		if at := f.ByLID(p.Info.MasterSMLID); at.Valid() && !named[at] && len(named) < mostManagers && !f.Port(at).Info.CapabilityMask.Has(iba.CapIsSM) {
			named[at] = true
			m.explorer.Recheck(at, smp.Routine)
		}
	}
}

func election(f *fabric.Fabric, answered []subnet.Manager, silent []string) []inspect.Fault {
	var masters []string
	others := slices.Sorted(slices.Values(silent))
	for _, m := range answered {
		if m.Info.State == iba.SMMaster {
			masters = append(masters, fmt.Sprintf("%v, with priority %d", inspect.PlaceOf(f, m.Port), m.Info.Priority))
		} else {
			others = append(others, fmt.Sprintf("%v is %v", inspect.PlaceOf(f, m.Port), m.Info.State))
		}
	}
	switch {
	case len(masters) > 1:
		return []inspect.Fault{{Kind: inspect.TwoMasters, Text: "Each of these is MASTER: " + strings.Join(masters, "; ")}}
	case len(masters) == 1:
		return nil
	case len(others) == 0:
		return []inspect.Fault{{Kind: inspect.NoMaster, Text: "No port announces a manager"}}
	}
	return []inspect.Fault{{Kind: inspect.NoMaster, Text: strings.Join(others, "; ")}}
}

func (m *managers) askSA(faults []inspect.Fault) {
	f := m.s.Fabric
	to, known := saAddress(f)
	if !known || len(faults) > 0 && faults[0].Kind == inspect.NoMaster {
		m.report.response = 0
		m.conclude(faults)
		return
	}
	own, ctx, wantsGroups := f.Port(f.Origin).LID, m.agenda.Context(), m.agenda.Now().Sub(m.report.groupsRead) >= groupPause
	m.agenda.Beside(func() func() {
		_, took, err := m.sa.path(ctx, to, own, own)
		var groups []iba.MCMemberRecord
		listed := false
		if err == nil && took < slowSA && wantsGroups {
			var refusal error
			groups, refusal = m.sa.groups(ctx, to)
			listed = refusal == nil
		}
		return func() {
			m.report.response = max(took, time.Nanosecond)
			switch {
			case err != nil:
				m.report.response = 0
				faults = append(faults, inspect.Fault{Kind: inspect.SASilent, Text: fmt.Sprintf("Get(PathRecord) to LID %d: %v", to.LID, err)})
			case took >= slowSA:
				faults = append(faults, inspect.Fault{Kind: inspect.SASlow, Text: fmt.Sprintf("Get(PathRecord) to LID %d took %v", to.LID, took.Round(time.Millisecond))})
			case listed:
				m.report.groups, m.report.groupsRead = groups, m.agenda.Now()
			case wantsGroups:
				m.report.groupsRead = m.agenda.Now()
			}
			m.conclude(faults)
		}
	})
}

// conclude reports the faults that have lasted. Those of the first poll may have lasted for any time.
func (m *managers) conclude(faults []inspect.Fault) {
	now, before := m.agenda.Now(), m.since
	m.since, m.report.faults = map[inspect.FaultKind]time.Time{}, nil
	for _, fault := range faults {
		began, known := before[fault.Kind]
		if !known && before != nil {
			began = now
		}
		m.since[fault.Kind] = began
		if now.Sub(began) >= managerPatience {
			m.report.faults = append(m.report.faults, fault)
		}
	}
	m.heard()
	m.agenda.After(managerPause, m.poll)
	if before == nil {
		m.first()
	}
}

func (r *managerReport) lastMLID() (last iba.LID) {
	for i := range r.groups {
		last = max(last, r.groups[i].MLID)
	}
	return last
}
