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

	// These are by line.
	stands [lines]bool
	next   [lines]*device[T]
}

func (d *device[T]) calls() []*Call[T] {
	calls := slices.Clone(d.out)
	for i := range d.waiting {
		calls = d.waiting[i].appendTo(calls)
	}
	return calls
}

// Each priority has a line for loaded devices and one for the others.
const lines = 2 * int(Priorities)

func loadedLine(p Priority) int { return 2 * int(p) }
func lightLine(p Priority) int  { return 2*int(p) + 1 }

// turns are the devices that wait to send. Work ends when the device with the most
// of it has done it all, so one with several calls is kept busy ahead of the others.
type turns[T any] struct {
	lines [lines]struct{ head, tail *device[T] }
	len   [Priorities]int
	taken [Priorities]uint
}

const (
	loadedFrom = 3 // calls
	lightShare = 8 // every eighth turn
)

// push also takes a device that has become loaded while it stands among the light ones.
func (t *turns[T]) push(d *device[T], p Priority, loaded bool) {
	i := lightLine(p)
	if loaded {
		i = loadedLine(p)
	}
	if d.stands[i] || d.stands[loadedLine(p)] {
		return
	}
	t.len[p]++
	l := &t.lines[i]
	d.stands[i], d.next[i] = true, nil
	if l.head == nil {
		l.head = d
	} else {
		l.tail.next[i] = d
	}
	l.tail = d
}

func (t *turns[T]) pop(p Priority) *device[T] {
	t.len[p]--
	t.taken[p]++
	i := loadedLine(p)
	if t.lines[i].head == nil || t.lines[lightLine(p)].head != nil && t.taken[p]%lightShare == 0 {
		i = lightLine(p)
	}
	d := t.lines[i].head
	t.lines[i].head, d.stands[i] = d.next[i], false
	return d
}

// A queue chooses the call that is sent next. Within a priority, devices take turns.
type queue[T any] struct {
	devices map[uint64]*device[T]
	spare   []*device[T]
	turns   turns[T]
	waiting int
	picks   uint
	// behind counts the calls that are out behind another at their device. They keep it
	// from idling, but fill the window without adding work, so few go ahead of other devices'.
	behind, mostBehind int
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
		q.behind -= min(len(d.out), 1)
	} else {
		d.queued--
		q.waiting--
	}
	q.review(d)
}

// review gives a device its turns if it can send, and forgets it once it is idle.
func (q *queue[T]) review(d *device[T]) {
	if d.queued == 0 && len(d.out) == 0 && d.stands == [lines]bool{} {
		delete(q.devices, d.key)
		if len(q.spare) < spareDevices {
			q.spare = append(q.spare, d)
		}
		return
	}
	for p := Look; p < Priorities && d.queued > 0; p++ {
		if q.canSend(d, p) {
			q.turns.push(d, p, d.waiting[p].len+len(d.out) >= loadedFrom && (len(d.out) == 0 || q.behind < q.mostBehind))
		}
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
		if q.turns.len[p] > 0 {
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
		d := q.turns.pop(p)
		if !q.canSend(d, p) {
			q.review(d)
			continue
		}
		c := d.waiting[p].head
		c.unlist()
		q.behind += min(len(d.out), 1)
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
	return order[slices.IndexFunc(order[:], func(p Priority) bool { return p <= lowest && q.turns.len[p] > 0 })]
}
