// Package lnet_test holds heddle's LNet against traffic between real Lustre
// nodes, and runs its commands. A capture's addresses are only ever names here:
// every socket is on loopback.
package lnet_test

import (
	"bytes"
	"errors"
	"io"
	"net/netip"
	"os"
	"testing"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
	"github.com/gopacket/gopacket/pcapgo"

	"github.com/heddle-fabric/heddle/internal/testkit"
	"github.com/heddle-fabric/heddle/lnet"
	"github.com/heddle-fabric/heddle/lnet/capture"
	"github.com/heddle-fabric/heddle/lnet/socklnd"
)

// captures has the NIDs of each capture's callee.
var captures = map[string]string{
	"ping": "192.0.2.2@tcp", "keepalive": "192.0.2.2@tcp", "wrong-net": "192.0.2.2@tcp",
	"lst-ping": "192.0.2.2@tcp", "lst-brw": "192.0.2.2@tcp",
	"discover": "192.0.2.2@tcp 198.51.100.2@tcp1", "ipv6-discover": "2001:db8::2@tcp",
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func readCapture(t *testing.T, name string) []byte {
	return must(os.ReadFile(testkit.Shared(t, "lnet/captures/"+name+".pcap")))
}

func decode(file []byte) (records []capture.Record, totals capture.Totals) {
	totals = must(capture.Decode(bytes.NewReader(file), capture.Options{Fields: true}, func(r *capture.Record) {
		records = append(records, *r)
		records[len(records)-1].Data = bytes.Clone(r.Data)
	}))
	return records, totals
}

// toPcapng rewrites a capture, and counts its TCP payload without our decoder.
func toPcapng(file []byte) (converted []byte, payload int) {
	var out bytes.Buffer
	r := must(pcapgo.NewReader(bytes.NewReader(file)))
	w := must(pcapgo.NewNgWriter(&out, r.LinkType()))
	for {
		data, info, err := r.ReadPacketData()
		if err == io.EOF {
			return must(out.Bytes, w.Flush())(), payload
		}
		must(0, errors.Join(err, w.WritePacket(info, data)))
		payload += len(gopacket.NewPacket(data, r.LinkType(), gopacket.Default).Layer(layers.LayerTypeTCP).LayerPayload())
	}
}

func TestEveryByteIsExplained(t *testing.T) {
	for name := range captures {
		pcap := readCapture(t, name)
		pcapng, payload := toPcapng(pcap)
		for _, file := range [][]byte{pcap, pcapng} {
			records, totals := decode(file)
			covered := 0
			for _, r := range records {
				for _, field := range r.Fields {
					covered += field.Size
					if field.Name == "payload" && !bytes.Contains([]byte(field.Value), []byte("passes the")) {
						t.Errorf("%s: an opaque payload in %s", name, r.Summary)
					}
				}
			}
			if covered != payload || totals.Unexplained != 0 {
				t.Errorf("%s: fields cover %d of %d bytes; %+v", name, covered, payload, totals)
			}
		}
	}
}

// openNode starts a node under the given NIDs. Its calls all go to one address.
func openNode(t *testing.T, nids string, calls netip.AddrPort, cfg socklnd.Config) (*lnet.Node, netip.AddrPort) {
	var drivers []lnet.Driver
	for _, nid := range must(lnet.ParseNIDs(nids)) {
		cfg.NID, cfg.TrustLoopback = nid, true
		cfg.Locate = func(lnet.NID) netip.AddrPort { return calls }
		var driver *socklnd.Driver
		testkit.Eventually(t, "another test run lets go of the NID", func() bool {
			var err error
			driver, err = socklnd.New(cfg)
			if err != nil && !errors.Is(err, socklnd.ErrTaken) {
				t.Skip(err)
			}
			return err == nil
		})
		drivers = append(drivers, driver)
	}
	node := must(lnet.Open(lnet.Config{Drivers: drivers}))
	t.Cleanup(func() { node.Close() })
	return node, drivers[0].(*socklnd.Driver).Addr()
}
