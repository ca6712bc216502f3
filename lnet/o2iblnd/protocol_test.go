package o2iblnd

import (
	"bytes"
	"encoding/binary"
	"errors"
	"os"
	"testing"
	"testing/synctest"
	"time"

	"github.com/heddle-fabric/heddle/lnet"
	"github.com/heddle-fabric/heddle/lnet/internal/lnd"
	"github.com/heddle-fabric/heddle/lnet/rdma"
)

const bulkSize = 10_000

func samples() []Message {
	sink := []lnd.Fragment{{Where: regionAddr, Length: bulkSize}}
	put, get := lnet.Header{Type: lnet.Put, Portal: 7, Payload: bulkSize}, lnet.Header{Type: lnet.Get, Portal: 7, Length: bulkSize}
	all := []Message{
		{Type: NoOp}, {Type: ConnRequest}, {Type: Immediate, Header: get}, {Type: PutRequest, Header: put, Cookie: 1},
		{Type: GetRequest, Header: get, Cookie: 1, Fragments: sink}, {Type: PutAck, Answers: 1, Fragments: sink},
		{Type: PutNak, Answers: 1}, {Type: PutDone, Answers: 1, Status: bulkSize}, {Type: GetDone, Answers: 1, Status: bulkSize},
	}
	for i := range all {
		all[i].Version = Version2
	}
	return all
}

// script is a peer that a test plays by hand, connected to a node that offers memory.
type script struct {
	*fabric
	node        *lnet.Node
	memory      []byte
	events      chan lnet.Event
	link        rdma.Conn
	self, other Instance
}

func onScript(t *testing.T, test func(*testing.T, *script)) {
	onFabric(t, func(t *testing.T, f *fabric) {
		f.slots = 100
		s := &script{fabric: f, node: f.node(1, Config{Listen: true}), memory: make([]byte, bulkSize), events: make(chan lnet.Event, 100)}
		s.self = Instance{f.nid(2), 77}
		s.node.Attach(lnet.Match{Portal: 7}, lnet.Descriptor{Data: lnet.Scatter{s.memory}, Put: true, Get: true, Handler: func(e lnet.Event) { s.events <- e }})
		if err := s.connect(func(*Message) {}); err != nil {
			t.Fatal(err)
		}
		defer func() { s.link.Close() }()
		test(t, s)
	})
}

func (s *script) connect(change func(*Message)) error {
	request := Message{Version: Version2, Type: ConnRequest, From: s.self, To: Instance{NID: s.nid(1)}, Params: Params{8, 257, 4096}}
	change(&request)
	link, reply, err := s.Dial(s.t.Context(), s.self.NID.Addr(), (&Driver{cfg: Config{Port: Port}}).locate(s.nid(1)), buffers(8), encode(&request))
	if rejection, ok := errors.AsType[*rdma.Rejection](err); ok {
		refusal := new(Refusal)
		return errors.Join(refusal, decode(rejection.Data, refusal))
	}
	var ack Message
	err = decode(reply, &ack)
	s.link, s.other = link, ack.From
	synctest.Wait()
	return err
}

func (s *script) say(m Message, writes ...rdma.Write) error {
	m.Version, m.From, m.To = Version2, s.self, s.other
	m.Header.From, m.Header.To = s.self.NID.Lustre(), s.other.NID.Lustre()
	s.link.Queue(writes, encode(&m))
	return s.link.Flush()
}

// hear returns the next message, or nil at the end of the connection.
func (s *script) hear() *Message {
	for {
		msg, err := s.link.Next()
		if err != nil {
			return nil
		}
		if m := new(Message); msg != nil && decode(msg, m) == nil {
			return m
		}
	}
}

func (s *script) write(sink *Message, data []byte) rdma.Write {
	source, _ := s.link.Register(data, false)
	return rdma.Write{Data: data, LocalKey: source.LocalKey, RemoteKey: sink.Key, RemoteAddr: sink.Fragments[0].Where}
}

func (s *script) offerPut() {
	s.say(Message{Type: PutRequest, Cookie: 5, Header: lnet.Header{Type: lnet.Put, Portal: 7, Payload: bulkSize, Handle: lnet.NoHandle()}})
}

func (s *script) startGet() <-chan error {
	done := make(chan error, 1)
	go func() {
		_, err := s.node.Get(s.t.Context(), lnet.Request{To: s.self.NID.Lustre(), Data: lnet.Scatter{make([]byte, bulkSize)}})
		done <- err
	}()
	return done
}

