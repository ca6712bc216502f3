package socklnd

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"net/netip"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/heddle-fabric/heddle/lnet"
	"github.com/heddle-fabric/heddle/lnet/wire"
)

// scripted is a peer whose every byte the test chooses.
type scripted struct {
	*net.TCPConn
	t         *testing.T
	bigEndian bool
}

func script(t *testing.T, sock *net.TCPConn, err error) *scripted {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { sock.Close() })
	sock.SetDeadline(time.Now().Add(30 * time.Second))
	return &scripted{TCPConn: sock, t: t}
}

func call(t *testing.T, d *Driver) *scripted {
	sock, err := net.DialTCP("tcp", nil, net.TCPAddrFromAddrPort(d.Addr()))
	return script(t, sock, err)
}

// callee listens under a NID, and returns how to take its next call.
func (n *testNet) callee(last byte) func() *scripted {
	l, err := net.ListenTCP("tcp", net.TCPAddrFromAddrPort(netip.AddrPortFrom(n.host, 0)))
	if err != nil {
		n.t.Fatal(err)
	}
	n.t.Cleanup(func() { l.Close() })
	n.addr.Store(n.nid(last), unmapped(l.Addr()))
	return func() *scripted {
		sock, err := l.AcceptTCP()
		s := script(n.t, sock, err)
		s.read(16 + 56)
		return s
	}
}

func (s *scripted) say(layouts ...func(*wire.Codec)) {
	c := wire.Encoder(nil)
	c.BigEndian = s.bigEndian
	for _, layout := range layouts {
		layout(&c)
	}
	s.Write(c.Bytes())
}

func (s *scripted) read(n int) *wire.Codec {
	s.t.Helper()
	buf := make([]byte, n)
	if _, err := io.ReadFull(s, buf); err != nil {
		s.t.Fatal(err)
	}
	return new(wire.Decoder(buf))
}

func (s *scripted) hello() (h Hello) {
	h.Layout(s.read(56))
	return h
}

// greet returns the type that the callee answers with.
func (s *scripted) greet(d *Driver, from lnet.NID, incarnation uint64, kind ConnType) ConnType {
	s.say((&Request{1, d.id.NID}).Layout, (&Hello{Version: 3, From: from.Lustre(), Incarnation: incarnation, Type: kind}).Layout)
	return s.hello().Type
}

func frame(f Frame) func(*wire.Codec) { return func(c *wire.Codec) { f.Layout(c, lnet.Classic) } }

func (s *scripted) frame(size int) (f Frame) {
	f.Layout(s.read(size), lnet.Classic)
	return f
}

// hungUp reports whether the other side closes without a further word.
func (s *scripted) hungUp() bool {
	n, err := s.Read(make([]byte, 1))
	timeout, _ := errors.AsType[net.Error](err)
	return n == 0 && (timeout == nil || !timeout.Timeout())
}

func ping(to, from lnet.NID) Frame {
	return Frame{Kind: Message, Header: lnet.Header{To: to.Lustre(), From: from.Lustre(), Type: lnet.Get, MatchBits: lnet.PingMatchBits, Length: 48}}
}

func TestDuplicatesAndIncarnations(t *testing.T) {
	n := newNet(t, "127.0.0.1")
	_, d := n.node(1, trusting)
	first := call(t, d)
	for i, c := range []struct {
		caller      *scripted
		incarnation uint64
		kind, want  ConnType
	}{
		{first, 1, Control, Control},
		{call(t, d), 1, BulkIn, BulkOut},
		{call(t, d), 1, Control, Refused},
		{call(t, d), 2, Control, Refused},
		{call(t, d), 2, Control, Control},
	} {
		if got := c.caller.greet(d, n.nid(2), c.incarnation, c.kind); got != c.want {
			t.Errorf("call %d was answered with %v, want %v", i, got, c.want)
		}
	}
	if !first.hungUp() {
		t.Error("the first incarnation's connection is still open")
	}
}

func TestTheHigherNIDWinsARace(t *testing.T) {
	for other, want := range map[byte]ConnType{4: Refused, 6: Control} {
		n := newNet(t, "127.0.0.1")
		node, d := n.node(5, trusting)
		answer := n.callee(other)
		go node.Ping(t.Context(), n.nid(other))
		answer() // and leave it unanswered
		if got := call(t, d).greet(d, n.nid(other), 1, Control); got != want {
			t.Errorf("%v, while being called, was answered with %v, want %v", n.nid(other), got, want)
		}
	}
}

