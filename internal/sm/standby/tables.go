package standby

import (
	"fmt"
	"strings"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/agenda"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/plan"
	"github.com/heddle-fabric/heddle/internal/plan/route"
	"github.com/heddle-fabric/heddle/internal/sm/mirror"
	"github.com/heddle-fabric/heddle/internal/sm/peers"
	"github.com/heddle-fabric/heddle/internal/sm/reconcile"
	"github.com/heddle-fabric/heddle/internal/sm/replica"
	"github.com/heddle-fabric/heddle/internal/smp"
)

// vouchSlack is how long a master may be heard without saying that our copy is current, before that is in doubt.
const vouchSlack = 300 * time.Millisecond

// Tables holds what the master has confirmed, ready for a takeover.
type Tables struct {
	Config
	// Seen is told of each fabric that the master has described, as seen from our own port.
	Seen func(*fabric.Fabric, *smp.Paths)

	copy      *replica.Copy
	decoder   *mirror.Decoder // belongs to the job while one runs
	holdings  mirror.Holdings // without a fabric until it has been decoded
	undecoded bool
	decoding  bool
	waiting   []func()

	// router has adopted the routes in the copy, and is dropped when they change.
	router   *plan.Router
	options  route.Options
	adopting *agenda.Agenda
	logged   bool

	heardAt, vouchedAt time.Time
}

// Take starts to decode a copy that is complete.
func (t *Tables) Take(c *replica.Copy, kinds string) {
	if c != t.copy {
		t.Drop()
		t.copy, t.decoder = c, new(mirror.Decoder)
	}
	t.heardAt, t.vouchedAt = t.Agenda.Now(), t.Agenda.Now()
	if mirror.HasRoutes(kinds) {
		t.dropRouter()
	}
	t.undecoded = t.undecoded || strings.Trim(kinds, mirror.UnsureKind) != ""
	t.decode()
}

// Drop forgets the copy.
func (t *Tables) Drop() {
	t.dropRouter()
	t.copy, t.holdings, t.undecoded, t.logged = nil, mirror.Holdings{}, false, false
}

func (t *Tables) dropRouter() {
	if t.adopting != nil {
		t.adopting.End()
	}
	t.router, t.adopting = nil, nil
}

// Heard notes what a manager has answered.
func (t *Tables) Heard(c peers.Claim) {
	switch {
	case t.copy == nil || c.State != iba.SMMaster:
	case c.GUID != t.copy.From:
		t.vouchedAt = time.Time{}
	case c.Warm:
		t.heardAt, t.vouchedAt = t.Agenda.Now(), t.Agenda.Now()
	default:
		t.heardAt = t.Agenda.Now()
	}
}

func (t *Tables) decode() {
	if t.decoding {
		return
	}
	if !t.undecoded || !t.copy.Complete {
		waiting := t.waiting
		t.waiting = nil
		for _, done := range waiting {
			done()
		}
		return
	}
	t.undecoded, t.decoding = false, true
	c, decoder, records, self, names := t.copy, t.decoder, t.copy.Under(""), t.Changes.Self, t.Board.Settings().NodeNames
	t.Agenda.Beside(func() func() {
		h, err := decoder.Decode(records)
		paths := new(smp.Paths)
		if err == nil {
			h.Fabric.Origin, h.Fabric.Names = h.Fabric.ByPortGUID(self), names
			paths.Reconsider()
			paths.Refresh(h.Fabric)
		}
		return func() {
			t.decoding = false
			if c == t.copy {
				t.decoded(h, paths, err)
			}
			t.decode()
		}
	})
}

func (t *Tables) decoded(h mirror.Holdings, paths *smp.Paths, err error) {
	t.holdings = mirror.Holdings{}
	switch {
	case err != nil:
		t.Log.Warn(fmt.Sprintf("the tables from %s are of no use: %v", peers.Name(t.Board, t.copy.From), err), "event", "standby_copy")
	case h.Fabric.IsEndPort(h.Fabric.Origin):
		t.holdings = h
		t.Seen(h.Fabric, paths)
		if t.router == nil && t.adopting == nil && !t.undecoded {
			t.adopt()
		}
	}
}

// adopt verifies the master's routes now, so that a takeover need not.
func (t *Tables) adopt() {
	h, options, a := t.holdings, t.Board.Settings().Routing, t.Agenda.Part()
	t.adopting = a
	a.Beside(func() func() {
		router, whole := plan.NewRouter(options), true
		fork := router.Fork(a.Context())
		live := reconcile.LiveRoutes(h.Fabric, func(sw fabric.NodeIndex, _ int) []uint8 {
			whole = whole && h.LFT[sw] != nil
			return h.LFT[sw]
		})
		if !whole {
			router = nil
		} else if _, err := fork.Adopt(h.Fabric, live); err != nil {
			router = nil
		} else {
			router.Join(fork)
		}
		return func() {
			t.dropRouter()
			t.router, t.options = router, options
			if !t.logged {
				t.logged = true
				t.Log.Info("holding a copy of the state of "+peers.Name(t.Board, t.copy.From), "event", "standby_warm")
			}
		}
	})
}

// Seed gives done what a takeover may start from, or nil. That is a copy which the
// master called current to the last, and only while the master has just been missed.
func (t *Tables) Seed(patience time.Duration, done func(*reconcile.Seed)) {
	t.waiting = append(t.waiting, func() {
		if t.holdings.Fabric == nil || !t.copy.Complete || t.heardAt.Sub(t.vouchedAt) > vouchSlack || t.Agenda.Now().Sub(t.heardAt) > 2*patience {
			done(nil)
			return
		}
		seed := &reconcile.Seed{Holdings: t.holdings, Router: t.router, Options: t.options}
		seed.Unsure, t.router = mirror.ReadUnsure(t.copy.Under(mirror.UnsureKind)), nil
		done(seed)
	})
	t.decode()
}
