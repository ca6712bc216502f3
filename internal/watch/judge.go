package watch

import (
	"fmt"
	"maps"
	"slices"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/inspect"
	"github.com/heddle-fabric/heddle/internal/plan/partition"
	"github.com/heddle-fabric/heddle/internal/verify"
)

// Judge finds the faults in what a fabric's devices hold. It takes every route
// to use one lane, and every port to have the LID in its PortInfo.
func Judge(f *fabric.Fabric, routes *fabric.Routes, multicast fabric.Multicast) []inspect.Fault {
	return judge(f, InService(f), routes, multicast, nil, func(t verify.Traffic, l loop) []inspect.Fault {
		faults := l.fault(t.Fabric)
		faults[0].Text += ", unless the paths use several lanes, which heddle watch judges"
		return faults
	})
}

// judge leaves it to onLanes what to make of traffic that would close a credit loop on one lane. Any other closes none on several.
func judge(f, serving *fabric.Fabric, routes *fabric.Routes, multicast fabric.Multicast, unread map[fabric.NodeIndex]bool, onLanes func(verify.Traffic, loop) []inspect.Fault) []inspect.Fault {
	var report verify.Report
	var loops, lost []inspect.Fault
	trees, broken := soundTrees(serving, multicast, unread)
	// Adaptive routing leaves the tables in force for whatever is not routed adaptively. Of several tables we have read only one.
	if hidden, _ := f.WithFeatures(fabric.OverrideRoutes &^ fabric.AdaptiveRouting); len(hidden) == 0 {
		report, lost = verify.Routes(serving, routes), virtualBlackHoles(serving, routes, unread)
		found := loop{channels: report.CreditLoop}
		if found.channels == nil && len(trees) > 0 {
			found = loop{channels: verify.MulticastLoop(serving, routes, trees), byGroups: true}
		}
		if found.channels != nil {
			loops = onLanes(verify.Traffic{Fabric: serving, Routes: routes, Groups: trees}, found)
		}
	}
	faults := slices.Concat(duplicateLIDs(serving), duplicateVirtualLIDs(serving), loops, broken, keyMismatches(serving), inactiveLinks(f), overridden(f))
	for _, failure := range report.Failures {
		if unread[failure.At] {
			continue
		}
		fault := inspect.Fault{Kind: inspect.BlackHole, Key: fmt.Sprint(failure.LID), Ports: []fabric.PortRef{{Node: failure.At}, serving.ByLID(failure.LID)}, Text: failure.Describe(serving)}
		if len(unread) == 0 {
			fault.Extent = fmt.Sprintf("Routes fail between %d pairs of hosts, and %d pairs of a host and a switch", report.UnreachablePairs, report.UnreachableSwitchPairs)
		}
		faults = append(faults, fault)
	}
	faults = append(faults, lost...)
	for _, sw := range slices.Sorted(maps.Keys(unread)) {
		if f.Has(fabric.PortRef{Node: sw}) {
			faults = append(faults, inspect.Fault{Kind: inspect.NotJudged, Key: f.Nodes[sw].Info.NodeGUID.String(), Text: f.Name(sw) + " has not shown its tables"})
		}
	}
	return faults
}

func overridden(f *fabric.Fabric) []inspect.Fault {
	switches, features := f.WithFeatures(fabric.OverrideRoutes)
	if len(switches) == 0 {
		return nil
	}
	unjudged := "credit loops, black holes and the balance are not judged"
	if features == fabric.AdaptiveRouting {
		unjudged = "only the static routes are judged, for credit loops and black holes, and the balance is not"
	}
	return []inspect.Fault{{Kind: inspect.NotJudged, Key: "features", Text: fmt.Sprintf("%d switches have %v, so %s", len(switches), features, unjudged)}}
}

// InService returns a copy of a fabric with only the links that are Active, and the LIDs that its ports hold.
func InService(f *fabric.Fabric) *fabric.Fabric {
	serving := f.Clone()
	for a, b := range inspect.Cables(f) {
		if !f.IsActive(a) {
			serving.Unlink(a)
			for _, end := range [...]fabric.PortRef{a, b} {
				serving.SetLID(end, 0, 0)
			}
		}
	}
	adoptLIDs(serving)
	return serving.Clone()
}

// A loop is a cycle of channels, each of which waits for the next.
type loop struct {
	channels   []verify.Channel
	byGroups   bool // the routes alone do not close it
	bySwitches bool // nor do the paths between hosts
}

