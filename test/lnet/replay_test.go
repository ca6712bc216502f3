package lnet_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/netip"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/heddle-fabric/heddle/internal/testkit"
	"github.com/heddle-fabric/heddle/lnet"
	"github.com/heddle-fabric/heddle/lnet/capture"
	"github.com/heddle-fabric/heddle/lnet/selftest"
	"github.com/heddle-fabric/heddle/lnet/socklnd"
	"github.com/heddle-fabric/heddle/lnet/wire"
)

var anyLoopbackPort = netip.MustParseAddrPort("127.0.0.1:0")

// line is a connection to heddle, on which the test plays Lustre.
type line struct {
	net.Conn
	form  lnet.NIDForm
	ahead [][]byte // frames that came before their turn
}

func newLine(t *testing.T, conn net.Conn, nid lnet.NID) *line {
	t.Cleanup(func() { conn.Close() })
	conn.SetDeadline(time.Now().Add(testkit.Patience))
	return &line{Conn: conn, form: map[bool]lnet.NIDForm{true: lnet.Large}[nid.IsLarge()]}
}

func (l *line) read(n int) []byte {
	data := make([]byte, n)
	must(io.ReadFull(l, data))
	return data
}

func (l *line) parse(data []byte) (f socklnd.Frame) {
	c := wire.Decoder(data)
	f.Layout(&c, l.form)
	return f
}

func (l *line) readFrame() []byte {
	data := l.read(24)
	if l.parse(data).Kind == socklnd.Message {
		data = append(data, l.read(lnet.HeaderSize(l.form))...)
		data = append(data, l.read(int(l.parse(data).Header.Payload))...)
	}
	return data
}

// await returns heddle's counterpart of a frame. Concurrent requests may be
// answered in another order, but not on another connection.
func (l *line) await(real socklnd.Frame) []byte {
	for {
		i := slices.IndexFunc(l.ahead, func(data []byte) bool {
			f := l.parse(data)
			return f.Kind == real.Kind && f.Ack == real.Ack && f.Header.Type == real.Header.Type && f.Header.MatchBits == real.Header.MatchBits
		})
		if i >= 0 {
			data := l.ahead[i]
			l.ahead = slices.Delete(l.ahead, i, i+1)
			return data
		}
		l.ahead = append(l.ahead, l.readFrame())
	}
}

// withHandle returns a captured response, addressed to another operation.
func (l *line) withHandle(data []byte, handle lnet.Handle) []byte {
	f, c := l.parse(data), wire.Encoder(nil)
	f.Header.Handle = handle
	f.Layout(&c, l.form)
	return append(c.Bytes(), data[len(c.Bytes()):]...)
}

// mayDiffer lists what belongs to one run of one node, rather than to the protocol.
func mayDiffer(real capture.Record, field wire.Field) bool {
	is := func(text string) bool { return strings.Contains(real.Summary, text) }
	switch field.Name {
	case "sender incarnation", "features", "session age in ms":
		return true
	case "handle: interface cookie", "handle: object cookie", "length wanted":
		return is("GET") && (field.Name != "length wanted" || is("ping"))
	case "sequence": // counts the changes since boot; the IPv6 node had had one more
		return is("large-nids")
	case "payload": // Lustre sends stale memory where the simple check does not look
		return is("passes the simple check")
	}
	// These count since boot too, and include Lustre's own push.
	return strings.HasPrefix(field.Name, "LNet ")
}

func compare(t *testing.T, real capture.Record, ours []byte) {
	t.Helper()
	if len(ours) != real.Size {
		t.Fatalf("%s: heddle sent %d bytes, Lustre %d", real.Summary, len(ours), real.Size)
	}
	for _, f := range real.Fields {
		got, want := ours[f.Offset:][:f.Size], real.Data[f.Offset:][:f.Size]
		if f.Name == "payload" && !selftest.CheckSimple.Passes(got, false) || !bytes.Equal(got, want) && !mayDiffer(real, f) {
			t.Errorf("%s: %s is %.40x from heddle, %.40x from Lustre", real.Summary, f.Name, got, want)
		}
	}
}

