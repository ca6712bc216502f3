// Package pace decides when each request is sent, sent again and given up. A
// device that is slow or silent holds up only its own requests. It knows nothing
// of what they say, sends nothing itself and reads no clock.
package pace

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

// Options set a pace. Zero values take the defaults shown.
type Options struct {
	Window    int           // requests in flight at the start and after loss: 4
	MaxWindow int           // what the window may grow to: 64
	PerTarget int           // requests in flight to one device: 4
	Timeout   time.Duration // of one try: 200 ms
	Tries     int           // 4
}

// Stats count a pacer's work.
type Stats struct {
	Sent, Retries, Failed uint64
	Window                int
	Open                  int // calls that wait or are out
}

// A Wire is the owner of a pacer. None of its methods may call the pacer.
type Wire[T any] interface {
	// Transmit sends a call with those low bits of the transaction ID. It returns
	// false if there is no way to, which removes the call.
	Transmit(c *Call[T], tid uint32) bool
	// GiveUp ends a call that went unanswered. After no tries, it was never sent.
	GiveUp(c *Call[T], tries int)
	// Overdue says that a call is taking longer than the round trips so far.
	Overdue(c *Call[T])
	// Late says that a device has missed two quick tries while others answered, or that this has ended.
	Late(device uint64, late bool)
}

// A Pacer paces calls. It is for one goroutine.
type Pacer[T any] struct {
	// Withheld is how many priorities, from the lowest up, have their calls kept waiting.
	Withheld Priority

	wire  Wire[T]
	opts  Options
	began time.Time
	now   time.Duration

	queue    queue[T]
	window   window
	timing   timing
	resends  resends
	slots    slots
	inWindow list[T]  // in the order sent
	aside    byDue[T] // the others that are out
	open     map[uint32]*Call[T]

	nextID   uint32
	serial   uint64 // of the newest send
	answered uint64 // the newest serial number answered
	untried  int    // calls set aside since any was last looked at
	stats    Stats
}

// A transaction ID's low bits count sends. Linux refuses an ID that is still
// pending, and a late answer to an earlier send is as good as any.
const sendBits = 4

// New returns a pacer that keeps at most maxOpen sends unanswered, unless that is 0.
func New[T any](wire Wire[T], now time.Time, maxOpen int) *Pacer[T] {
	p := &Pacer[T]{wire: wire, began: now, slots: slots{maxOpen, map[uint32]time.Duration{}}, open: map[uint32]*Call[T]{}, timing: timing{slow: map[uint64]time.Duration{}}}
	p.queue.devices = map[uint64]*device[T]{}
	p.nextID = uint32(now.UnixMicro()) // so that answers to an earlier process match nothing
	p.Configure(Options{})
	return p
}

// Configure changes the pace.
func (p *Pacer[T]) Configure(opts Options) {
	opts.Window = cmp.Or(opts.Window, 4)
	opts.MaxWindow = max(cmp.Or(opts.MaxWindow, 64), opts.Window)
	opts.PerTarget = cmp.Or(opts.PerTarget, 4)
	opts.Timeout = cmp.Or(opts.Timeout, 200*time.Millisecond)
	opts.Tries = cmp.Or(opts.Tries, 4)
	if limit := p.slots.limit; limit > 0 {
		opts.Window, opts.MaxWindow = min(opts.Window, limit), min(opts.MaxWindow, limit)
	}
	if opts != p.opts {
		p.opts, p.window = opts, window{size: opts.Window, least: opts.Window, most: opts.MaxWindow, wary: opts.MaxWindow}
	}
}

// Stats returns the counts so far.
func (p *Pacer[T]) Stats() Stats {
	s := p.stats
	s.Window, s.Open = p.window.size, p.queue.waiting+len(p.open)
	return s
}

// SetNow moves the clock.
func (p *Pacer[T]) SetNow(now time.Time) { p.now = now.Sub(p.began) }

// Add takes a call. An urgent one is transmitted at once, and any other by Send.
func (p *Pacer[T]) Add(c *Call[T]) {
	c.progress = progress[T]{}
	c.Timeout, c.Tries = cmp.Or(c.Timeout, p.opts.Timeout), min(cmp.Or(c.Tries, p.opts.Tries), mostTries)
	if !c.Urgent {
		p.queue.add(c, p.opts.PerTarget)
	} else if p.transmit(c) {
		p.aside.watch(c, p.now+c.Timeout)
	}
}

// Send transmits what the window has room for.
func (p *Pacer[T]) Send() {
	p.queue.mostBehind = max(p.window.size/4, 1)
	for p.inWindow.len < p.window.size && p.hasSlot(forLooks) {
		lowest := Audit - p.Withheld
		if !p.hasSlot(forCalls) {
			lowest = Look
		}
		c := p.queue.take(p.inWindow.len < p.window.size-p.window.size/4, lowest)
		if c == nil {
			return
		}
		if p.transmit(c) {
			p.inWindow.push(c)
		}
	}
}