func TestAPeerWritesOnlyToOneOperationsBufferWhileItLasts(t *testing.T) {
	onScript(t, func(t *testing.T, s *script) {
		s.offerPut()
		ack, data := s.hear(), bytes.Repeat([]byte{9}, bulkSize+1)
		if err := s.say(Message{Type: NoOp}, s.write(ack, data)); !errors.Is(err, errAccess) {
			t.Errorf("a write past the buffer: %v", err)
		}
		if err := s.say(Message{Type: PutDone, Answers: ack.Cookie, Status: bulkSize}, s.write(ack, data[1:])); err != nil {
			t.Fatal(err)
		}
		if e := <-s.events; e.Err != nil || !bytes.Equal(s.memory, data[1:]) {
			t.Errorf("the PUT did not land: %v", e.Err)
		}
		if err := s.say(Message{Type: NoOp}, s.write(ack, data[:1])); !errors.Is(err, errAccess) {
			t.Errorf("a write after the end: %v", err)
		}
		s.offerPut()
		s.say(Message{Type: PutDone, Answers: s.hear().Cookie, Status: bulkSize})
		<-s.events
		if bytes.Contains(s.memory, []byte{9}) {
			t.Error("a PUT that was never written delivered an earlier one's data")
		}
	})
}

func TestAReplyIsSpreadOverTheSinksFragments(t *testing.T) {
	onScript(t, func(t *testing.T, s *script) {
		for i := range s.memory {
			s.memory[i] = byte(i / 100)
		}
		sink := make([]byte, bulkSize)
		region, _ := s.link.Register(sink, true)
		get := Message{Type: GetRequest, Cookie: 3, Header: lnet.Header{Type: lnet.Get, Portal: 7, Length: bulkSize}, Key: region.RemoteKey,
			Fragments: []lnd.Fragment{{Where: region.Addr + 3000, Length: 7000}, {Where: 1}, {Where: region.Addr, Length: 3000}}}
		s.say(get)
		if done := s.hear(); done.Type != GetDone || done.Answers != 3 || done.Status != bulkSize || done.Credits != 1 ||
			!bytes.Equal(sink, append(s.memory[7000:bulkSize:bulkSize], s.memory[:7000]...)) {
			t.Errorf("got %+v", done)
		}
		get.Fragments = get.Fragments[:1]
		s.say(get)
		if s.hear().Status != failed {
			t.Error("a reply that does not fit was reported as written")
		}
		get.Header.Portal++
		s.say(get)
		if s.hear().Status != noMatch {
			t.Error("a GET that matches nothing was not told so")
		}
	})
}

func TestAPeerThatBreaksTheRulesIsCutOff(t *testing.T) {
	for name, misdeed := range map[string]func(*script){
		"more requests than credits": func(s *script) {
			for range 9 {
				s.offerPut()
			}
		},
		"credits that were never taken": func(s *script) { s.say(Message{Type: NoOp, Credits: 1}) },
		"an unknown cookie":             func(s *script) { s.say(Message{Type: PutDone, Answers: 99}) },
		"an answer of the wrong type":   func(s *script) { s.offerPut(); s.say(Message{Type: GetDone, Answers: s.hear().Cookie}) },
		"another incarnation":           func(s *script) { s.self.Incarnation++; s.say(Message{Type: NoOp}) },
		"a second handshake":            func(s *script) { s.say(Message{Type: ConnRequest}) },
		"a payload that is not there":   func(s *script) { s.say(Message{Type: Immediate, Header: lnet.Header{Type: lnet.Put, Payload: 9}}) },
	} {
		t.Run(name, func(t *testing.T) {
			onScript(t, func(t *testing.T, s *script) {
				start := time.Now()
				for misdeed(s); time.Since(start) == 0 && s.hear() != nil; {
				}
				synctest.Wait()
				if time.Since(start) > 0 || s.regions.Load() != 0 {
					t.Errorf("the connection lasted %v, and left %d regions", time.Since(start), s.regions.Load())
				}
			})
		})
	}
}

func TestAGetFailsIfThePeerClaimsTooMuch(t *testing.T) {
	onScript(t, func(t *testing.T, s *script) {
		done := s.startGet()
		s.say(Message{Type: GetDone, Answers: s.hear().Cookie, Status: bulkSize + 1})
		if <-done == nil {
			t.Error("it succeeded")
		}
	})
}

