package pace

import (
	"math"
	"time"
)

// A call that is overdue leaves the window and is timed alone. It gets one quick
// try more, which is free, and then the patient ones of the options.

const (
	// mostRedirects leaves transaction IDs for the tries.
	mostRedirects = 10
	mostTries     = 200
	// quickLooks is how often a call is looked at before its timeout, each time after twice the wait.
	quickLooks = 5
	never      = time.Duration(math.MaxInt64)
)

// Deadline is when Expire next has something to do, or zero.
func (p *Pacer[T]) Deadline() time.Time {
	due := never
	if p.queue.waiting > 0 && !p.hasSlot(forCalls) {
		due = p.slots.nextFree(p.now)
	}
	if len(p.aside) > 0 {
		due = min(due, max(p.aside[0].due, p.resends.pausedUntil))
	}
	if head := p.inWindow.head; head != nil {
		due = min(due, head.sentAt+p.timing.windowWait(p.opts.Timeout))
	}
	if due == never {
		return time.Time{}
	}
	return p.began.Add(due)
}

// resends spaces the sends that bypass the window. Calls that were dropped
// together fall due together, and would be dropped again.
type resends struct {
	count              int
	began, pausedUntil time.Duration
}

const shortestResendPause = 250 * time.Microsecond

func (p *Pacer[T]) resend(c *Call[T]) bool {
	r, period := &p.resends, max(p.timing.roundTrip, shortestResendPause)
	if p.now-r.began >= period {
		r.began, r.count = p.now, 0
	}
	r.count++
	if r.count >= max(p.window.size/2, p.window.least) {
		r.pausedUntil = r.began + period
	}
	return p.transmit(c)
}

// Expire deals with the calls whose time is up.
func (p *Pacer[T]) Expire() {
	patience, before := p.timing.windowWait(p.opts.Timeout), p.inWindow.len
	for p.inWindow.head != nil && p.now-p.inWindow.head.sentAt >= patience {
		p.setAside(p.inWindow.head)
	}
	if p.inWindow.len < before {
		p.timing.silence++
	}
	for len(p.aside) > 0 && max(p.aside[0].due, p.resends.pausedUntil) <= p.now {
		switch c := p.aside[0]; {
		case c.misdirected:
			p.Redirect(c)
		case p.now-c.sentAt < c.Timeout && c.looks < quickLooks && c.expired == 0:
			p.look(c)
		default:
			p.retry(c)
		}
	}
}

func (p *Pacer[T]) setAside(c *Call[T]) {
	if c.isPassedOver() {
		p.lost(c)
	}
	p.untried++
	p.watchQuickly(c, p.timing.quickWait(c.Device, p.opts.PerTarget)-(p.now-c.sentAt))
}

// isPassedOver reports whether the device has answered a later call, which it does in order.
func (c *Call[T]) isPassedOver() bool { return c.device != nil && c.device.newest > c.serial }

// hasten gives the calls that a device has passed over their quick try after one more round trip.
func (p *Pacer[T]) hasten(d *device[T]) {
	for _, c := range d.out {
		if c.serial < d.newest && c.sends == c.pathFrom+1 && !c.misdirected && (c.heapAt == 0 || c.due > p.now+p.timing.roundTrip) {
			p.watchQuickly(c, p.timing.roundTrip)
		}
	}
}

func (p *Pacer[T]) watchQuickly(c *Call[T], wait time.Duration) {
	left := c.Timeout - (p.now - c.sentAt)
	long := c.Timeout > p.opts.Timeout
	// One that may take long is repeated early only if its device has answered a later one, and its like have been quicker.
	// It is called overdue once, so that the device is sent a later one.
	if long && p.timing.longest > 0 && c.device != nil && (c.isPassedOver() || c.looks == 0) && c.sends == c.pathFrom+1 {
		long, wait = false, max(wait, 4*p.timing.longest-(p.now-c.sentAt))
	}
	if c.Tries == 1 || long || c.looks >= quickLooks || c.expired > 0 {
		wait = left
	}
	p.aside.watch(c, p.now+min(wait, left))
}

