package sm

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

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
	for _, p := range t.allPeers() {
		t.locate(p)
	}
	v := &view{paths: t.s.Paths.Clone(), Snapshot: subnet.Snapshot{
		Version: 1, Taken: time.Now(), Fabric: t.f.Clone(), Settings: t.Settings(),
		Managers: t.listManagers(t.f), Findings: t.findings(),
	}}
	if last := t.current.Load(); last != nil {
		v.Version += last.Version
	}
	if t.routing != nil {
		v.Routing, v.Partitions = t.routing, t.partitions
		t.publishSA(&v.Snapshot)
	}
	t.current.Store(v)
	return &v.Snapshot
}

// republish brings the managers and the settings in the snapshot up to date, between terms.
func (m *Manager) republish() {
	if last := m.current.Load(); last != nil {
		v := *last
		v.Version, v.Settings, v.Managers = v.Version+1, m.Settings(), m.listManagers(v.Fabric)
		m.current.Store(&v)
	}
}

func (m *Manager) hasOpenReads(f *fabric.Fabric) bool {
	return m.Settings().MKeyProtectionLevel < 2 && f.Origin.Valid() && f.Port(f.Origin).Info.MKeyProtectBits < 2
}

func (m *Manager) newSession(ctx context.Context, f *fabric.Fabric, paths *smp.Paths) *smp.Session {
	s := smp.NewSession(ctx, m.client, f, paths)
	// Until our own port has been read, an earlier configuration may still be on the ports.
	s.Keys, s.OpenReads = &m.keys, m.hasOpenReads(f)
	return s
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
