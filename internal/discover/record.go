package discover

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/smp"
)

// A record makes the changes to the fabric, and notes them.
type record struct {
	Changes
	s        *smp.Session
	f        *fabric.Fabric
	findings map[fabric.PortRef]fabric.Finding
	twins    map[fabric.NodeIndex]bool // switches whose GUID another device has too
	blind    error
	cuts     bool               // links have gone since the last prune
	loose    []fabric.PortRef   // their ends
	absent   []fabric.NodeIndex // the longest absent first; some may be back
}

// keptAbsent is how many absent nodes are remembered before new ones take their
// places, so that a device that keeps changing its GUID cannot exhaust memory.
const keptAbsent = 4096

// admit returns the node that info describes, adding or reviving it.
func (rec *record) admit(info *iba.NodeInfo) fabric.NodeIndex {
	i := rec.f.ByNodeGUID(info.NodeGUID)
	switch n := rec.f.Nodes[i]; {
	case i == 0:
		i = rec.place(info)
	case !n.Absent:
		rec.refresh(i, info)
		return i
	default:
		rec.f.Replace(i, *info)
		rec.f.Edit(i).Description = n.Description
		rec.absent = slices.DeleteFunc(rec.absent, func(other fabric.NodeIndex) bool { return other == i })
	}
	rec.Appeared, rec.Edited = append(rec.Appeared, i), true
	return i
}

func (rec *record) place(info *iba.NodeInfo) fabric.NodeIndex {
	// Whoever is told of a loss may still look at the node.
	if len(rec.absent) <= keptAbsent+len(rec.Lost) {
		return rec.f.Add(*info)
	}
	i := rec.absent[0]
	rec.absent = rec.absent[1:]
	rec.f.Replace(i, *info)
	return i
}

// refresh takes in what new firmware may have changed about a known node.
func (rec *record) refresh(i fabric.NodeIndex, info *iba.NodeInfo) {
	if rec.f.Nodes[i].Info.SystemImageGUID != info.SystemImageGUID {
		rec.f.Edit(i).Info.SystemImageGUID, rec.Edited = info.SystemImageGUID, true
	}
	if rec.f.Nodes[i].Info.PartitionCap != info.PartitionCap {
		rec.f.Edit(i).Info.PartitionCap = info.PartitionCap
		rec.forgetTables(i)
	}
}

func (rec *record) forgetTables(i fabric.NodeIndex) {
	for r := range rec.f.PortsOf(i) {
		rec.s.Invalidate(r)
		rec.f.EditPort(r).Tables = nil
		rec.Differing = append(rec.Differing, r)
	}
	rec.Edited = true
}

// reset forgets what a switch's tables hold.
func (rec *record) reset(sw fabric.NodeIndex) {
	if !slices.Contains(rec.Reset, sw) {
		rec.Reset = append(rec.Reset, sw)
		rec.forgetTables(sw)
	}
}

func (rec *record) describe(i fabric.NodeIndex, text string) {
	if rec.f.Nodes[i].Description != text {
		rec.f.Edit(i).Description, rec.Edited = text, true
	}
}

// port records a port's PortInfo, and reports whether anything that matters was known otherwise.
func (rec *record) port(r fabric.PortRef, info *iba.PortInfo) (differs bool) {
	p := rec.f.Port(r)
	was, end := p.Info, rec.f.Port(rec.f.EndPort(r)).Info
	if r == rec.f.EndPort(r) {
		end = info
	}
	width, speed := info.LinkWidthActive, info.Speed(end)
	if speed == iba.QDR && p.Speed == iba.FDR10 && p.Peer.Valid() {
		speed = iba.FDR10 // only a vendor attribute tells them apart
	}
	if width != p.Width || speed != p.Speed {
		rec.Retrained = rec.Retrained || p.Peer.Valid()
		p = rec.f.EditPort(r)
		p.Width, p.Speed = width, speed
	}
	same := *info
	same.LocalPortNum = was.LocalPortNum // of the port that the request came in by
	if same == *was && was.PortState != iba.PortStateNoChange {
		return false
	}
	rec.f.SetInfo(r, info)
	rec.Edited = true
	return true
}

// knownPort is port for one that was read before.
func (rec *record) knownPort(r fabric.PortRef, info *iba.PortInfo) {
	was := rec.f.Port(r).Info
	if !rec.port(r, info) {
		return
	}
	rec.Differing = append(rec.Differing, r)
	// A Set of ours may have been taken, though it was not confirmed.
	ours := info.LID == rec.f.Port(r).LID && info.LID != 0 && info.MasterSMLID == rec.f.Port(rec.f.Origin).LID
	if r.Num == 0 && !ours && (info.LID != was.LID || info.MasterSMLID != was.MasterSMLID) {
		rec.reset(r.Node)
		if info.MasterSMLID != 0 && info.MasterSMLID != rec.f.Port(rec.f.Origin).LID {
			rec.Usurped = r.Node
		}
	}
}

