// Package smp reads and writes the attributes of a fabric's devices by directed
// routes. It picks the path and the M_Key, and words failures so that an
// operator knows where to walk. What to read or write is for its callers.
package smp

import (
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/mad"
)

// A Keyring knows the M_Keys of ports.
type Keyring interface {
	// Key returns the n-th key, from 0, to try on the end port with that GUID, or
	// false after the last. Where we do not know who is there, the GUID is 0 and
	// via is the GUID of the end port or switch before it, with its exit port.
	Key(guid iba.GUID, via Hop, n int) (iba.Key, bool)
	// Wanted is the key that the port is to hold.
	Wanted(guid iba.GUID) iba.Key
	// Holds records a key that the port is known to have.
	Holds(guid iba.GUID, key iba.Key)
}

// A Hop is a port that a path leaves by.
type Hop struct {
	GUID iba.GUID
	Port uint8
}

// A Session is one goroutine's conversation with a fabric. Callbacks run on that
// goroutine, inside Wait or a later request, and may edit Fabric and send more.
type Session struct {
	Fabric *fabric.Fabric
	Paths  *Paths
	Keys   Keyring // nil sends key 0
	// OpenReads says that no port demands its key for a Get.
	OpenReads bool
	// Hasty gives every request three hasty tries; see Op.
	Hasty bool
	// Failures lists the requests that failed since it was last emptied.
	Failures []*Error

	batch   *mad.Batch
	spare   []*exchange
	seed    maphash.Seed
	request iba.SMP
	buf     [iba.MADSize]byte
}

// NewSession starts a session that sends nothing after ctx has ended.
func NewSession(ctx context.Context, client *mad.Client, f *fabric.Fabric, paths *Paths) *Session {
	return &Session{Fabric: f, Paths: paths, batch: client.NewBatch(ctx), seed: maphash.MakeSeed()}
}

// Wait is a barrier: it returns when every callback has run. Its error means
// that the context or the port has ended.
func (s *Session) Wait() error { return s.batch.Wait() }

// An Op names an attribute at a port.
type Op struct {
	// Port is where a failure is reported, and picks the path: any port of a
	// switch, or the port in question of another node. No port means our own,
	// before it is known.
	Port      fabric.PortRef
	Attribute iba.AttributeID
	Modifier  uint32
	// Beyond addresses whatever is cabled to Port, known or not.
	Beyond bool
	// Optional keeps a failure out of Session.Failures.
	Optional bool
	// HastyTries, if not zero, gives up after that many tries of a few
	// milliseconds, for a caller that has something better to do than wait.
	HastyTries uint8
	// Timeout, if not zero, replaces the client's for a request that takes long.
	Timeout time.Duration
}

const hastyTimeout = 10 * time.Millisecond

// An Attribute is a pointer to one of iba's layouts.
type Attribute[T any] interface {
	*T
	Decode([]byte) error
	Append([]byte) []byte
}

// Get reads an attribute. On failure done gets an *Error.
func Get[T any, P Attribute[T]](s *Session, op Op, done func(T, error)) {
	s.Do(iba.MethodGet, op, nil, decoding[T, P](done))
}

// Set writes an attribute, and gives done what the device then holds. After a
// failure, the Set may or may not have taken effect.
func Set[T any, P Attribute[T]](s *Session, op Op, value P, done func(T, error)) {
	s.Do(iba.MethodSet, op, value.Append(s.buf[:0]), decoding[T, P](done))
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
	var x *exchange
	if n := len(s.spare); n > 0 {
		x, s.spare = s.spare[n-1], s.spare[:n-1]
	} else {
		x = &exchange{session: s}
		x.onReply = x.receive
	}
	if s.Hasty {
		op.HastyTries = 3
	}
	x.method, x.op, x.done, x.keysTried, x.key = method, op, done, 0, 0
	clear(x.data[copy(x.data[:], data):])
	x.nextKey()
	x.send()
}

// maxSpare bounds the exchanges that a session keeps for reuse.
const maxSpare = 1024

// An exchange is one request, under as many keys as it takes. Bringing a large
// fabric up takes millions, so they are reused.
type exchange struct {
	session   *Session
	onReply   func([]byte, error)
	done      func([]byte, error)
	method    iba.Method
	op        Op
	path      Path
	keysTried int
	key       iba.Key
	data      [iba.SMPDataSize]byte
}

func (x *exchange) send() {
	s, op := x.session, x.op
	path, reachable := s.Paths.To(s.Fabric, op.Port)
	if !op.Port.Valid() {
		reachable = true
	} else if op.Beyond {
		path = path.Then(op.Port.Num)
	}
	if x.path = path; !reachable || len(path) > iba.MaxHops {
		x.finish(nil, ErrNoPath)
		return
	}
	r := &s.request
	r.Address(x.method, op.Attribute, op.Modifier, string(path))
	r.Data, r.MKey = x.data, x.key
	request := mad.Request{To: mad.Address{LID: iba.PermissiveLID}, MAD: r.Append(s.buf[:0]), Target: maphash.String(s.seed, string(path))}
	if request.Timeout = op.Timeout; op.HastyTries > 0 {
		request.Timeout, request.Tries = hastyTimeout, int(op.HastyTries)
	}
	s.batch.Do(request, x.onReply)
}