func (l loop) fault(f *fabric.Fabric) []inspect.Fault {
	fault := inspect.Fault{Kind: inspect.CreditLoop, Ports: []fabric.PortRef{l.channels[0].Port}, Text: fmt.Sprintf("Each of these %d links can wait for the next, and the last for the first", len(l.channels))}
	if l.byGroups {
		fault.Text += ". The unicast routes alone are free of loops, and multicast closes this one"
	}
	if l.bySwitches {
		fault.Kind, fault.Text = inspect.SwitchLoop, fault.Text+". The paths between hosts alone are free of loops"
	}
	onLanes := slices.ContainsFunc(l.channels, func(c verify.Channel) bool { return c.VL != 0 })
	for _, c := range l.channels {
		link := f.PortName(c.Port) + " to " + f.PortName(f.Port(c.Port).Peer)
		if onLanes {
			link += fmt.Sprintf(", on VL %d", c.VL)
		}
		fault.List = append(fault.List, link)
	}
	return []inspect.Fault{fault}
}

// soundTrees returns the MLIDs whose entries form a tree, and a fault for each of the others.
func soundTrees(f *fabric.Fabric, multicast fabric.Multicast, unread map[fabric.NodeIndex]bool) (trees map[iba.LID]fabric.Exits, faults []inspect.Fault) {
	if len(unread) > 0 {
		return nil, nil
	}
	trees = multicast.Exits(f)
	for _, mlid := range slices.Sorted(maps.Keys(trees)) {
		if err := verify.MulticastTree(f, trees[mlid]); err != nil {
			faults = append(faults, inspect.Fault{Kind: inspect.BrokenTree, Key: fmt.Sprint(mlid), Text: fmt.Sprintf("MLID %#04x: %v", uint16(mlid), err)})
			delete(trees, mlid)
		}
	}
	return trees, faults
}

// keyMismatches compares by partition: managers differ in the membership bit that they give a switch's port.
func keyMismatches(f *fabric.Fabric) (faults []inspect.Fault) {
	for guard, far := range inspect.Cables(f) {
		if !enforces(f, guard) {
			guard, far = far, guard
		}
		allowed, held := f.Port(guard).Tables, f.Port(far).Tables
		if !enforces(f, guard) || !f.IsEndPort(far) && !enforces(f, far) || allowed == nil || held == nil || allowed == held && f.Port(far).Guests == nil {
			continue
		}
		passed := partitionsOf(allowed.PKeys)
		used, wanted, allKnown := partitionsAt(f, far)
		if covers(passed, used) && (!allKnown || covers(wanted, passed)) {
			continue
		}
		text := fmt.Sprintf("%s lets through %s, and %s holds %s", f.PortName(guard), partition.List(allowed.PKeys), f.PortName(far), partition.List(held.PKeys))
		if own := partitionsOf(held.PKeys); !covers(own, wanted) {
			text += ", and its virtual ports " + partition.List(slices.DeleteFunc(wanted, func(key iba.PKey) bool { return slices.Contains(own, key) }))
		}
		faults = append(faults, inspect.Fault{Kind: inspect.PKeyMismatch, Key: linkKey(f, guard), Ports: []fabric.PortRef{guard, far}, Text: text})
	}
	return faults
}

func covers(all, some []iba.PKey) bool {
	return !slices.ContainsFunc(some, func(key iba.PKey) bool { return !slices.Contains(all, key) })
}

func partitionsOf(table []iba.PKey) (keys []iba.PKey) {
	for _, key := range table {
		if isKey(key) {
			keys = append(keys, key.Base())
		}
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

func linkKey(f *fabric.Fabric, r fabric.PortRef) string {
	return fmt.Sprintf("%v:%d", f.Nodes[r.Node].Info.NodeGUID, r.Num)
}

func inactiveLinks(f *fabric.Fabric) (faults []inspect.Fault) {
	for a, b := range inspect.Cables(f) {
		if !f.IsActive(a) {
			faults = append(faults, inspect.Fault{
				Kind: inspect.InactiveLink, Key: linkKey(f, a), Ports: []fabric.PortRef{a},
				Text: fmt.Sprintf("%s to %s is in %v", f.PortName(a), f.PortName(b), min(f.Port(a).Info.PortState, f.Port(b).Info.PortState)),
			})
		}
	}
	return faults
}
