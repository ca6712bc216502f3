package reconcile

import (
	"errors"
	"fmt"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/discover"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/plan"
	"github.com/heddle-fabric/heddle/internal/plan/route"
	"github.com/heddle-fabric/heddle/internal/sm/mirror"
	"github.com/heddle-fabric/heddle/internal/smp"
)

// linkPoll is how often our own port is read while it has no link, when no trap can come.
const linkPoll = 250 * time.Millisecond

const ownLinkLost = "our own link has been down"

// A Seed is what the last master had confirmed, seen from our own port.
type Seed struct {
	mirror.Holdings
	// Router, unless nil, has adopted those very tables, under Options.
	Router  *plan.Router
	Options route.Options
}

// ErrIsolated is wrapped by the error of a survey that cannot get past the device on our own link.
var ErrIsolated = errors.New("the device on the local port cannot be read")

type isolated struct{ text string }

func (w isolated) Error() string { return w.text }
func (isolated) Unwrap() error   { return ErrIsolated }

// A survey reads the subnet until that has worked once.
type survey struct {
	Config
	s        *smp.Session
	explorer *discover.Explorer
	reporter *reporter
	seed     *Seed

	began   time.Time
	reading bool
	ended   bool // and has worked
	vendor  []discover.VendorPort
	unknown map[fabric.NodeIndex]bool // switches whose tables the seed is wrong about
	edited  bool                      // the topology has changed
}

func (sv *survey) begin() {
	sv.began, sv.reading, sv.unknown = sv.Agenda.Now(), true, map[fabric.NodeIndex]bool{}
	if sv.seed == nil {
		if sv.LastMaster != 0 && needsNeighbors(sv.Board.Settings()) {
			sv.Keys.Unplugged(sv.LastMaster) // it may be alive on another cable, behind its key
		}
		sv.explorer.Everything(smp.Activate, func(fabric.NodeIndex) {})
		return
	}
	f := sv.s.Fabric
	sv.s.OpenReads = hasOpenReads(sv.Board.Settings(), f)
	sv.explorer.Resume(smp.Activate)
	for _, r := range ManagerPorts(f) {
		sv.explorer.Recheck(r, smp.Activate)
	}
	for i := range f.Present() {
		if sv.seed.Unsure[i]&mirror.Ports != 0 {
			sv.reread(i)
		}
	}
}

func (sv *survey) reread(i fabric.NodeIndex) {
	f := sv.s.Fabric
	for r := range f.PortsOf(i) {
		f.EditPort(r).Tables = nil
		if !f.Nodes[i].IsSwitch() {
			sv.explorer.Recheck(r, smp.Activate)
		}
	}
	sv.explorer.Scan(i, smp.Activate)
}

// take notes what matters of the changes before anything is written.
func (sv *survey) take(c discover.Changes) {
	sv.reporter.findings(c.Findings)
	sv.vendor, sv.edited = append(sv.vendor, c.Vendor...), sv.edited || c.Topology()
	for _, link := range c.Down {
		sv.Keys.Unplugged(sv.s.Fabric.Port(sv.s.Fabric.EndPort(link.B)).GUID)
	}
	for _, nodes := range [][]fabric.NodeIndex{c.Reset, c.Lost} {
		for _, i := range nodes {
			sv.unknown[i] = true
		}
	}
	switch {
	case sv.ended && (c.OwnLinkLost || sv.explorer.Blind() != nil):
		sv.Owner.OutOfDate(ownLinkLost)
	case sv.seed != nil && (c.OwnLinkLost || c.Usurped != 0):
		sv.distrustSeed()
	}
	if len(c.Appeared) > 0 && sv.reading {
		sv.Owner.Progress("discovering", len(sv.s.Fabric.Nodes)-1, 0)
	}
}

func (sv *survey) distrustSeed() {
	f := sv.s.Fabric
	for i := range f.Present() {
		for r := range f.PortsOf(i) {
			f.EditPort(r).Tables = nil
		}
	}
	sv.seed, sv.s.OpenReads = nil, false
	sv.explorer.Everything(smp.Activate, func(fabric.NodeIndex) {})
}

// advance ends an attempt. A silent port could hide a master, so a first survey
// waits for it. The last master has already seen what is behind those of a seed.
func (sv *survey) advance() {
	if !sv.reading || sv.s.Prompt(smp.Audit.Priority) > 0 || sv.seed == nil && sv.s.Awaited(smp.Audit.Priority) > 0 {
		return
	}
	sv.reading = false
	err := sv.fault()
	if errors.Is(err, ErrIsolated) && needsNeighbors(sv.Board.Settings()) {
		sv.Keys.Guess(func(_ iba.GUID, cables int) bool { return cables > 1 })
	}
	sv.ended = err == nil
	sv.Board.Alarm("local_port", err)
	if err != nil {
		sv.seed = nil
		sv.Agenda.After(linkPoll, sv.begin)
	}
	sv.Owner.Surveyed(err)
}

func (sv *survey) fault() error {
	f := sv.s.Fabric
	switch {
	case sv.explorer.Blind() != nil:
		return sv.explorer.Blind()
	case f.Origin.Num == 0 || f.Port(f.Origin).Peer.Valid():
		return nil
	case len(sv.explorer.Findings()) > 0:
		return isolated{sv.explorer.Findings()[0].Text}
	}
	return fmt.Errorf("the local port %v has no link", f.Port(f.Origin).GUID)
}

// tables returns what the seed has of a switch, as far as that can be relied on.
func (sv *survey) tables(sw fabric.NodeIndex) (lft []uint8, mft fabric.MFT) {
	if sv.seed == nil || sv.unknown[sw] || int(sw) >= len(sv.seed.LFT) {
		return nil, nil
	}
	if sv.seed.Unsure[sw]&mirror.Unicast == 0 {
		lft = sv.seed.LFT[sw]
	}
	if sv.seed.Unsure[sw]&mirror.Multicast == 0 {
		mft = sv.seed.MFT[sw]
	}
	return lft, mft
}
