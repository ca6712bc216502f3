package pace

import "slices"

// A device is one that has calls waiting or out.
type device[T any] struct {
	key      uint64
	waiting  [Priorities]list[T]
	queued   int // in all of those
	out      []*Call[T]
	limit    int    // of out; it falls with each loss, until the device is idle
	answered uint64 // the newest serial number when it last answered
	newest   uint64 // the newest of its own calls that it has answered
	late     bool
	// inForeground counts the calls that are not background work, and passed those sent since one that is.
	inForeground, passed int

	hasTurn [Priorities]bool
	next    [Priorities]*device[T]
}

func (d *device[T]) calls() []*Call[T] {
	calls := slices.Clone(d.out)
	for i := range d.waiting {
		calls = d.waiting[i].appendTo(calls)
	}
	return calls
}

// A line is the devices that wait for their turn at one priority.
type line[T any] struct{ head, tail *device[T] }

func (l *line[T]) push(d *device[T], p Priority) {
	d.next[p] = nil
	if l.head == nil {
		l.head = d
	} else {
		l.tail.next[p] = d
	}
	l.tail = d
}

// turns are the lines of one priority. Work ends when the device with the most of
// it has done it all, so one with several calls is kept busy ahead of the others.
type turns[T any] struct {
	loaded, light line[T]
	len           int
	taken         uint
}

const (
	loadedFrom = 3 // calls
	lightShare = 8 // every eighth turn
)

func (t *turns[T]) push(d *device[T], p Priority) {
	t.len++
	if d.waiting[p].len+len(d.out) >= loadedFrom {
		t.loaded.push(d, p)
	} else {
		t.light.push(d, p)
	}
}

func (t *turns[T]) pop(p Priority) *device[T] {
	t.len, t.taken = t.len-1, t.taken+1
	l := &t.loaded
	if l.head == nil || t.light.head != nil && t.taken%lightShare == 0 {
		l = &t.light
	}
	d := l.head
	l.head = d.next[p]
	return d
}

// A queue chooses the call that is sent next. Within a priority, devices take turns.
type queue[T any] struct {
	devices map[uint64]*device[T]
	spare   []*device[T]
	turns   [Priorities]turns[T]
	waiting int
	picks   uint
}

// Of the calls that are sent while several priorities wait, every fourth is of a
// lower one in the foreground, and every sixteenth is background work.
const (
	lowerShare      = 4
	backgroundShare = 16
	// backgroundPatience is how many calls background work lets pass at one device.
	backgroundPatience = 64
	spareDevices       = 256
)

func (q *queue[T]) add(c *Call[T], limit int) {
	d := q.devices[c.Device]
	if d == nil {
		if n := len(q.spare); n > 0 {
			d, q.spare = q.spare[n-1], q.spare[:n-1]
		} else {
			d = new(device[T])
		}
		*d = device[T]{key: c.Device, limit: limit, out: d.out[:0]}
		q.devices[c.Device] = d
	}
	c.device = d
	if c.Probe {
		d.waiting[c.Priority].pushFirst(c)
	} else {
		d.waiting[c.Priority].push(c)
	}
	if !c.inBackground() {
		d.inForeground++
	}
	d.queued++
	q.waiting++
	q.review(d)
}

// remove takes out a call that waits or is out.
func (q *queue[T]) remove(c *Call[T]) {
	d := c.device
	if !c.inBackground() {
		d.inForeground--
	}
	if i := slices.Index(d.out, c); i >= 0 {
		d.out = slices.Delete(d.out, i, i+1)
	} else {
		d.queued--
		q.waiting--
	}
	q.review(d)
}

// review gives a device its turns if it can send, and forgets it once it is idle.
func (q *queue[T]) review(d *device[T]) {
	if d.queued == 0 && len(d.out) == 0 && d.hasTurn == [Priorities]bool{} {
		delete(q.devices, d.key)
		if len(q.spare) < spareDevices {
			q.spare = append(q.spare, d)
		}
		return
	}
	for p := Look; p < Priorities && d.queued > 0; p++ {
		if d.hasTurn[p] || !q.canSend(d, p) {
			continue
		}
		d.hasTurn[p] = true
		q.turns[p].push(d, p)
	}
}

// canSend keeps background work to one call at a device that has no other, so that a repair finds little ahead of it there.
func (q *queue[T]) canSend(d *device[T], p Priority) bool {
	switch next := d.waiting[p].head; {
	case next == nil:
		return false
	case next.Probe:
		return len(d.out) <= d.limit
	case len(d.out) >= d.limit:
		return false
	}
	return p < Rebalance || (d.inForeground == 0 || d.passed >= backgroundPatience) && !slices.ContainsFunc(d.out, (*Call[T]).inBackground)
}

// ready reports whether some device has a turn at that priority or above.
func (q *queue[T]) ready(lowest Priority) bool {
	for p := range lowest + 1 {
		if q.turns[p].len > 0 {
			return true
		}
	}
	return false
}

// take returns the next call, which then counts as out, or nil. Without
// roomForBackground, background work gets only its share.
func (q *queue[T]) take(roomForBackground bool, lowest Priority) *Call[T] {
	for q.ready(min(Join, lowest)) || roomForBackground && q.ready(lowest) {
		p := q.choose(lowest)
		d := q.turns[p].pop(p)
		d.hasTurn[p] = false
		if !q.canSend(d, p) {
			q.review(d)
			continue
		}
		c := d.waiting[p].head
		c.unlist()
		d.out, d.queued = append(d.out, c), d.queued-1
		q.waiting--
		q.picks++
		d.passed++
		if c.inBackground() {
			d.passed = 0
		}
		q.review(d)
		return c
	}
	return nil
}

func (q *queue[T]) choose(lowest Priority) Priority {
	first := Look
	switch {
	case q.picks%backgroundShare == 1:
		first = Rebalance + Priority(q.picks/backgroundShare%2)
	case q.picks%lowerShare == 0:
		first = Activate + Priority(q.picks/lowerShare%2)
	}
	order := [...]Priority{first, first, Look, Repair, Activate, Join, Rebalance, Audit}
	if first != Look {
		order[1] = [Priorities]Priority{Activate: Join, Join: Activate, Rebalance: Audit, Audit: Rebalance}[first]
	}
	return order[slices.IndexFunc(order[:], func(p Priority) bool { return p <= lowest && q.turns[p].len > 0 })]
}