func TestReplayingTheCallerDrawsLustresAnswers(t *testing.T) {
	for name, nids := range captures {
		t.Run(name, func(t *testing.T) {
			records, _ := decode(readCapture(t, name))
			cfg := socklnd.Config{Listen: anyLoopbackPort}
			if name == "keepalive" {
				cfg.Keepalive = 50 * time.Millisecond
			}
			node, addr := openNode(t, nids, anyLoopbackPort, cfg)
			ctx, stop := context.WithCancel(t.Context())
			defer stop()
			go selftest.NewServer(node, slog.New(slog.DiscardHandler)).Run(ctx)

			lines, handles := map[netip.AddrPort]*line{}, map[lnet.Handle]lnet.Handle{}
			for _, r := range records {
				if r.Kind == capture.Request {
					lines[r.From] = newLine(t, must(net.Dial("tcp", addr.String())), node.NIDs()[0])
				}
				if l := lines[r.From]; l != nil {
					playCaller(l, r, handles)
				} else {
					expect(t, lines[r.To], r, handles)
				}
			}
			for _, l := range lines {
				for _, data := range l.ahead {
					if f := l.parse(data); !f.IsKeepalive() {
						t.Errorf("heddle also sent %+v", f)
					}
				}
			}
		})
	}
}

func playCaller(l *line, r capture.Record, handles map[lnet.Handle]lnet.Handle) {
	if f := l.parse(r.Data); r.Kind == capture.Frame && f.Header.Type == lnet.Reply {
		r.Data = l.withHandle(r.Data, handles[f.Header.Handle])
	}
	l.Write(r.Data) // fails after a refusal, as it did in the capture
}

func expect(t *testing.T, l *line, r capture.Record, handles map[lnet.Handle]lnet.Handle) {
	switch real := l.parse(r.Data); {
	case r.Kind == capture.Refusal:
		if n, err := l.Read(make([]byte, 1)); n > 0 || os.IsTimeout(err) {
			t.Error("heddle did not hang up")
		}
	case r.Kind == capture.Hello:
		compare(t, r, l.read(r.Size))
	case strings.Contains(r.Summary, ", push"): // no answer, and something heddle never sends
	default:
		ours := l.await(real)
		handles[real.Header.Handle] = l.parse(ours).Header.Handle
		compare(t, r, ours)
	}
}

func TestTheClientAgainstTheReplayedCallee(t *testing.T) {
	for name, own := range map[string]string{"ping": "192.0.2.1@tcp", "discover": "192.0.2.1@tcp", "ipv6-discover": "2001:db8::1@tcp"} {
		t.Run(name, func(t *testing.T) {
			records, _ := decode(readCapture(t, name))
			listener := must(net.ListenTCP("tcp", net.TCPAddrFromAddrPort(anyLoopbackPort)))
			defer listener.Close()
			node, _ := openNode(t, own, listener.Addr().(*net.TCPAddr).AddrPort(), socklnd.Config{})
			nids := must(lnet.ParseNIDs(captures[name]))
			ask := map[bool]func(context.Context, lnet.NID) (*lnet.PingBuffer, error){true: node.Ping, false: node.Discover}[name == "ping"]
			answered := make(chan string, 1)
			go func() {
				defer node.Close()
				if p, err := ask(t.Context(), nids[0]); err != nil {
					answered <- err.Error()
				} else {
					answered <- fmt.Sprint(p.Interfaces, p.Primary(), p.Features&lnet.FeatureMultiRail != 0)
				}
			}()

			l := newLine(t, must(listener.Accept()), nids[0])
			request, hello, calleesHello, get := records[0], records[1], records[2], records[3]
			compare(t, request, l.read(request.Size))
			compare(t, hello, l.read(hello.Size))
			l.Write(calleesHello.Data)
			ours := l.readFrame()
			compare(t, get, ours)
			reply := records[slices.IndexFunc(records, func(r capture.Record) bool { return strings.HasPrefix(r.Summary, "REPLY") })]
			l.Write(l.withHandle(reply.Data, l.parse(ours).Header.Handle))

			var want []lnet.InterfaceStatus
			for _, nid := range nids {
				want = append(want, lnet.InterfaceStatus{NID: nid, Status: lnet.StatusUp})
			}
			if got := <-answered; got != fmt.Sprint(want, nids[0], true) {
				t.Errorf("got %s", got)
			}
			if more, _ := io.ReadAll(l); len(more) > 0 {
				t.Errorf("heddle went on to send %+v", l.parse(more))
			}
		})
	}
}
