package inform

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/sa/query"
	"github.com/heddle-fabric/heddle/internal/sa/state"
	"github.com/heddle-fabric/heddle/mad"
)

const (
	// maxEvents is how many notices may wait to be matched with subscriptions.
	maxEvents = 1 << 14
	// Senders is how many subscribers are reported to at once. Each gets its reports in order.
	Senders = 32
	// maxPatience bounds the response time that a subscriber may ask for.
	maxPatience = 2 * time.Second
)

// An Event is a notice, and what decides who may hear of it.
type Event struct {
	Notice iba.Notice
	// View is one in which the subject is, or last was, in service.
	View *query.View
	// The subject is a port, or else a group in partition PKey.
	Port fabric.Endpoint
	PKey iba.PKey
}

// Own returns one of the SA's own notices, 64 to 67, about a GID.
func Own(v *query.View, trap iba.TrapNumber, gid iba.GID) iba.Notice {
	self := v.Fabric.Port(v.Fabric.Origin)
	n := iba.Notice{
		IsGeneric: true, Type: iba.NoticeSubnetManagement, ProducerType: iba.ProducerClassManager,
		TrapNumber: trap, IssuerLID: self.LID, IssuerGID: v.GID(self.GUID),
	}
	(&iba.GIDDetails{GID: gid}).Append(n.Details[:0])
	return n
}

// Trap makes an event of a device's trap. It reports false where the issuer is unknown.
func Trap(v *query.View, n iba.Notice) (Event, bool) {
	issuer := v.Fabric.Owner(n.IssuerLID)
	if !issuer.Valid() {
		return Event{}, false
	}
	n.IssuerGID = v.GID(v.Fabric.GUIDOf(issuer))
	if !n.IsGeneric {
		return Event{Notice: n, View: v, Port: issuer}, true
	}
	// A host could otherwise have us tell others that a port or a group has gone.
	if n.TrapNumber >= iba.TrapPortInService && n.TrapNumber <= iba.TrapGroupDeleted {
		return Event{}, false
	}
	// The key that a port refused may be right for another.
	if n.TrapNumber == iba.TrapBadMKey {
		clear(n.Details[iba.BadMKeyDetailsSize-8 : iba.BadMKeyDetailsSize])
	}
	return Event{Notice: n, View: v, Port: issuer}, true
}

// Post queues an event for its subscribers. It does not wait.
func (reg *Registry) Post(e Event) {
	reg.mu.Lock()
	anyone := len(reg.byPort) > 0
	reg.mu.Unlock()
	if !anyone {
		return
	}
	select {
	case reg.events <- &e:
	default:
		reg.lost.Add(1)
	}
}

// Reports counts the reports that were acknowledged, and those given up.
func (reg *Registry) Reports() (sent, lost uint64) { return reg.sent.Load(), reg.lost.Load() }

type report struct {
	notice *iba.Notice
	to     *state.Subscription
}

// Run delivers reports until ctx ends. current returns the view, or nil while we are not master.
func (reg *Registry) Run(ctx context.Context, client *mad.Client, current func() *query.View) {
	var senders sync.WaitGroup
	defer senders.Wait()
	start := sync.OnceFunc(func() {
		for range Senders {
			senders.Go(func() { reg.send(ctx, client, current) })
		}
	})
	for {
		select {
		case <-ctx.Done():
			return
		case e := <-reg.events:
			start()
			reg.distribute(e)
		}
	}
}

func (reg *Registry) distribute(e *Event) {
	reg.mu.Lock()
	ports := slices.Collect(maps.Values(reg.byPort))
	reg.mu.Unlock()
	notice := e.Notice // a report that waits must not keep the view alive
	for _, held := range ports {
		for i := range held {
			if s := &held[i]; wants(s, &notice) && e.isVisibleTo(s.Port) && !reg.reports.Push(s.Port, report{&notice, s}) {
				reg.lost.Add(1)
			}
		}
	}
}

func (e *Event) isVisibleTo(subscriber iba.GUID) bool {
	port := e.View.InService(subscriber)
	if e.Port.Valid() {
		return port.Valid() && e.View.Partitions.Visible(port, e.Port)
	}
	return e.View.InPartition(port, e.PKey)
}

func wants(s *state.Subscription, n *iba.Notice) bool {
	info := &s.Info
	fromIssuer := info.GID == n.IssuerGID
	if info.GID == (iba.GID{}) {
		fromIssuer = info.LIDRangeBegin == iba.AnyLID || info.LIDRangeBegin <= n.IssuerLID && n.IssuerLID <= lastLID(info)
	}
	return fromIssuer && (info.IsGeneric != 0) == n.IsGeneric &&
		(info.Type == iba.AnyType || info.Type == uint16(n.Type)) &&
		(info.TrapNumber == iba.AnyTrap || info.TrapNumber == n.TrapNumber) &&
		(info.ProducerType == iba.AnyProducer || info.ProducerType == n.ProducerType) &&
		(s.Trusted || !n.IsGeneric || !isSecurity(n.TrapNumber))
}

func (reg *Registry) send(ctx context.Context, client *mad.Client, current func() *query.View) {
	for {
		port, r, ok := reg.reports.Hold(ctx)
		if !ok {
			return
		}
		if deliver(ctx, client, current(), r) {
			reg.sent.Add(1)
		} else {
			// Each of a silent subscriber's other reports would cost the same wait.
			reg.lost.Add(1 + uint64(reg.reports.Discard(port)))
		}
		reg.reports.Release(port)
	}
}

func deliver(ctx context.Context, client *mad.Client, v *query.View, r report) bool {
	if v == nil || !v.InService(r.to.Port).Valid() {
		return false
	}
	s := r.to
	to := mad.Address{LID: v.Fabric.LIDOf(v.InService(s.Port)), SL: s.SL, PathBits: s.PathBits, PKeyIndex: s.PKeyIndex, QP: max(s.Info.QPN, 1)}
	if s.HasGRH {
		to.HasGRH, to.GRH = true, mad.GRH{GID: v.GID(s.Port), HopLimit: 1}
	}
	header := iba.SAHeader{Header: iba.Header{
		BaseVersion: iba.BaseVersion, Class: iba.ClassSA, ClassVersion: iba.SAVersion, Method: iba.MethodReport, Attribute: iba.AttrNotice,
	}}
	_, err := client.Call(ctx, mad.Request{
		To: to, MAD: r.notice.Append(header.Append(nil)), Tries: v.Settings.TransactionRetries + 1,
		Timeout: max(v.Settings.TransactionTimeout, min(iba.Lifetime(s.Info.RespTimeValue), maxPatience)),
	})
	return err == nil
}
