package reconcile

import (
	"slices"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/agenda"
	"github.com/heddle-fabric/heddle/internal/discover"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/program"
	"github.com/heddle-fabric/heddle/internal/smp"
)

// congestionPatience bounds the wait of SUBNET UP for devices that are slow to take their congestion control.
const congestionPatience = time.Second

// congestion says when end ports get their settings of congestion control: after all other work.
type congestion struct {
	Config
	*program.Congestion
	s        *smp.Session
	gates    *gates
	reporter *reporter

	patience *agenda.Timer
	changed  bool // the findings, since they were last told
	told     []fabric.Finding
}

func newCongestion(cfg Config, s *smp.Session, g *gates, rep *reporter) *congestion {
	c := &congestion{Config: cfg, Congestion: program.NewCongestion(s, cfg.Agenda), s: s, gates: g, reporter: rep}
	c.Changed = func() { c.changed = true }
	return c
}

func (c *congestion) adopt() {
	if c.s.Withhold == nil {
		c.Adopt(&c.Board.Settings().Options)
	}
}

// take has the devices written that may have restarted.
func (c *congestion) take(changes *discover.Changes) {
	for _, link := range changes.Down {
		c.Forget(link.A)
		c.Forget(link.B)
	}
	for _, i := range changes.Lost {
		c.Forget(fabric.PortRef{Node: i})
	}
	for _, link := range changes.Up {
		c.Touch(link.A)
		c.Touch(link.B)
	}
	for _, sw := range slices.Concat(changes.Appeared, changes.Reset) {
		c.Touch(fabric.PortRef{Node: sw})
	}
	for _, r := range changes.Revived {
		c.Touch(r)
	}
}

// advance reports whether a bring-up has to wait. A manager that is to exit then waits for every device.
func (c *congestion) advance(rested, up bool) (waits bool) {
	if rested {
		c.Admit(c.reachable)
	}
	c.Advance(c.sl)
	busy := (c.changed || rested && !up) && c.Busy()
	if c.changed && !busy {
		c.tell()
		return !up // for the snapshot that has them
	}
	if up || !busy {
		return false
	}
	if c.patience == nil {
		c.patience = c.Agenda.After(congestionPatience, func() {})
	}
	return c.patience.Pending() || c.Board.Settings().Once
}

func (c *congestion) tell() {
	findings := c.Findings()
	c.reporter.findings(slices.DeleteFunc(slices.Clone(findings), func(found fabric.Finding) bool { return slices.Contains(c.told, found) }))
	c.changed, c.told = false, findings
	c.gates.publisher.demand()
}

func (c *congestion) reachable(r fabric.PortRef) bool {
	f := c.s.Fabric
	return f.Port(r).LID != 0 && (r.Num == 0 || f.IsActive(r)) && c.gates.Routed() && c.gates.connects(r)
}

func (c *congestion) sl(to iba.LID) iba.SL {
	sl := c.Board.Settings().SMSL
	if lanes := c.gates.ports.Lanes; lanes != nil {
		return lanes.PathSL(c.s.Fabric.Origin, to, sl)
	}
	return sl
}
