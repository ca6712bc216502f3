package watch

import (
	"bytes"
	"context"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/inspect"
	"github.com/heddle-fabric/heddle/internal/verify"
)

const (
	// mostWitnesses is how many flows are tried for one turn of a loop: the SA has no path between some ports.
	mostWitnesses = 4
	// laneSamples is how many paths are asked for, to learn whether the hosts use several SLs.
	laneSamples = 64
)

// A laneJudge decides whether traffic that would close a credit loop on one lane
// does so on the lanes that it uses. A few flows can show that it does, but only
// all of them that it does not. It belongs to the one job that judges.
type laneJudge struct {
	ask *inquirer

	// What follows holds for these routes: an engine chooses routes and lanes together.
	routes *fabric.Routes
	// witnessed keeps a loop known while the SA does not answer.
	witnessed        map[[2]iba.LID]iba.SL
	survey           *survey
	sampled, several bool // SLs between hosts
}

// judge goes on with the survey until then.
func (j *laneJudge) judge(ctx context.Context, t verify.Traffic, found loop, groups []iba.MCMemberRecord, until time.Time) []inspect.Fault {
	if j.routes == nil || rerouted(t.Fabric, j.routes, t.Routes) {
		*j = laneJudge{ask: j.ask, witnessed: map[[2]iba.LID]iba.SL{}, survey: newSurvey()}
	}
	j.routes = t.Routes
	j.ask.begin(t.Fabric)
	j.survey.cover(t.Fabric, groups)
	if found, closed := j.confirm(ctx, t, found, nil); closed {
		return found.fault(t.Fabric)
	}
	j.survey.advance(ctx, j.ask, t.Fabric, until)
	if channels, byGroups := t.Loop(betweenHosts{j.survey}); channels != nil {
		if found, closed := j.confirm(ctx, t, loop{channels: channels, byGroups: byGroups}, betweenHosts{j.survey}); closed {
			return found.fault(t.Fabric)
		}
		// OpenSM's lash deals out the SLs anew at each sweep, and moves no route. A survey that spans one has both deals.
		j.survey = newSurvey()
		j.survey.cover(t.Fabric, groups)
	}
	gaps := j.survey.gaps(t, j.ask.saFailure)
	if len(gaps) == 0 {
		return j.switchLoop(ctx, t)
	}
	return []inspect.Fault{{Kind: inspect.NotJudged, Key: "lanes", Text: "the traffic would close a credit loop on one lane, and its own lanes are known except for " + strings.Join(gaps, "; ")}}
}

// switchLoop looks for a loop that takes the paths of switches' own ports, on the SLs that the SA gives those.
func (j *laneJudge) switchLoop(ctx context.Context, t verify.Traffic) []inspect.Fault {
	channels, _ := t.Loop(j.survey)
	if channels == nil {
		return nil
	}
	found, closed := j.confirm(ctx, t, loop{channels: channels, bySwitches: true}, j.survey)
	if !closed {
		return nil
	}
	return found.fault(t.Fabric)
}

// forget is for when no loop is left to judge.
func (j *laneJudge) forget() { *j = laneJudge{ask: j.ask} }

// rerouted passes over the LIDs of virtual ports, which come and go without any engine.
func rerouted(f *fabric.Fabric, before, now *fabric.Routes) bool {
	for sw := range f.Switches() {
		if int(sw) < min(len(before.LFT), len(now.LFT)) && bytes.Equal(before.LFT[sw], now.LFT[sw]) {
			continue
		}
		for lid := range f.TopLID() + 1 {
			if before.Exit(sw, lid) != now.Exit(sw, lid) && f.ByLID(lid).Valid() {
				return true
			}
		}
	}
	return false
}

// confirm asks afresh about one flow for each turn of a loop, and reports whether each leaves on the lane on which the next enters.
func (j *laneJudge) confirm(ctx context.Context, t verify.Traffic, found loop, known verify.KnownLanes) (_ loop, closed bool) {
	witnesses := t.Witnesses(found.channels, known)
	found.channels = slices.Clone(found.channels)
	for i, flows := range witnesses {
		first, second := &found.channels[i], &found.channels[(i+1)%len(found.channels)]
		enters, leaves, taken := j.turn(ctx, t.Fabric, flows, first.Port, second.Port, found.bySwitches)
		if !taken || i > 0 && enters != first.VL || i == len(found.channels)-1 && leaves != second.VL {
			return found, false
		}
		first.VL, second.VL = enters, leaves
	}
	return found, true
}

// turn returns the lanes on which one of the flows takes two channels in a row.
func (j *laneJudge) turn(ctx context.Context, f *fabric.Fabric, flows iter.Seq[verify.Flow], first, second fabric.PortRef, bySwitches bool) (enters, leaves iba.VL, known bool) {
	onward, read := j.ask.laneTable(ctx, f, f.Port(first).Peer.Num, second)
	tried := 0
	for flow := range flows {
		if !read || tried == mostWitnesses {
			break
		}
		// Engines with several lanes leave out the packets of switches, so a loop of those is judged apart.
		if !bySwitches && flow.SLID != 0 && (f.ByLID(flow.SLID).Num == 0 || f.ByLID(flow.DLID).Num == 0) && j.usesLanes(ctx, f) {
			continue
		}
		tried++
		entering, read := j.ask.laneTable(ctx, f, flow.In, first)
		sl, given := j.level(ctx, flow)
		if read && (given || ignoresSL(entering) && ignoresSL(onward)) {
			enters, leaves = entering.VL[sl], onward.VL[sl]
			return enters, leaves, enters != iba.DropVL && leaves != iba.DropVL
		}
	}
	return 0, 0, false
}

// usesLanes reports whether the SA gives different SLs for some paths between hosts.
func (j *laneJudge) usesLanes(ctx context.Context, f *fabric.Fabric) bool {
	lids, levels := hostLIDs(f), map[iba.SL]bool{}
	for i := 0; !j.sampled && i < min(laneSamples, len(lids)*len(lids)) && len(levels) < 2; i++ {
		slid, dlid := lids[i*7919%len(lids)], lids[i*len(lids)/laneSamples] // the multiplier scatters them
		if sl, given := j.ask.level(ctx, slid, dlid); given && slid != dlid {
			levels[sl] = true
		}
	}
	j.sampled, j.several = j.sampled || j.ask.saFailure == nil, j.several || len(levels) > 1
	return j.several
}

func ignoresSL(table iba.SLtoVL) bool { return slices.Min(table.VL[:]) == slices.Max(table.VL[:]) }

func (j *laneJudge) level(ctx context.Context, flow verify.Flow) (sl iba.SL, known bool) {
	if flow.SLID == 0 {
		return j.survey.SL(0, flow.DLID)
	}
	pair := [2]iba.LID{flow.SLID, flow.DLID}
	if sl, given := j.ask.level(ctx, flow.SLID, flow.DLID); given {
		j.witnessed[pair] = sl
	}
	sl, known = j.witnessed[pair]
	return sl, known
}