// join records a link.
func (rec *record) join(a, b fabric.PortRef) {
	if rec.f.Port(a).Peer != b {
		rec.disown(a, b)
		for _, r := range [...]fabric.PortRef{a, b} {
			rec.cut(r)
			if rec.f.Port(r).Tables != nil {
				rec.f.EditPort(r).Tables = nil
			}
		}
		rec.f.Link(a, b)
		rec.Up, rec.Edited = append(rec.Up, fabric.Link{A: a, B: b}), true
		if rec.f.IsTrunk(a) && !(rec.s.Paths.Has(a.Node) && rec.s.Paths.Has(b.Node)) {
			rec.s.Paths.Reconsider() // it leads past a silent switch, or to one that has just lost its last link
		}
	}
	rec.clear(a)
	rec.clear(b)
}

// disown reports the link recorded at r, if it is not the one to peer and r's
// switch has a twin: that link leads to the twin.
func (rec *record) disown(r, peer fabric.PortRef) {
	if recorded := rec.f.Port(r).Peer; rec.twins[r.Node] && recorded.Valid() && recorded != peer {
		rec.leaveOut(fabric.DuplicateGUID, recorded, fmt.Sprintf("the switch on %s has GUID %v, and so has %s",
			rec.f.PortName(recorded), rec.f.Nodes[r.Node].Info.NodeGUID, rec.f.Name(r.Node)))
	}
}

// cut records that the link at r has gone.
func (rec *record) cut(r fabric.PortRef) {
	link := fabric.Link{A: r, B: rec.f.Port(r).Peer}
	if !link.B.Valid() {
		return
	}
	rec.s.Invalidate(link.A)
	rec.s.Invalidate(link.B)
	rec.s.Paths.Cut(link)
	rec.f.Unlink(r)
	rec.Down, rec.loose, rec.cuts, rec.Edited = append(rec.Down, link), append(rec.loose, link.A, link.B), true, true
	rec.OwnLinkLost = rec.OwnLinkLost || link.A == rec.f.Origin || link.B == rec.f.Origin
}

// report records a finding.
func (rec *record) report(kind fabric.FindingKind, r fabric.PortRef, text string) {
	if rec.findings[r].Kind != kind {
		rec.findings[r] = fabric.Finding{Kind: kind, Port: r, Text: text}
		rec.Findings, rec.Edited = append(rec.Findings, rec.findings[r]), true
	}
}

// leaveOut records a finding about whatever is cabled to r, and cuts that off.
func (rec *record) leaveOut(kind fabric.FindingKind, r fabric.PortRef, text string) {
	rec.cut(r)
	rec.report(kind, r, text)
}

// clear ends the finding at a port.
func (rec *record) clear(r fabric.PortRef) {
	found, ok := rec.findings[r]
	if !ok {
		return
	}
	delete(rec.findings, r)
	rec.Edited = true
	if found.Kind == fabric.SilentPort {
		rec.Revived = append(rec.Revived, cmp.Or(rec.f.Port(r).Peer, r))
	}
}

// prune removes whatever no links lead to any more.
func (rec *record) prune() {
	rec.s.Paths.Refresh(rec.f)
	if !rec.cuts {
		return
	}
	lost := len(rec.Lost)
	for sw := range rec.f.Switches() {
		if !rec.s.Paths.Cabled(sw) {
			rec.remove(sw)
		}
	}
	for _, r := range rec.loose {
		if !rec.f.Has(r) || rec.f.Nodes[r.Node].IsSwitch() || rec.f.IsEndPort(r) {
			continue
		}
		rec.f.SetLID(r, 0, 0)
		if r.Node != rec.f.Origin.Node && !slices.ContainsFunc(rec.f.Nodes[r.Node].Ports, func(p fabric.Port) bool { return p.Peer.Valid() }) {
			rec.remove(r.Node)
		}
	}
	rec.cuts, rec.loose = false, nil
	if len(rec.Lost) > lost {
		maps.DeleteFunc(rec.findings, func(r fabric.PortRef, _ fabric.Finding) bool { return rec.f.Nodes[r.Node].Absent })
		rec.s.Paths.Refresh(rec.f)
	}
}

func (rec *record) remove(i fabric.NodeIndex) {
	rec.s.Abandon(i)
	for r := range rec.f.PortsOf(i) {
		rec.cut(r)
	}
	rec.f.Remove(i)
	rec.s.Paths.SetTransit(i, smp.Trusted)
	delete(rec.twins, i)
	rec.Lost, rec.absent = append(rec.Lost, i), append(rec.absent, i)
}
