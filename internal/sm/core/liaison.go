package core

import (
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/sm/election"
	"github.com/heddle-fabric/heddle/internal/sm/peers"
	"github.com/heddle-fabric/heddle/internal/sm/reconcile"
)

// These space the surveys, and the looks at one port, that anyone on the fabric can provoke.
const (
	searchPause = 10 * time.Second
	lookupPause = 100 * time.Millisecond
)

// A liaison is the office as its roster sees it.
type liaison struct{ o *office }

func (l liaison) Info() iba.SMInfo             { return l.o.elector.info() }
func (l liaison) Elect(event election.Event)   { l.o.elector.elect(event) }
func (l liaison) Obey(told election.Told) bool { return l.o.elector.obey(told) }

func (l liaison) IsWarm(guid iba.GUID) bool {
	return l.o.term != nil && l.o.term.ruling() && l.o.supply.Current(guid)
}

// Stranger has a standby read the subnet again, and a master look everywhere: that master may be waiting for it to hand over.
func (l liaison) Stranger() {
	o := l.o
	state := o.elector.machine.Self.State
	if state != iba.SMStandby && state != iba.SMMaster || o.Agenda.Now().Sub(o.searched) < searchPause || o.term != nil && !o.term.ruling() {
		return
	}
	o.searched = o.Agenda.Now()
	if state == iba.SMStandby {
		o.elector.elect(election.Doubt{})
	} else {
		o.inTerm((*reconcile.Reconciler).Search)
	}
}

// Unlisted makes up for a lost trap about a manager that has started.
func (l liaison) Unlisted(guid iba.GUID) {
	if o := l.o; o.Agenda.Now().Sub(o.lookedUp) >= lookupPause {
		o.lookedUp = o.Agenda.Now()
		o.inTerm(func(r *reconcile.Reconciler) { r.Greet(guid) })
	}
}

func (l liaison) Polled(_ iba.GUID, c peers.Claim, changed bool) {
	l.o.relisted = l.o.relisted || changed
	l.o.tables.Heard(c)
	l.o.supply.Tend()
}

func (l liaison) Forgotten(guid iba.GUID) {
	l.o.relisted = true
	l.o.supply.Drop(guid)
	l.o.copies.Forget(guid)
	l.o.supply.Tend()
}