// look believes that a call is in trouble only if a later one has been answered.
// Otherwise it may be we, or our port, that have stalled.
func (p *Pacer[T]) look(c *Call[T]) {
	resent, overtaken := c.sends > c.pathFrom+1, p.answered > c.serial
	c.looks, p.untried = c.looks+1, 0
	switch {
	case c.Timeout > p.opts.Timeout && !c.isPassedOver():
		p.wire.Overdue(c)
		p.watchQuickly(c, 0)
	case !overtaken || !resent && !p.hasSlot(forQuickTries):
		if overtaken {
			p.suspect(c)
		}
		p.wire.Overdue(c)
		p.watchQuickly(c, p.timing.patience()<<(c.looks-1))
	case resent:
		c.looks = quickLooks
		p.suspect(c)
		p.watchQuickly(c, 0)
	default:
		if c.isPassedOver() {
			p.window.lost(c.first, p.serial)
		}
		sent := p.resend(c)
		if sent {
			c.looks = 1
			p.wire.Overdue(c)
			p.watchQuickly(c, p.timing.quickWait(c.Device, p.opts.PerTarget))
		}
	}
}

func (p *Pacer[T]) suspect(c *Call[T]) {
	if d := c.device; d != nil && d.answered < c.first {
		p.setLate(d, true)
	}
}

func (p *Pacer[T]) setLate(d *device[T], late bool) {
	if d.late != late {
		d.late = late
		p.wire.Late(d.key, late)
	}
}

// retry ends a try, and starts the next or gives up.
func (p *Pacer[T]) retry(c *Call[T]) {
	c.expired++
	p.suspect(c)
	if int(c.expired) < c.Tries {
		if p.resend(c) {
			p.aside.watch(c, p.now+c.Timeout)
		}
		return
	}
	// A device that answered nothing all this while would cost each of its
	// queued calls the same wait.
	if d := c.device; d != nil && d.answered < c.first && c.Tries > 1 {
		for _, queued := range d.calls()[len(d.out):] {
			p.giveUp(queued)
		}
	}
	p.giveUp(c)
}

func (p *Pacer[T]) giveUp(c *Call[T]) {
	p.Remove(c)
	p.stats.Failed++
	p.wire.GiveUp(c, int(c.expired))
}

// Undelivered ends a try early, because the transport knows it to be lost. From
// the second on there is a short pause, in which the cause may be found.
func (p *Pacer[T]) Undelivered(c *Call[T], tid uint32) {
	switch {
	case tid != c.latest():
	case c.expired == 0 || c.Urgent || int(c.expired)+1 >= c.Tries:
		p.retry(c)
	default:
		p.wire.Overdue(c)
		p.aside.watch(c, p.now+min(p.timing.patience()<<min(c.expired-1, 10), c.Timeout))
	}
}

// Redirect sends a call that is out again, by another path. That costs no try.
func (p *Pacer[T]) Redirect(c *Call[T]) {
	if c.sends >= mostRedirects {
		return
	}
	c.misdirected = p.now < p.resends.pausedUntil
	if c.misdirected {
		p.aside.watch(c, p.now)
		return
	}
	c.misdirected = p.now < c.sentAt+c.hold && c.holds && !p.hasSlot(forLooks)
	if c.misdirected {
		p.aside.watch(c, p.now+p.timing.patience())
		return
	}
	c.pathFrom, c.looks = c.sends, 0
	if p.resend(c) {
		p.watchQuickly(c, p.timing.quickWait(c.Device, p.opts.PerTarget))
	}
}

// LastTry reports whether a call has no try left after the present one.
func (c *Call[T]) LastTry() bool { return int(c.expired)+1 >= c.Tries }
