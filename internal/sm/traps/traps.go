// Package traps turns traps into looks at the fabric, within each sender's limit.
// Only a trap's source LID is believed about who sent it.
package traps

import (
	"cmp"
	"fmt"
	"log/slog"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/agenda"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/subnet"
)

const (
	// Each source has burst traps in a period acted on at once, which covers
	// every link of a switch changing. More become one look each stormPause.
	period     = time.Minute
	burst      = 128
	stormPause = time.Second
	// babbling is how many traps in a period get a port disabled, where that is asked for.
	babbling = 250
)

// A Subject is what a trap says has changed.
type Subject uint8

// The subjects.
const (
	Link          Subject = iota // one of a switch's
	EndPort                      // its capabilities or its description
	VirtualStates                // of some of a host's virtual ports
	VirtualPort                  // the capabilities or the description of one
	Subjects                     // their number, and none of them
)

func subjectOf(notice *iba.Notice) Subject {
	switch vendors := notice.VendorTrap(); {
	case vendors == iba.TrapVPortState:
		return VirtualStates
	case vendors == iba.TrapVPortLocalChange:
		return VirtualPort
	case !notice.IsGeneric:
	case notice.TrapNumber == iba.TrapLinkState:
		return Link
	case notice.TrapNumber == iba.TrapLocalChange || notice.TrapNumber == iba.TrapSystemImageGUID:
		return EndPort
	}
	return Subjects
}

// A Handler counts each source's traps in the current period.
type Handler struct {
	Agenda *agenda.Agenda
	Log    *slog.Logger
	Board  *subnet.Board
	// Look reads what a device says has changed.
	Look func(from iba.LID, about Subject)
	// Silence disables a port of the snapshot that babbles.
	Silence func(fabric.PortRef)
	// Forward tells the hosts that have subscribed.
	Forward func(iba.Notice)

	began   time.Time
	sources map[iba.LID]source
	held    map[look]bool
}

type source struct {
	count int
	seen  uint64 // a bit for each trap number, folded
}

type look struct {
	from  iba.LID
	about Subject
}

// Take handles one trap.
func (h *Handler) Take(from iba.LID, notice iba.Notice) {
	acting := false
	h.Board.Update(func(s *subnet.Status) { s.Traps, acting = s.Traps+1, s.Sweeping && h.Board.Settings().SweepOnTrap })
	count, first := h.count(from, cmp.Or(notice.VendorTrap(), notice.TrapNumber))
	about := subjectOf(&notice)
	changed := about != Subjects
	if changed && acting {
		h.pace(look{from, about}, count)
	}
	if count <= burst && notice.IssuerLID == from {
		h.Forward(notice)
	}
	snapshot := h.Board.Snapshot()
	if snapshot == nil || !snapshot.Fabric.ByLID(from).Valid() {
		return
	}
	f := snapshot.Fabric
	at := culprit(f, f.ByLID(from), &notice)
	switch {
	case count == burst+1:
		h.Log.Warn(fmt.Sprintf("%s sends a storm of traps, which are now merged", f.Name(at.Node)), "event", "trap_storm", "node", f.Name(at.Node))
	case count == babbling && about != VirtualStates && h.Board.Settings().BabblingPortPolicy:
		h.Silence(at)
	}
	if first && !changed {
		h.Log.Warn(fmt.Sprintf("%s: %s", f.PortName(at), describeTrap(&notice)), "event", "trap", "node", f.Name(at.Node), "port", int(at.Num))
	}
}

// count also says whether this is the period's first trap of its number from the source.
func (h *Handler) count(from iba.LID, number iba.TrapNumber) (count int, first bool) {
	if now := h.Agenda.Now(); now.Sub(h.began) > period {
		h.began, h.sources = now, map[iba.LID]source{}
	}
	before, bit := h.sources[from], uint64(1)<<(number%61)
	h.sources[from] = source{before.count + 1, before.seen | bit}
	return before.count + 1, before.seen&bit == 0
}

// pace looks now or, in a storm, once for all that comes within stormPause.
func (h *Handler) pace(l look, count int) {
	switch {
	case count <= burst:
		h.Look(l.from, l.about)
	case !h.held[l]:
		if h.held == nil {
			h.held = map[look]bool{}
		}
		h.held[l] = true
		h.Agenda.After(stormPause, func() {
			delete(h.held, l)
			h.Look(l.from, l.about)
		})
	}
}
