package main

import (
	"context"
	"sync"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/agenda"
	"github.com/heddle-fabric/heddle/internal/discover"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/pace"
	"github.com/heddle-fabric/heddle/internal/program"
	"github.com/heddle-fabric/heddle/internal/sm/reconcile"
	"github.com/heddle-fabric/heddle/internal/smp"
	"github.com/heddle-fabric/heddle/mad"
)

// readBack returns what the devices hold, and sends no Set.
func (r rig) readBack() (*fabric.Fabric, *fabric.Routes) {
	var outbox mad.Outbox
	f, timers, scheduler := fabric.New(), agenda.New(time.Now()), smp.NewScheduler(time.Now(), &outbox, 0)
	scheduler.Configure(pace.Options{Window: 2 * inFlight, PerTarget: inFlight, Timeout: time.Second})
	session := scheduler.Begin(f)
	explorer, troubles := discover.New(session, timers), program.NewTroubles(timers)
	tables := program.NewUnicast(session, troubles)
	troubles.Failed = func(_ program.Place, err error, _ bool) { r.t.Fatal(err) }

	ctx, stop := context.WithCancel(r.t.ctx)
	var reader sync.WaitGroup
	defer reader.Wait()
	defer stop()
	mux, arrived, taken := mad.NewMux(r.dial(0)), make(chan []mad.Packet), make(chan struct{}, 1)
	mux.HandleResponses(iba.ClassDirectedSMP, func(batch []mad.Packet) {
		select {
		case arrived <- batch:
			<-taken
		case <-ctx.Done():
		}
	})
	reader.Go(func() { mux.Run(ctx) }) // its failure is that of each request
	tick := time.NewTicker(time.Millisecond)
	defer tick.Stop()
	finish := func() {
		for {
			explorer.Take(session.TakeSigns())
			tables.Advance()
			if !scheduler.Send() && session.Awaited(pace.Audit) == 0 {
				return
			}
			check(r.t, mux.Send(outbox.Take()))
			select {
			case batch := <-arrived:
				scheduler.SetNow(time.Now())
				func() {
					defer func() { taken <- struct{}{} }()
					for i := range batch {
						scheduler.Receive(&batch[i])
					}
				}()
			case now := <-tick.C:
				timers.SetNow(now)
				timers.RunDue()
				scheduler.SetNow(time.Now())
				scheduler.Expire()
			}
		}
	}

	explorer.Everything(smp.Activate, func(fabric.NodeIndex) {})
	finish()
	check(r.t, explorer.Blind())
	for end, port := range f.EndPorts() {
		f.SetLID(end, port.Info.LID, port.Info.LMC)
	}
	for sw := range f.Switches() {
		tables.Begin(sw, nil)
	}
	finish()
	return f, reconcile.LiveRoutes(f, tables.Held().Row)
}
