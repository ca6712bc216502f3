package sm

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/smp"
	"github.com/heddle-fabric/heddle/internal/subnet"
)

// A view is a snapshot with the directed routes that let another goroutine reach its devices.
type view struct {
	subnet.Snapshot
	paths *smp.Paths
}

// publish gives readers the subnet as it now is.
func (t *term) publish() *subnet.Snapshot {
	v := &view{paths: t.s.Paths.Clone(), Snapshot: subnet.Snapshot{
		Version: 1, Taken: time.Now(), Fabric: t.f.Clone(), Settings: t.Settings(),
		Managers: t.listManagers(), Findings: t.findings(),
	}}
	if last := t.current.Load(); last != nil {
		v.Version += last.Version
	}
	if t.routing != nil && t.Status().State == iba.SMMaster {
		v.Routing, v.Partitions = t.routing, t.partitions
		t.publishSA(&v.Snapshot)
	}
	t.current.Store(v)
	return &v.Snapshot
}

func (t *term) listManagers() []subnet.Manager {
	maps.DeleteFunc(t.managers, func(r fabric.PortRef, _ subnet.Manager) bool {
		return int(r.Num) >= len(t.f.Nodes[r.Node].Ports) || !t.f.IsEndPort(r) || !t.f.Port(r).Info.CapabilityMask.Has(iba.CapIsSM)
	})
	others := slices.SortedFunc(maps.Values(t.managers), func(a, b subnet.Manager) int { return cmp.Compare(a.Info.GUID, b.Info.GUID) })
	return slices.Insert(others, 0, subnet.Manager{Port: t.f.Origin, Info: t.smInfo()})
}

func (t *term) findings() []fabric.Finding {
	findings := slices.AppendSeq(t.explorer.Findings(), maps.Values(t.troubles.refused))
	for _, r := range t.unserved {
		if t.f.IsEndPort(r) {
			findings = append(findings, fabric.Finding{Kind: fabric.NoLID, Port: r, Text: t.f.PortName(r) + " has no LID: the subnet has none left"})
		}
	}
	if t.partitions != nil {
		for o := range t.partitions.Overflows() {
			findings = append(findings, fabric.Finding{Kind: fabric.PKeyOverflow, Port: o.Port, Text: t.f.PortName(o.Port) + ": " + o.String()})
		}
	}
	slices.SortStableFunc(findings, func(a, b fabric.Finding) int {
		return cmp.Or(cmp.Compare(a.Port.Node, b.Port.Node), cmp.Compare(a.Port.Num, b.Port.Num))
	})
	return findings
}
