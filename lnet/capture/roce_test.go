package capture

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/pcapgo"
	"pgregory.net/rapid"

	"github.com/heddle-fabric/heddle/internal/testkit"
	"github.com/heddle-fabric/heddle/lnet/internal/pcap"
	"github.com/heddle-fabric/heddle/lnet/wire"
)

// roceCapture is heddle at both ends of Linux's rdma_rxe, with a path MTU of 1024: a
// selftest read and write of 4 KiB, and a read of 2 KiB.
const roceCapture = "testdata/roce.pcap"

func rocePackets(t testing.TB) (packets [][]byte) {
	file, err := os.ReadFile(roceCapture)
	if err != nil {
		t.Fatal(err)
	}
	r, _ := pcapgo.NewReader(bytes.NewReader(file))
	for data, _, err := r.ReadPacketData(); err == nil; data, _, err = r.ReadPacketData() {
		packets = append(packets, data)
	}
	return packets
}

func decodeRoCE(packets [][]byte) (records []Record, totals Totals) {
	var file bytes.Buffer
	w := pcapgo.NewWriter(&file)
	w.WriteFileHeader(1<<16, 1)
	for _, p := range packets {
		w.WritePacket(gopacket.CaptureInfo{CaptureLength: len(p), Length: len(p)}, p)
	}
	totals, _ = Decode(&file, Options{Fields: true}, func(r *Record) { records = append(records, *r) })
	return records, totals
}

func covered(r *Record) (n int) {
	for _, field := range r.Fields {
		if field.Offset == n {
			n += field.Size
		}
	}
	return n
}

// checkingDecoder fails the test for a record that its fields do not cover, or that is not plain text.
func checkingDecoder(t *testing.T) *decoder {
	return newDecoder(Options{Fields: true}, func(r *Record) {
		if r.Kind != Unexplained && covered(r) != r.Size || strings.ContainsFunc(r.Summary, func(r rune) bool { return r < ' ' }) {
			t.Errorf("fields cover %d of the %d bytes of %q", covered(r), r.Size, r.Summary)
		}
	})
}

func TestRoCEIsExplained(t *testing.T) {
	records, totals := decodeRoCE(rocePackets(t))
	var text string
	for _, r := range records {
		text += r.Summary + "\n"
		if covered(&r) != r.Size {
			t.Errorf("fields cover %d of the %d bytes of %q", covered(&r), r.Size, r.Summary)
		}
	}
	for want, count := range map[string]int{
		"CONNREQ v0x12 from 192.0.2.1@o2ib to 192.0.2.2@o2ib: queue depth 8": 3, "RDMA write of 4096 bytes": 2, "passes the full check": 3,
		"PUT_ACK 0x1 for 0x1: room for 4096 bytes at key 0x334": 1, "GET_DONE for 0x1: status 4096": 1, "48 bytes: 192.0.2.2@o2ib up": 3,
	} {
		if strings.Count(text, want) != count {
			t.Errorf("want %d of %q in:\n%s", count, want, text)
		}
	}
	if totals.Connections != 3 || totals.Unexplained != 0 || totals.Missing != 0 {
		t.Errorf("%+v", totals)
	}
}

func TestRoCEPacketsThatRepeatChangeNothingAndLostOnesAreReported(t *testing.T) {
	packets := rocePackets(t)
	_, whole := decodeRoCE(packets)
	const opcodeAt = 14 + 20 + 8
	var middles []int
	for i, p := range packets {
		if part, reliable := parts[p[opcodeAt]]; reliable && !part.first && !part.last {
			middles = append(middles, i)
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		i, back := rapid.SampledFrom(middles).Draw(t, "packet"), rapid.IntRange(0, 5).Draw(t, "packets sent again")
		if _, got := decodeRoCE(slices.Concat(packets[:i+1], packets[i-back:])); got.Explained != whole.Explained || got.Unexplained != 0 {
			t.Errorf("with repeats: %+v, want %+v", got, whole)
		}
		if _, got := decodeRoCE(slices.Concat(packets[:i], packets[i+1:])); got.Missing != 1 || got.Explained+got.Unexplained != whole.Explained-1024 || got.Unexplained == 0 {
			t.Errorf("with a loss: %+v, of %+v", got, whole)
		}
		if _, got := decodeRoCE(slices.Concat(packets[:i], [][]byte{packets[i][:200]}, packets[i+1:])); got.Unexplained == 0 {
			t.Errorf("with a packet cut short: %+v", got)
		}
	})
}