// nextKey reports whether there is another key to try.
func (x *exchange) nextKey() (more bool) {
	if keys := x.session.Keys; keys != nil {
		guid, via := x.session.holder(x.op)
		x.key, more = keys.Key(guid, via, x.keysTried)
		x.keysTried++
	}
	return more
}

func (x *exchange) receive(reply []byte, err error) {
	_, silent := err.(mad.NoResponse)
	if err == nil {
		err = outcome(reply)
	}
	// A port ignores a wrong key or, at protection level 1, answers a Get and hides its own.
	// Below level 2 a Get needs no key, and trying each on a dead device would delay a repair.
	wrongKey := silent && (x.method == iba.MethodSet || !x.session.OpenReads)
	if (wrongKey || err == nil && !x.learnKey(reply[iba.SMPDataOffset:])) && x.nextKey() {
		x.send()
		return
	}
	x.finish(reply, err)
}

// learnKey records what an answer shows of the port's key, and is false if it hides it.
func (x *exchange) learnKey(data []byte) bool {
	s := x.session
	if s.Keys == nil {
		return true
	}
	var node iba.NodeInfo
	var port iba.PortInfo
	switch guid, _ := s.holder(x.op); {
	case x.op.Attribute == iba.AttrPortInfo && x.method == iba.MethodGet && guid != 0 && s.Fabric.EndPort(x.op.Port) == x.op.Port && port.Decode(data) == nil:
		if port.MKey == 0 && port.MKeyProtectBits == 1 {
			return false
		}
		s.Keys.Holds(guid, port.MKey)
	case x.keysTried == 1:
	case x.op.Attribute == iba.AttrNodeInfo && node.Decode(data) == nil && !s.Fabric.IsEndPort(s.Fabric.ByPortGUID(node.PortGUID)):
		s.Keys.Holds(node.PortGUID, x.key)
	case x.op.Attribute != iba.AttrPortInfo:
		s.Keys.Holds(guid, x.key)
	}
	return true
}

func (x *exchange) finish(reply []byte, err error) {
	s := x.session
	if err != nil {
		x.done(nil, s.fail(x.method, x.op, x.path, err))
	} else {
		x.done(reply[iba.SMPDataOffset:][:iba.SMPDataSize], nil)
	}
	if x.done = nil; len(s.spare) < maxSpare {
		s.spare = append(s.spare, x)
	}
}

func outcome(reply []byte) error {
	var h iba.Header
	if h.Decode(reply) != nil || len(reply) < iba.SMPDataOffset+iba.SMPDataSize {
		return iba.ErrShort
	}
	if status := h.Outcome(); status != 0 {
		return status
	}
	return nil
}

// holder names the end port whose M_Key guards op.
func (s *Session) holder(op Op) (iba.GUID, Hop) {
	f := s.Fabric
	if !op.Port.Valid() {
		return 0, Hop{}
	}
	if !op.Beyond {
		return f.Port(f.EndPort(op.Port)).GUID, Hop{}
	}
	return 0, Hop{f.Port(f.EndPort(op.Port)).GUID, op.Port.Num}
}

// Fail adds to Failures a request that was answered, but not as it should have been.
func (s *Session) Fail(method iba.Method, op Op, cause error) error {
	path, _ := s.Paths.To(s.Fabric, op.Port)
	op.Optional = false
	return s.fail(method, op, path, cause)
}

// Record adds the error of an optional request to Failures after all.
func (s *Session) Record(err error) {
	if failure, ok := errors.AsType[*Error](err); ok {
		s.Failures = append(s.Failures, failure)
	}
}

func (s *Session) fail(method iba.Method, op Op, path Path, cause error) error {
	err := &Error{Method: method, Op: op, Place: "the local port", Path: path, Err: cause}
	if op.Port.Valid() {
		err.Place = s.Fabric.PortName(op.Port)
	}
	if !op.Optional {
		s.Failures = append(s.Failures, err)
	}
	return err
}

// ErrNoPath is the cause where no directed route leads to a port.
var ErrNoPath = errors.New("no directed route leads there")

// An Error is a request that failed. Err is an iba.Status, mad.NoResponse,
// ErrNoPath, or whatever ended the session.
type Error struct {
	Method iba.Method
	Op
	Place string
	Path  Path
	Err   error
}

func (e *Error) Error() string {
	where := "on"
	if e.Beyond {
		where = "beyond"
	}
	return fmt.Sprintf("%v(%s) %s %s via %v: %v", e.Method, e.Attribute.SMName(), where, e.Place, e.Path, e.Err)
}

func (e *Error) Unwrap() error { return e.Err }

// Unanswered reports whether a request failed with no word from the device.
func Unanswered(err error) bool {
	_, refused := errors.AsType[iba.Status](err)
	return err != nil && !refused && !errors.Is(err, iba.ErrShort)
}
