package capture

import (
	"bytes"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
	"github.com/gopacket/gopacket/pcapgo"
	"pgregory.net/rapid"

	"github.com/heddle-fabric/heddle/lnet"
	"github.com/heddle-fabric/heddle/lnet/socklnd"
	"github.com/heddle-fabric/heddle/lnet/wire"
)

// conversation returns what a caller sends: a handshake and three PUTs.
func conversation(form lnet.NIDForm) []byte {
	a, b := lnet.MustParseNID("10.0.0.1").Lustre(), lnet.MustParseNID("10.0.0.2").Lustre()
	c := wire.Encoder(nil)
	(&socklnd.Request{Version: 1, Callee: b.NID}).Layout(&c)
	(&socklnd.Hello{Version: 3 + uint32(form), From: a, To: b, Type: socklnd.Control}).Layout(&c)
	for i, size := range []int{3000, 10, 500} {
		h := lnet.Header{From: a, To: b, Type: lnet.Put, Portal: lnet.Portal(i + 1), Payload: uint32(size)}
		(&socklnd.Frame{Kind: socklnd.Message, Header: h}).Layout(&c, form)
		copy(c.Take(size), bytes.Repeat([]byte{0xc1, 0, 0, 0, 7}, size))
	}
	return c.Bytes()
}

const whole = "request hello portal-1 portal-2 portal-3"

// span is part of a conversation. One that starts at -1 is the SYN.
type span struct{ from, to int }

// write makes a capture of the spans, whose sequence numbers wrap around.
func write(data []byte, spans []span, port uint16, ng bool) []byte {
	var file bytes.Buffer
	var writePacket func(gopacket.CaptureInfo, []byte) error
	flush := func() error { return nil }
	if ng {
		w, _ := pcapgo.NewNgWriter(&file, layers.LinkTypeRaw)
		writePacket, flush = w.WritePacket, w.Flush
	} else {
		w := pcapgo.NewWriter(&file)
		w.WriteFileHeader(1<<16, layers.LinkTypeRaw)
		writePacket = w.WritePacket
	}
	for _, s := range spans {
		ip := &layers.IPv4{Version: 4, Protocol: layers.IPProtocolTCP, SrcIP: []byte{10, 0, 0, 1}, DstIP: []byte{10, 0, 0, 2}}
		tcp := &layers.TCP{SrcPort: 1023, DstPort: layers.TCPPort(port), Seq: math.MaxUint32 - 1000 + uint32(s.from), SYN: s.from < 0}
		buf := gopacket.NewSerializeBuffer()
		gopacket.SerializeLayers(buf, gopacket.SerializeOptions{FixLengths: true}, ip, tcp, gopacket.Payload(data[max(s.from, 0):s.to]))
		writePacket(gopacket.CaptureInfo{Timestamp: time.Unix(1, 0), CaptureLength: len(buf.Bytes()), Length: len(buf.Bytes())}, buf.Bytes())
	}
	flush()
	return file.Bytes()
}

// outline decodes a file to one word for each record.
func outline(file []byte) (string, Totals, error) {
	var words []string
	totals, err := Decode(bytes.NewReader(file), Options{Fields: true}, func(r *Record) {
		if _, rest, ok := strings.Cut(r.Summary, "portal "); ok {
			words = append(words, "portal-"+rest[:1])
		} else {
			words = append(words, string(r.Kind))
		}
	})
	return strings.Join(words, " "), totals, err
}

func TestSegmentsInAnyOrderAndOverlap(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		data := conversation(rapid.SampledFrom([]lnet.NIDForm{lnet.Classic, lnet.Large}).Draw(t, "form"))
		cuts := rapid.SliceOf(rapid.IntRange(0, len(data))).Draw(t, "cuts")
		cuts = slices.Sorted(slices.Values(append(cuts, 0, len(data))))
		var spans []span
		for i := range cuts[1:] {
			for range rapid.IntRange(1, 2).Draw(t, "copies") {
				spans = append(spans, span{max(cuts[i]-rapid.IntRange(0, 50).Draw(t, "overlap"), 0), cuts[i+1]})
			}
		}
		spans = append([]span{{-1, 0}}, rapid.Permutation(spans).Draw(t, "order")...)
		got, totals, err := outline(write(data, spans, socklnd.Port, rapid.Bool().Draw(t, "pcapng")))
		if got != whole || totals.Explained != len(data) || totals.Unexplained != 0 || err != nil {
			t.Fatalf("got %q, %+v, %v", got, totals, err)
		}
	})
}

