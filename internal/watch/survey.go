package watch

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"
	"unique"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/plan/partition"
	"github.com/heddle-fabric/heddle/internal/verify"
)

const (
	// surveyLife is the age from which SLs and lanes are read again: a QoS policy changes them without moving a route.
	surveyLife = 10 * time.Minute
	// mostLevels bounds the bytes of SLs that are kept. Ports whose paths have the same SLs share them.
	mostLevels = 32 << 20
	// These stand in place of an SL, for a path that cannot be part of a loop and for one that the SA has not given.
	harmless, withheld = 0xff, 0xfe
)

// A survey gathers the SL of every path, and the SL2VL tables of every link between switches.
type survey struct {
	sources  []source // by LID
	exits    map[fabric.PortRef]exit
	groups   map[iba.LID]iba.SL
	switches map[iba.LID]bool
	full     bool // there is no room for more SLs
}

type source struct {
	levels   unique.Handle[string] // by destination LID
	withheld int
	readAt   time.Time
}

type exit struct {
	tables []iba.SLtoVL // by input port
	readAt time.Time
}

var unknownLanes = iba.SLtoVL{VL: [16]iba.VL(slices.Repeat([]iba.VL{iba.DropVL}, 16))}

func newSurvey() *survey { return &survey{exits: map[fabric.PortRef]exit{}} }

// cover must come before anything else is done with a fabric.
func (s *survey) cover(f *fabric.Fabric, groups []iba.MCMemberRecord) {
	s.sources = append(s.sources, make([]source, max(int(f.TopLID())+1-len(s.sources), 0))...)
	s.groups, s.switches = map[iba.LID]iba.SL{}, map[iba.LID]bool{}
	for _, lid := range switchLIDs(f) {
		s.switches[lid] = true
	}
	for i := range groups {
		s.groups[groups[i].MLID] = groups[i].SL
	}
}

func (s *survey) SL(slid, dlid iba.LID) (sl iba.SL, known bool) {
	if slid == 0 {
		sl, known = s.groups[dlid]
		return sl, known
	}
	if s.sources[slid].readAt.IsZero() {
		return 0, false
	}
	levels := s.sources[slid].levels.Value()
	if int(dlid) >= len(levels) || levels[dlid] >= withheld {
		return 0, false
	}
	return iba.SL(levels[dlid]), true
}

func (s *survey) SLtoVL(sw fabric.NodeIndex, in, out uint8) iba.SLtoVL {
	if tables := s.exits[fabric.PortRef{Node: sw, Num: out}].tables; int(in) < len(tables) {
		return tables[in]
	}
	return unknownLanes
}

// betweenHosts is a survey without the paths from and to switches' own ports.
type betweenHosts struct{ all *survey }

func (h betweenHosts) SL(slid, dlid iba.LID) (sl iba.SL, known bool) {
	sl, known = h.all.SL(slid, dlid)
	return sl, known && !h.all.switches[slid] && !h.all.switches[dlid]
}

func (h betweenHosts) SLtoVL(sw fabric.NodeIndex, in, out uint8) iba.SLtoVL {
	return h.all.SLtoVL(sw, in, out)
}

// A chore is the tables of one switch port, or the paths from one LID.
type chore struct {
	exit   fabric.PortRef
	slid   iba.LID
	readAt time.Time
}

// chores lists them all. Going by port number brings one host of each switch first, and those tell most.
func (s *survey) chores(f *fabric.Fabric) (all []chore) {
	for sw := range f.Switches() {
		for r := range f.PortsOf(sw) {
			if f.IsTrunk(r) {
				all = append(all, chore{exit: r, readAt: s.exits[r].readAt})
			}
		}
	}
	lids := hostLIDs(f)
	slices.SortStableFunc(lids, func(a, b iba.LID) int { return cmp.Compare(f.Port(f.ByLID(a)).Peer.Num, f.Port(f.ByLID(b)).Peer.Num) })
	for _, lid := range append(lids, switchLIDs(f)...) {
		all = append(all, chore{slid: lid, readAt: s.sources[lid].readAt})
	}
	return all
}

func hostLIDs(f *fabric.Fabric) (lids []iba.LID) {
	for _, p := range f.Hosts() {
		lids = slices.AppendSeq(lids, p.LIDs())
	}
	return lids
}