func TestARefusedCallIsMadeAgain(t *testing.T) {
	n := newNet(t, "127.0.0.1")
	node, _ := n.node(1, trusting)
	answer := n.callee(2)
	go node.Ping(t.Context(), n.nid(2))
	answer().say((&Hello{Version: 3, From: n.nid(2).Lustre(), Type: Refused}).Layout)
	s := answer()
	s.say((&Hello{Version: 3, From: n.nid(2).Lustre(), Type: Control}).Layout)
	if got := s.frame(96).Header; got.Type != lnet.Get || got.MatchBits != lnet.PingMatchBits {
		t.Errorf("the second connection began with %+v", got)
	}
}

func TestUnprivilegedCallers(t *testing.T) {
	n := newNet(t, "127.0.0.1")
	if _, secure := n.node(1, Config{}); !call(t, secure).hungUp() {
		t.Error("an unprivileged caller was heard by default")
	}
	_, d := n.node(2, Config{AcceptAll: true})
	s := call(t, d)
	s.greet(d, n.nid(77), 1, Control)
	s.say(frame(ping(d.id.NID, n.nid(77))))
	want := lnet.ProcessID{NID: n.nid(1), PID: lnet.UserPID | lnet.PID(localAddr(s.TCPConn).Port())}
	if got := s.frame(96).Header.To; got != want {
		t.Errorf("the caller is known as %v, want %v", got, want)
	}
}

func TestAWrongNIDListsItsCauses(t *testing.T) {
	n := newNet(t, "127.0.0.1")
	client, _ := n.node(1, trusting)
	_, server := n.node(2, trusting)
	n.addr.Store(n.nid(3), server.Addr())
	_, err := client.Ping(t.Context(), n.nid(3))
	if hangUp, ok := errors.AsType[*HangUpError](err); !ok || !strings.Contains(strings.Join(hangUp.Causes(), " "), "not one of its NIDs") {
		t.Errorf("got %v, want a HangUpError that suspects the NID", err)
	}
}

func TestOtherVersionsAreToldOurs(t *testing.T) {
	n := newNet(t, "127.0.0.1")
	_, d := n.node(1, trusting)
	s := call(t, d)
	s.Write([]byte("\x00\x71\xce\xac\x09\x00\x00\x00"))
	var request Request
	request.Layout(s.read(16))
	if request != (Request{Version: 1}) || !s.hungUp() {
		t.Errorf("an unknown acceptor version drew %+v", request)
	}
	s = call(t, d)
	s.say((&Request{1, d.id.NID}).Layout, (&Hello{Version: 2, From: n.nid(2).Lustre(), Type: Control}).Layout)
	if got := s.hello(); got.Version != 3 || !s.hungUp() {
		t.Errorf("hello v2 drew %+v", got)
	}
}

func TestBigEndianFramesZeroCopyAcksAndKeepalives(t *testing.T) {
	n := newNet(t, "127.0.0.1")
	_, d := n.node(1, Config{TrustLoopback: true, Keepalive: 20 * time.Millisecond})
	s := call(t, d)
	s.bigEndian = true
	s.greet(d, n.nid(2), 1, Control)
	unmatched := lnet.Header{To: d.id, Type: lnet.Put, Portal: 5, Payload: 20000, Handle: lnet.NoHandle()}
	s.say(frame(Frame{Kind: NoOp, Ack: keepaliveCookie}), frame(Frame{Kind: Message, Ask: 77, Header: unmatched}))
	s.Write(make([]byte, unmatched.Payload))
	for want := map[uint64]bool{77: true, keepaliveCookie: true}; len(want) > 0; {
		f := s.frame(frameSize)
		delete(want, f.Ack)
		if f.Kind != NoOp || f.Ask != 0 || f.Ack != 77 && !f.IsKeepalive() {
			t.Fatalf("got %+v", f)
		}
	}
}