func TestASilentPeerGetsKeepalivesAndAStuckOneTimesOut(t *testing.T) {
	onScript(t, func(t *testing.T, s *script) {
		start := time.Now()
		if m := s.hear(); m.Type != NoOp || time.Since(start).Round(50*time.Second) != 100*time.Second {
			t.Errorf("%v after %v", m.Type, time.Since(start))
		}
		start = time.Now()
		if err := <-s.startGet(); !errors.Is(err, os.ErrDeadlineExceeded) || time.Since(start) != 50*time.Second {
			t.Errorf("%v after %v", err, time.Since(start))
		}
		synctest.Wait()
		if s.regions.Load() != 0 {
			t.Error("the sink is still registered")
		}
	})
}

func TestARestartedPeersOperationsFailAtOnce(t *testing.T) {
	onScript(t, func(t *testing.T, s *script) {
		done := s.startGet()
		s.hear()
		s.self.Incarnation++
		if err := s.connect(func(*Message) {}); err != nil {
			t.Fatal(err)
		}
		if err := <-done; !errors.Is(err, errRestarted) {
			t.Errorf("got %v", err)
		}
		s.offerPut()
		if s.hear().Type != PutAck {
			t.Error("the new connection does not work")
		}
	})
}

func TestWhatACalleeRefuses(t *testing.T) {
	onScript(t, func(t *testing.T, s *script) {
		for i, c := range []struct {
			change func(*Message)
			want   Why
		}{
			{func(m *Message) { m.Version = 0x13 }, Fatal},
			{func(m *Message) { m.Type = ConnAck }, Fatal},
			{func(m *Message) { m.To.NID = s.nid(3) }, Fatal},
			{func(m *Message) { m.From.NID = s.nid(3) }, Fatal},
			{func(m *Message) { m.To.Incarnation = 1 }, Stale},
			{func(m *Message) { m.Params.QueueDepth = 129 }, WrongQueueDepth},
			{func(m *Message) { m.Params.QueueDepth = 0 }, Fatal},
			{func(m *Message) { m.Params.Fragments = 258 }, WrongFragments},
			{func(m *Message) { m.Params.MessageSize = 8192 }, Fatal},
			{func(*Message) { s.port = 1024 }, Fatal},
		} {
			refusal, _ := errors.AsType[*Refusal](s.connect(c.change))
			if refusal == nil || refusal.Why != c.want || refusal.Version != Version2 ||
				c.want != Fatal && (refusal.Incarnation != s.other.Incarnation || refusal.Params != Params{128, 257, 4096}) {
				t.Errorf("request %d: %+v, want %v", i, refusal, c.want)
			}
		}
	})
}

func TestABigEndianPeersCookieGoesBackAsItCame(t *testing.T) {
	be := binary.BigEndian
	msg := append(be.AppendUint16(be.AppendUint32(nil, magic), uint16(Version2)), byte(GetDone), 0)
	msg = padded(be.AppendUint32(msg, 60), prefixSize)
	msg = be.AppendUint32(append(msg, "a cookie"...), 4096)
	var m Message
	if err := decode(msg, &m); err != nil || m.Status != 4096 || !bytes.Contains(encode(&m), []byte("a cookie")) {
		t.Errorf("%+v, %v", m, err)
	}
}

func TestChecksums(t *testing.T) {
	noOp := encode(&Message{Version: Version2, Type: NoOp, From: Instance{Incarnation: 0xfe}})
	withPayload := append(encode(&Message{Version: Version2, Type: Immediate, Header: lnet.Header{Type: lnet.Put, Payload: 1}}), 1)
	for i, c := range []struct {
		msg   []byte
		sum   uint32
		taken bool
	}{{noOp, checksum[int8](noOp), true}, {noOp, checksum[uint8](noOp), true}, {noOp, 7, false}, {withPayload, 7, true}} {
		binary.LittleEndian.PutUint32(c.msg[checksumOffset:], c.sum)
		if err := decode(c.msg, new(Message)); c.taken != (err == nil) {
			t.Errorf("message %d: %v", i, err)
		}
	}
}

// FuzzConnection gives a live connection any run of messages. The node must go on
// answering others, and keep no region.
func FuzzConnection(f *testing.F) {
	var all []byte
	for _, m := range samples() {
		f.Add(encode(&m))
		all = append(encode(&m), all...)
	}
	f.Add(all)
	f.Fuzz(func(t *testing.T, data []byte) {
		onScript(t, func(t *testing.T, s *script) {
			done := s.startGet()
			s.hear()
			for range 16 {
				var m Message
				if decode(data, &m) != nil {
					break
				}
				s.say(m)
				synctest.Wait()
				data = data[m.size():]
			}
			if _, err := s.fabric.node(3, Config{}).Ping(t.Context(), s.nid(1)); err != nil {
				t.Errorf("the node stopped answering: %v", err)
			}
			s.link.Close()
			<-done
		})
	})
}
