package smp

import (
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/pace"
)

// A Session is a conversation with one fabric. Callbacks may edit Fabric and make more requests.
type Session struct {
	Fabric *fabric.Fabric
	Paths  Paths
	Keys   Keyring // nil sends key 0
	// ReadsCongestion says that the scheduler is given the responses of that class too.
	ReadsCongestion bool
	CCKey           iba.Key // goes with the requests of that class
	// OpenReads says that no port demands its key for a Get.
	OpenReads bool
	// OnlyLooks and NoBackground keep the other requests waiting.
	OnlyLooks, NoBackground bool
	// Writing, if set, hears of each Set before it is queued.
	Writing func(Op)
	// Guard, if set, is called before each Set is queued, and may set OnlyLooks.
	Guard func()
	// Withhold, if set, gets each Set in place of the device, and edits the data into the answer.
	Withhold func(op Op, data []byte)

	scheduler  *Scheduler
	backlog    backlog
	switches   map[fabric.NodeIndex][]switchStep
	undeclared map[fabric.NodeIndex]*iba.Undeclared // of their SwitchInfo
	late       map[uint64]bool
	signs      Signs
	routed     uint64 // the version of Paths that the requests in flight were last held against
}

// Begin ends the scheduler's session, if it has one, and starts another.
func (s *Scheduler) Begin(f *fabric.Fabric) *Session {
	s.End()
	s.session = &Session{Fabric: f, scheduler: s, switches: map[fabric.NodeIndex][]switchStep{}, late: map[uint64]bool{}, undeclared: map[fabric.NodeIndex]*iba.Undeclared{}}
	return s.session
}

// End drops the session's work. Nothing more of it is sent, and no callback runs.
func (s *Scheduler) End() {
	s.session = nil
	for _, c := range s.pacer.All() {
		if c.Value.session != nil {
			s.pacer.Remove(c)
		}
	}
}

// An Op names an attribute at a port.
type Op struct {
	// Port is where a failure is reported, and picks the path: any port of a
	// switch, or the port in question of another node. No port means our own,
	// before it is known.
	Port      fabric.PortRef
	Attribute iba.AttributeID
	Urgency
	Modifier uint32
	// Beyond addresses whatever is cabled to Port, known or not. Once that has
	// said who it is, GUID is its end port's, and External marks a switch's other ports.
	Beyond, External bool
	// Looks marks discovery's requests, which stay true across a port's restart; see Invalidate.
	Looks bool
	// Probe marks a request that tests whether a device is alive, and goes ahead of its others.
	Probe bool
	// Once marks a Set that does harm if it arrives twice. It gets no second try, by any path or with any key.
	Once bool
	// Congestion sends it in that class, to LID on SL. Its data may be longer than an SMP's.
	Congestion bool
	SL         iba.SL
	LID        iba.LID
	// Tries and Timeout replace the scheduler's where they are not zero.
	Tries   uint8
	GUID    iba.GUID
	Timeout time.Duration
}

// An Attribute is a pointer to one of iba's layouts.
type Attribute[T any] interface {
	*T
	Decode([]byte) error
	Append([]byte) []byte
}

// Get reads an attribute. On failure done gets ErrStale or an *Error.
func Get[T any, P Attribute[T]](s *Session, op Op, done func(T, error)) {
	s.Do(iba.MethodGet, op, nil, decoding[T, P](done))
}

// Set writes an attribute, and gives done what the device then holds. After a
// failure, the Set may or may not have taken effect.
func Set[T any, P Attribute[T]](s *Session, op Op, value P, done func(T, error)) {
	s.Do(iba.MethodSet, op, value.Append(s.scheduler.smp.Data[:0]), decoding[T, P](done))
}

func decoding[T any, P Attribute[T]](done func(T, error)) func([]byte, error) {
	return func(data []byte, err error) {
		var value T
		if err == nil {
			err = P(&value).Decode(data)
		}
		done(value, err)
	}
}

// Do is Get or Set on raw bytes. done must not keep the data.
func (s *Session) Do(method iba.Method, op Op, data []byte, done func(data []byte, err error)) {
	if s.scheduler.session != s {
		return
	}
	c := s.scheduler.newCall()
	c.Device, c.Priority, c.Probe, c.Timeout, c.Tries = s.deviceOf(&op), op.Priority, op.Probe, op.Timeout, int(op.Tries)
	if op.Once {
		c.Tries = 1
	}
	r := &c.Value
	r.session, r.method, r.op, r.done, r.lid = s, method, op, done, op.LID
	if fits := copy(r.data[:], data); fits < len(data) && op.Congestion {
		r.more = new([moreData]byte)
		copy(r.more[:], data[fits:])
	}
	r.keysTried = 1 // that one is picked as it is sent
	s.backlog.count(op.Urgency, 1)
	if method == iba.MethodSet && s.Writing != nil && !op.Congestion {
		s.Writing(op)
	}
	if method == iba.MethodSet && s.Guard != nil && s.Withhold == nil && !op.Congestion {
		s.Guard()
	}
	if method == iba.MethodSet && s.Withhold != nil {
		s.Withhold(op, r.data[:])
		s.scheduler.end(c, nil)
		return
	}
	s.scheduler.pacer.Add(c)
}

