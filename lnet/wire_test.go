package lnet

import (
	"bytes"
	"encoding/hex"
	"reflect"
	"testing"

	"pgregory.net/rapid"

	"github.com/heddle-fabric/heddle/lnet/wire"
)

// These ping buffers are as Lustre 2.17 sent them.
const (
	twoNetsBuffer = "676e69701e000000393000000300000000000000000009000300000000000000" +
		"020200c000000200dec0aa1500000000026433c601000200dec0aa1500000000"
	ipv6Buffer = "676e69707e000000393000000100000000000000000009000300000038000000" +
		"dec0aa150c02000020010db8000000000000000000000002"
)

func TestLustresPingBuffers(t *testing.T) {
	up := func(nid string) InterfaceStatus { return InterfaceStatus{MustParseNID(nid), StatusUp} }
	for text, want := range map[string]PingBuffer{
		twoNetsBuffer: {0x1e, LustrePID, 3, []InterfaceStatus{up("192.0.2.2@tcp"), up("198.51.100.2@tcp1")}},
		ipv6Buffer:    {0x7e, LustrePID, 3, []InterfaceStatus{up("2001:db8::2@tcp")}},
	} {
		data, _ := hex.DecodeString(text)
		var got PingBuffer
		in, out := wire.Decoder(data), wire.Encoder(nil)
		got.Layout(&in)
		want.Layout(&out)
		if !reflect.DeepEqual(got, want) || !bytes.Equal(out.Bytes(), data) || got.Primary() != want.Interfaces[0].NID {
			t.Errorf("read %+v and wrote %x, want %+v and %s", got, out.Bytes(), want, text)
		}
		for n := range len(data) {
			cut := wire.Decoder(data[:n])
			new(PingBuffer).Layout(&cut)
			if cut.Err() == nil {
				t.Errorf("the first %d of %d bytes passed for a buffer", n, len(data))
			}
		}
	}
}

func FuzzPingBuffer(f *testing.F) {
	for _, text := range []string{twoNetsBuffer, ipv6Buffer} {
		data, _ := hex.DecodeString(text)
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var p PingBuffer
		c := wire.Explainer(data)
		p.Layout(&c)
		if len(p.Interfaces) > len(data)/12+1 {
			t.Errorf("%d interfaces from %d bytes", len(p.Interfaces), len(data))
		}
	})
}

func FuzzHeader(f *testing.F) {
	for typ := range Reply + 1 {
		c := wire.Encoder(nil)
		(&Header{Type: typ, To: MustParseNID("::1").Lustre(), MatchBits: 5}).Layout(&c, Large)
		f.Add(c.Bytes(), true)
	}
	f.Fuzz(func(t *testing.T, data []byte, large bool) {
		form := map[bool]NIDForm{true: Large}[large]
		var h, back Header
		in, out := wire.Explainer(data), wire.Encoder(nil)
		h.Layout(&in, form)
		if in.Err() != nil || h.To.NID.IsWildcard() || h.From.NID.IsWildcard() {
			return
		}
		h.Layout(&out, form)
		again := wire.Decoder(out.Bytes())
		back.Layout(&again, form)
		if back != h || h.Payload > MaxPayload || len(in.Bytes()) != HeaderSize(form) {
			t.Errorf("%+v reads back as %+v", h, back)
		}
	})
}

func TestScatterAgreesWithFlatBytes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := Scatter(rapid.SliceOf(rapid.SliceOf(rapid.Byte())).Draw(t, "pieces"))
		flat := bytes.Join(s, nil)
		offset, n := rapid.IntRange(0, len(flat)).Draw(t, "offset"), rapid.IntRange(0, len(flat)+5).Draw(t, "n")
		part := s.AppendRange(nil, offset, n)
		if want := flat[offset:min(offset+n, len(flat))]; !bytes.Equal(part.AppendBytes(nil), want) || part.Len() != len(want) {
			t.Fatalf("range is %x, want %x", part, want)
		}
		src := rapid.SliceOf(rapid.Byte()).Draw(t, "src")
		if part.Fill(src) != copy(flat[offset:offset+part.Len()], src) || !bytes.Equal(bytes.Join(s, nil), flat) {
			t.Fatalf("filled to %x, want %x", s, flat)
		}
	})
}