func TestIncompleteCaptures(t *testing.T) {
	for _, form := range []lnet.NIDForm{lnet.Classic, lnet.Large} {
		data := conversation(form)
		end := len(data)
		for _, c := range []struct {
			name  string
			spans []span
			port  uint16
			want  string
			bytes int
		}{
			{"begun late", []span{{1000, end}}, 988, "unexplained portal-2 portal-3", end - 1000},
			{"a lost segment", []span{{0, 1000}, {2000, end}}, 988, "request hello unexplained unexplained unexplained portal-2 portal-3", end},
			{"stopped early", []span{{0, end - 1}}, 988, "request hello portal-1 portal-2 unexplained", end - 1},
			{"another port", []span{{-1, 0}, {0, end}}, 7000, whole, end},
			{"another protocol", []span{{1, end}}, 7000, "", 0},
		} {
			got, totals, err := outline(write(data, c.spans, c.port, false))
			if got != c.want || totals.Explained+totals.Unexplained != c.bytes || err != nil {
				t.Errorf("%s: got %q, %+v, %v; want %q and %d bytes", c.name, got, totals, err, c.want, c.bytes)
			}
		}
	}
}

func TestACutOffFileIsAnError(t *testing.T) {
	data := conversation(lnet.Classic)
	for _, ng := range []bool{false, true} {
		first := len(write(data, []span{{0, 16}}, 988, ng))
		file := write(data, []span{{0, 16}, {16, 72}}, 988, ng)
		for n := first + 1; n < len(file); n++ {
			if got, _, err := outline(file[:n]); err == nil || !strings.HasPrefix(got, "request") {
				t.Errorf("pcapng %t, %d of %d bytes: got %q, %v", ng, n, len(file), got, err)
			}
		}
	}
}

func FuzzFile(f *testing.F) {
	for _, ng := range []bool{false, true} {
		f.Add(write(conversation(lnet.Classic), []span{{-1, 0}, {72, 300}, {0, 72}}, 988, ng))
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		if _, totals, _ := outline(file); totals.Explained > len(file) {
			t.Errorf("explained %d bytes of %d", totals.Explained, len(file))
		}
	})
}

// FuzzStream checks that every byte of any stream is accounted for once.
func FuzzStream(f *testing.F) {
	f.Add(conversation(lnet.Classic)[:200], uint8(7))
	for portal, payload := range map[lnet.Portal]string{0: "gnip\x7e\x00\x00\x00....\x01\x00\x00\x00\x00\x00\x00\x00\x00\x00\x09\x00....\x38", 51: "\x0d\xf0\xb0\xee\x01"} {
		c, nid := wire.Encoder(nil), lnet.MustParseNID("::1").Lustre()
		(&socklnd.Frame{Kind: socklnd.Message, Header: lnet.Header{To: nid, From: nid, Type: lnet.Put, Portal: portal, Payload: 160}}).Layout(&c, lnet.Large)
		copy(c.Take(160), payload)
		f.Add(c.Bytes(), uint8(100))
	}
	f.Fuzz(func(t *testing.T, data []byte, chunk uint8) {
		d := checkingDecoder(t)
		s := new(stream)
		for piece := range slices.Chunk(data, int(chunk)+1) {
			d.add(s, s.next, piece)
		}
		d.end(s)
		if d.totals.Explained+d.totals.Unexplained != len(data) {
			t.Errorf("%+v for %d bytes", d.totals, len(data))
		}
	})
}