// finish reports whether the call is over, rather than queued again with another key.
func (s *Session) finish(c *call, data []byte, err error) bool {
	r := &c.Value
	if s.scheduler.session != s {
		return true
	}
	if r.op.Port.Valid() && !s.Fabric.Has(r.op.Port) {
		err = ErrStale
	}
	if !r.op.Beyond && !r.op.Congestion && r.op.Port.Valid() && err != ErrStale && c.Sends() > 0 {
		s.scheduler.census.note(&s.Fabric.Nodes[r.op.Port.Node].Info, c, s.scheduler.pacer.Age(c), err)
	}
	if err != ErrStale && !r.op.Congestion && !r.op.Once && s.triesAnotherKey(r, data, err) {
		s.scheduler.pacer.Add(c)
		return false
	}
	s.backlog.count(r.op.Urgency, -1)
	if err != nil && err != ErrStale {
		if c.Sends() == 0 {
			r.path, _ = s.pathOf(&r.op)
		}
		data, err = nil, s.failure(r.method, r.op, r.path, err)
	}
	r.done(data, err)
	return true
}

// withheld is how many priorities, from the lowest up, have to wait.
func (s *Session) withheld() pace.Priority {
	switch {
	case s.OnlyLooks:
		return pace.Audit - pace.Look
	case s.NoBackground:
		return pace.Audit - pace.Join
	}
	return 0
}

// Later has a task run once the scheduler is short of requests of its urgency.
// Work on a whole fabric is made of such tasks, so that few requests wait at a time.
func (s *Session) Later(u Urgency, task func()) { s.backlog.add(u, task) }

// Failure is the error of a request that was answered, but not as it should have been.
func (s *Session) Failure(method iba.Method, op Op, cause error) error {
	path, _ := s.pathOf(&op)
	return s.failure(method, op, path, cause)
}

func (s *Session) failure(method iba.Method, op Op, path Path, cause error) error {
	err := &Error{Method: method, Op: op, Place: "the local port", Path: path, Err: cause}
	if op.Port.Valid() {
		err.Place = s.Fabric.PortName(op.Port)
	}
	return err
}

func (s *Session) pathOf(op *Op) (Path, bool) {
	if !op.Port.Valid() {
		return "", true
	}
	f, last := s.Fabric, op.Port
	if !f.Has(op.Port) {
		return "", false
	}
	path, ok := s.Paths.To(f, op.Port)
	switch {
	case op.Beyond:
		path = path.Then(op.Port.Num)
	case f.Nodes[last.Node].IsSwitch() || last == f.Origin:
		return path, ok
	default:
		last = f.Port(last).Peer
	}
	ok = ok && s.Paths.Transit(last.Node) != Dead
	return path, ok && len(path) <= iba.MaxHops
}

// reroute fails or redirects what is on its way over a link that has gone, or through a switch that is in doubt.
func (s *Session) reroute() {
	s.Paths.Refresh(s.Fabric)
	if s.routed == s.Paths.version {
		return
	}
	s.routed = s.Paths.version
	for _, c := range s.scheduler.pacer.Out() {
		r := &c.Value
		if r.session != s || r.op.Congestion {
			continue
		}
		taken := r.path
		if r.op.Beyond {
			taken = taken[:len(taken)-1]
		}
		switch path, ok := s.pathOf(&r.op); {
		case !ok:
			s.cancel(c, ErrNoPath)
		case path != r.path && !s.Paths.Sound(s.Fabric, taken) && !r.op.Once:
			s.scheduler.pacer.Redirect(c)
		}
	}
}

func (s *Session) cancel(c *call, err error) {
	s.scheduler.pacer.Remove(c)
	s.scheduler.end(c, err)
}

// Awaited counts the requests and tasks of that priority or above that have yet to end.
func (s *Session) Awaited(lowest pace.Priority) (n int) {
	for p := range lowest + 1 {
		n += s.backlog.awaited[p]
	}
	return n
}

// Prompt is Awaited without what waits at a late device, and so counts what is soon over.
func (s *Session) Prompt(lowest pace.Priority) int {
	n := s.Awaited(lowest)
	for device := range s.late {
		for _, c := range s.scheduler.pacer.At(device) {
			if u := c.Value.op.Urgency; !u.Unawaited && u.Priority <= lowest {
				n--
			}
		}
	}
	return n
}