func TestBadFramesEndTheConnection(t *testing.T) {
	n := newNet(t, "127.0.0.1")
	_, d := n.node(1, Config{TrustLoopback: true, Stall: 50 * time.Millisecond})
	put := func(length uint32) []byte {
		c := wire.Encoder(nil)
		frame(Frame{Kind: Message, Header: lnet.Header{To: d.id, Type: lnet.Put}})(&c)
		b := c.Bytes()
		b[52], b[53], b[54], b[55] = byte(length), byte(length>>8), byte(length>>16), byte(length>>24)
		return b
	}
	caller := byte(1)
	for name, send := range map[string]func(*scripted){
		"an unknown kind":         func(s *scripted) { s.Write(bytes.Repeat([]byte{0xc2}, frameSize)) },
		"an unknown cookie":       func(s *scripted) { s.say(frame(Frame{Kind: NoOp, Ack: 9})) },
		"another's message":       func(s *scripted) { s.say(frame(ping(n.nid(9), n.nid(2)))) },
		"too long a payload":      func(s *scripted) { s.Write(put(lnet.MaxPayload + 1)) },
		"a stall in the payload":  func(s *scripted) { s.Write(put(100)) },
		"a stall inside a header": func(s *scripted) { s.Write(put(0)[:50]) },
	} {
		s := call(t, d)
		caller++
		s.greet(d, n.nid(caller), 1, Control)
		send(s)
		if !s.hungUp() {
			t.Errorf("the connection outlived %s", name)
		}
	}
}

// stuck returns a node, and a peer that has answered its call and read a GET.
func stuck(t *testing.T, ctx context.Context, into []byte) (*scripted, Frame, <-chan error) {
	n := newNet(t, "127.0.0.1")
	node, d := n.node(1, trusting)
	answer, done := n.callee(2), make(chan error, 1)
	go func() {
		_, err := node.Get(ctx, lnet.Request{To: n.nid(2).Lustre(), Data: lnet.Scatter{into}})
		done <- err
	}()
	s := answer()
	s.say((&Hello{Version: 3, From: n.nid(2).Lustre(), Type: Control}).Layout)
	reply := lnet.Header{To: d.id, Type: lnet.Reply, Handle: s.frame(96).Header.Handle, Payload: uint32(len(into))}
	s.say(frame(Frame{Kind: Message, Header: reply}))
	s.Write(bytes.Repeat([]byte{1}, len(into)/2))
	eventually(t, "the reply begins", func() bool { return node.Counters().Received == 1 })
	return s, ping(d.id.NID, n.nid(2)), done
}

func TestAReplyCutOffFailsItsGet(t *testing.T) {
	s, _, done := stuck(t, t.Context(), make([]byte, 10000))
	s.Close()
	if <-done == nil {
		t.Error("half a reply was a success")
	}
}

func TestCancellingMidReplyFreesTheBufferAndKeepsTheConnection(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	into := make([]byte, 10000)
	s, ping, done := stuck(t, ctx, into)
	cancel()
	if err := <-done; !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
	s.Write(bytes.Repeat([]byte{2}, len(into)/2))
	s.say(frame(ping))
	if got := s.frame(96).Header.Type; got != lnet.Reply || bytes.Contains(into, []byte{2}) {
		t.Errorf("the buffer was written after Get returned, or a ping drew a %v", got)
	}
}

// FuzzConnection sends a listening node any bytes. It must end the connection
// when we do, and go on serving others.
func FuzzConnection(f *testing.F) {
	own, caller := lnet.MustParseNID("127.0.0.1@tcp7"), lnet.MustParseNID("127.0.0.2@tcp7")
	for _, version := range []uint32{3, 4} {
		c, hello := wire.Encoder(nil), Hello{Version: version, From: caller.Lustre(), Type: Control}
		(&Request{version - 2, own}).Layout(&c)
		hello.Layout(&c)
		push := ping(own, caller)
		push.Layout(&c, hello.Form())
		push.Ask, push.Header.Type, push.Header.Payload = 2, lnet.Put, 4
		push.Layout(&c, hello.Form())
		f.Add(append(c.Bytes(), "data"...))
	}
	d, err := New(Config{NID: own, PID: lnet.PID(os.Getpid()), Listen: netip.MustParseAddrPort("127.0.0.1:0"), TrustLoopback: true,
		Locate: func(nid lnet.NID) netip.AddrPort { panic("made to call " + nid.String()) }})
	if err != nil {
		f.Fatal(err)
	}
	node, err := lnet.Open(lnet.Config{Drivers: []lnet.Driver{d}})
	if err != nil {
		f.Fatal(err)
	}
	f.Cleanup(func() { node.Close() })
	f.Fuzz(func(t *testing.T, data []byte) {
		s := call(t, d)
		s.Write(data)
		s.CloseWrite()
		if _, err := io.Copy(io.Discard, s); os.IsTimeout(err) {
			t.Error("the connection was left open")
		}
	})
}