func switchLIDs(f *fabric.Fabric) (lids []iba.LID) {
	for _, n := range f.Switches() {
		lids = slices.AppendSeq(lids, n.Ports[0].LIDs())
	}
	return lids
}

// advance reads what is unknown and then what is oldest, until a time.
func (s *survey) advance(ctx context.Context, ask *inquirer, f *fabric.Fabric, until time.Time) {
	chores, keys := s.chores(f), partition.Resolve(f, observedPolicy(f), nil)
	slices.SortStableFunc(chores, func(a, b chore) int { return a.readAt.Compare(b.readAt) })
	failed, kept := map[fabric.NodeIndex]bool{}, map[unique.Handle[string]]bool{}
	for _, from := range s.sources {
		kept[from.levels] = true
	}
	for _, c := range chores {
		s.full = len(kept)*len(s.sources) > mostLevels
		switch {
		case ctx.Err() != nil || !time.Now().Before(until) || time.Since(c.readAt) < surveyLife:
			return
		case c.slid == 0 && !failed[c.exit.Node]:
			failed[c.exit.Node] = !s.readExit(ctx, ask, f, c.exit)
		case c.slid != 0 && ask.saFailure == nil && (!s.full || !c.readAt.IsZero()):
			s.readSource(ctx, ask, f, keys, c.slid)
			kept[s.sources[c.slid].levels] = true
		}
	}
}

func (s *survey) readExit(ctx context.Context, ask *inquirer, f *fabric.Fabric, out fabric.PortRef) (read bool) {
	tables := slices.Repeat([]iba.SLtoVL{unknownLanes}, len(f.Nodes[out.Node].Ports))
	for in, p := range f.PortsOf(out.Node) {
		if in.Num != 0 && !p.Peer.Valid() || in == out {
			continue
		}
		tables[in.Num], read = ask.laneTable(ctx, f, in.Num, out)
		if !read && in.Num == 0 { // the hosts' lanes can be judged without it
			tables[0] = unknownLanes
		} else if !read {
			return false
		}
	}
	s.exits[out] = exit{tables, time.Now()}
	return true
}

func (s *survey) readSource(ctx context.Context, ask *inquirer, f *fabric.Fabric, keys *partition.Plan, slid iba.LID) {
	from, levels := f.ByLID(slid), bytes.Repeat([]byte{harmless}, len(s.sources))
	for to, p := range f.Hosts() {
		if f.Port(from).Peer.Node != p.Peer.Node && keys.Visible(fabric.Endpoint{PortRef: from}, fabric.Endpoint{PortRef: to}) {
			for dlid := range p.LIDs() {
				levels[dlid] = withheld
			}
		}
	}
	answered := ask.pathsFrom(ctx, slid, func(path *iba.PathRecord) {
		if int(path.DLID) < len(levels) && (levels[path.DLID] == withheld || s.switches[path.DLID]) {
			levels[path.DLID] = byte(path.SL)
		}
	})
	if answered {
		s.sources[slid] = source{unique.Make(string(levels)), bytes.Count(levels, []byte{withheld}), time.Now()}
	}
}

// gaps says what is still unknown.
func (s *survey) gaps(t verify.Traffic, saFailure error) (gaps []string) {
	var exits, sources, unasked, paths, groups int
	for _, c := range s.chores(t.Fabric) {
		switch {
		case s.switches[c.slid]: // its paths can only lead to a notice
		case c.slid == 0 && c.readAt.IsZero():
			exits++
		case c.slid != 0 && c.readAt.IsZero():
			sources, unasked = sources+1, unasked+1
		case c.slid != 0:
			sources, paths = sources+1, paths+s.sources[c.slid].withheld
		}
	}
	for mlid := range t.Groups {
		if _, known := s.groups[mlid]; !known {
			groups++
		}
	}
	why := "which are yet to be asked for"
	if s.full {
		why = "for which there is no room"
	} else if saFailure != nil {
		why = "as the SA does not answer"
	}
	note := func(count int, format string, args ...any) {
		if count > 0 {
			gaps = append(gaps, fmt.Sprintf(format, append([]any{count}, args...)...))
		}
	}
	note(exits, "the SL2VL tables of %d switch ports, which have not been read")
	note(unasked, "the paths from %d of %d LIDs, %s", sources, why)
	note(paths, "%d paths that the SA does not show this port")
	note(groups, "%d MLIDs whose groups the SA does not show this port")
	return gaps
}