func TestRoCEAgreesWithTshark(t *testing.T) {
	names := [][2]string{
		{"ib.type", "o2ib type"}, {"ib.version", "version"}, {"ib.credits", "credits returned"}, {"ib.nob", "message size"},
		{"connparam.qdepth", "queue depth"}, {"connparam.max_frags", "most fragments"}, {"connparam.max_size", "largest message"},
		{"msg_type", "message type"}, {"payload_length", "payload length"}, {"ptl_index", "portal"},
		{"o2ib.src_cookie", "cookie answered"}, {"o2ib.dest_cookie", "cookie"}, {"o2ib.cookie", "cookie"}, {"o2ib.status", "status"},
		{"rdma.key", "remote key"}, {"rdma_frag.size", "fragment length"}, {"rdma_frag.addr", "fragment address"},
	}
	const firstAfterHeader = 10
	codes := map[string]string{"CONNREQ": "0xc0", "CONNACK": "0xc1", "NOOP": "0xd0", "IMMEDIATE": "0xd1", "PUT_REQ": "0xd2",
		"PUT_ACK": "0xd4", "PUT_DONE": "0xd5", "GET_REQ": "0xd6", "GET_DONE": "0xd7", "ACK": "0", "PUT": "1", "GET": "2", "REPLY": "3"}
	args := []string{"-n", "-r", roceCapture, "-Y", "lnet.ib.type", "-T", "fields", "-E", "occurrence=f"}
	for _, name := range names {
		args = append(args, "-e", "lnet."+name[0])
	}
	out, err := exec.Command(testkit.Need(t, "tshark"), args...).Output()
	records, _ := decodeRoCE(rocePackets(t))
	records = slices.DeleteFunc(records, func(r Record) bool { return r.Kind == Write })
	lines := slices.Collect(strings.Lines(string(out)))
	if err != nil || len(lines) != len(records) {
		t.Fatalf("tshark found %d messages, and we %d: %v", len(lines), len(records), err)
	}
	compared := map[string]bool{}
	for n, line := range lines {
		r := &records[n]
		for i, theirs := range strings.Split(strings.TrimSuffix(line, "\n"), "\t") {
			// Wireshark 4.0 takes a GET's header for 4 bytes shorter than Lustre does.
			if theirs == "" || i >= firstAfterHeader && strings.HasPrefix(r.Summary, "GET_REQ") {
				continue
			}
			ours := "absent"
			if at := slices.IndexFunc(r.Fields, func(f wire.Field) bool {
				return f.Name == names[i][1] || names[i][0] == "o2ib.cookie" && f.Name == "cookie answered"
			}); at >= 0 {
				ours = cmp.Or(codes[r.Fields[at].Value], r.Fields[at].Value)
			}
			if fmt.Sprint(strconv.ParseUint(ours, 0, 64)) != fmt.Sprint(strconv.ParseUint(theirs, 0, 64)) {
				t.Errorf("%s: tshark has %s = %s, and we %s", r.Summary, names[i][0], theirs, ours)
			}
			compared[names[i][0]] = true
		}
	}
	if len(compared) != len(names) {
		t.Errorf("only these were compared: %v", compared)
	}
}

// FuzzRoCE changes a packet of a real conversation.
func FuzzRoCE(f *testing.F) {
	packets := rocePackets(f)[:40]
	for i, p := range packets {
		f.Add(uint8(i), p)
	}
	f.Fuzz(func(t *testing.T, at uint8, changed []byte) {
		d := checkingDecoder(t)
		for i, p := range packets {
			if i == int(at) {
				p = changed
			}
			d.packet(pcap.Packet{Link: 1, Data: p})
		}
		d.roce.endAll()
	})
}