func (p *Pacer[T]) hasSlot(within share) bool { return p.slots.free(len(p.open), within, p.now) }

// Backlog returns how many calls wait, and whether any of them waits only for the window.
func (p *Pacer[T]) Backlog() (calls int, ready bool) { return p.queue.waiting, p.queue.ready(Audit) }

// Hungry reports whether too few devices have a call of that priority ready to
// fill the window. A caller that adds work only then needs little memory.
func (p *Pacer[T]) Hungry(priority Priority) bool { return p.queue.turns.len[priority] < p.window.size }

func (p *Pacer[T]) transmit(c *Call[T]) bool {
	if c.sends == 0 {
		p.nextID++
		c.id = p.nextID << sendBits
	}
	c.release(&p.slots, p.now)
	// A device that is slower than the timeout gets one chance, where a slot can be spared for so long.
	c.hold = c.Timeout
	if c.expired == 1 && p.hasSlot(forQuickTries) {
		c.hold *= time.Duration(c.Tries - 1)
	}
	if !p.wire.Transmit(c, c.id|uint32(c.sends)%(1<<sendBits)) {
		p.Remove(c)
		return false
	}
	p.serial++
	p.stats.Sent++
	if c.sends == 0 {
		p.open[c.id] = c
	} else {
		p.stats.Retries++
	}
	if c.sends == c.pathFrom {
		c.first, c.firstAt = p.serial, p.now
	}
	c.sends, c.serial, c.sentAt, c.misdirected, c.holds = c.sends+1, p.serial, p.now, false, true
	return true
}

// Age is the time since a call was last sent.
func (p *Pacer[T]) Age(c *Call[T]) time.Duration { return p.now - c.sentAt }

// Find is told of each response, and of each send that has come back. It returns the call that it belongs to, or nil.
func (p *Pacer[T]) Find(tid uint32) *Call[T] {
	c := p.open[tid>>sendBits<<sendBits]
	if c != nil && tid == c.latest() {
		c.holds = false
	} else {
		delete(p.slots.stale, tid)
	}
	return c
}

// Answered removes a call, whose answer had that transaction ID.
func (p *Pacer[T]) Answered(c *Call[T], tid uint32) {
	d, send := c.device, uint8(tid%(1<<sendBits))
	p.answered, p.timing.silence = max(p.answered, c.first), 0
	if d != nil {
		d.answered, d.newest = p.serial, max(d.newest, c.first)
		p.setLate(d, false)
		switch {
		case send == c.pathFrom:
			inWindow := c.list == &p.inWindow
			p.timing.measure(c.Device, p.now-c.firstAt, inWindow)
			// Calls that are overdue may have been dropped, which only a retry will show.
			p.window.answered(inWindow && p.queue.ready(Audit) && min(p.untried, len(p.aside)) <= p.window.size)
			if c.Timeout > p.opts.Timeout {
				p.timing.longest = max(p.timing.longest, p.now-c.sentAt, 1)
			}
		case send > c.pathFrom: // the device and the path work, so an earlier send was dropped
			p.lost(c)
		}
		p.hasten(d)
	}
	p.Remove(c)
	for p.inWindow.head != nil && p.window.overtaken(p.inWindow.head.serial, p.answered) {
		p.setAside(p.inWindow.head)
	}
}

func (p *Pacer[T]) lost(c *Call[T]) {
	p.window.lost(c.first, p.serial)
	c.device.limit = max(c.device.limit-1, 1)
}

// Remove takes a call out, in whatever state. An answer to it will match nothing.
func (p *Pacer[T]) Remove(c *Call[T]) {
	p.aside.drop(c)
	c.release(&p.slots, p.now)
	if c.sends > 0 {
		delete(p.open, c.id)
	}
	if d := c.device; d != nil {
		if len(d.out) == 1 && d.out[0] == c {
			p.setLate(d, false)
		}
		p.queue.remove(c)
		c.device = nil
	}
}

// At lists the calls for one device that are not urgent.
func (p *Pacer[T]) At(device uint64) []*Call[T] {
	if d := p.queue.devices[device]; d != nil {
		return d.calls()
	}
	return nil
}

// Out lists the calls that await an answer.
func (p *Pacer[T]) Out() []*Call[T] { return append(p.inWindow.appendTo(nil), p.aside...) }

// All lists every call.
func (p *Pacer[T]) All() []*Call[T] {
	calls := slices.DeleteFunc(p.Out(), func(c *Call[T]) bool { return !c.Urgent })
	for _, key := range slices.Sorted(maps.Keys(p.queue.devices)) {
		calls = append(calls, p.At(key)...)
	}
	return calls
}
