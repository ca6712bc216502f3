package rehearsal

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/testkit"
)

const congestionOptions = `congestion_control TRUE
cc_sw_cong_setting_control_map 0x1F
cc_sw_cong_setting_victim_mask 0x8000000000000000000000000000000000000000000000000000000000000A1E
cc_sw_cong_setting_credit_mask 1f3
cc_sw_cong_setting_threshold 0x0C
cc_sw_cong_setting_packet_size 8
cc_sw_cong_setting_credit_starvation_threshold 0x03
cc_sw_cong_setting_credit_starvation_return_delay 2:9000
cc_sw_cong_setting_marking_rate 300
cc_ca_cong_setting_port_control 0x0001
cc_ca_cong_setting_control_map 0x8003
cc_ca_cong_setting_ccti_timer 0 150
cc_ca_cong_setting_ccti_timer 15 0x1234
cc_ca_cong_setting_ccti_increase 1	2
cc_ca_cong_setting_trigger_threshold 15 3
cc_ca_cong_setting_ccti_min 0 4
cc_ca_cong_setting_ccti_min 2 5
`

func delays(count int) string {
	var pairs []string
	for i := range count {
		pairs = append(pairs, fmt.Sprintf("%d:%d", i%4, i*7+5))
	}
	return "cc_cct " + strings.Join(pairs, ",") + "\n"
}

// queryCongestion has a manager bring a cold fabric up and exit, and returns what ibccquery then reads.
func queryCongestion(t *testing.T, options string, manager ...string) string {
	s := serve(t, "fattree2:4")
	if p := s.StartManager(s.Exec(s.guid(s.first), manager[0], append(manager[1:], "-F", testkit.WriteFile(t, "opensm.conf", options), "-o")...)); p.Wait() != 0 {
		t.Fatal(p.Log())
	}
	found := s.discover()
	read := s.tool("ibccquery SS %d", s.lid(found, fabric.PortRef{Node: s.Port(s.last).Peer.Node}))
	for _, host := range []fabric.PortRef{s.first, s.last} {
		read += s.tool("ibccquery CS %d", s.lid(found, host)) + s.tool("ibccquery CT %d", s.lid(found, host))
	}
	return regexp.MustCompile(`Lid \d+`).ReplaceAllString(read, "")
}

func TestIBCCQueryReadsTheSameFromBothManagers(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ name, options, shows string }{
		{"two blocks", congestionOptions + delays(100), `(?s)Marking_Rate:\.+300.*CCTI_Timer:\.+4660.*CCTI_Limit:\.+99.*CCT_Multiplier:\.+698`},
		{"too many entries", congestionOptions + delays(130), `CCTI_Limit:\.+127`},
		{"one entry, and some fields", congestionOptions + "cc_sw_cong_setting_control_map 0x15\n" + delays(1), `CS_Threshold:\.+0x0`},
	} {
		t.Run(c.name, func(t *testing.T) {
			theirs, ours := queryCongestion(t, c.options, testkit.Need(t, "opensm")), queryCongestion(t, c.options, testkit.Heddle(t), "sm")
			wantMatch(t, ours, "%s", c.shows)
			if diff := cmp.Diff(theirs, ours); diff != "" {
				t.Errorf("-OpenSM +heddle:\n%s", diff)
			}
		})
	}
}

func TestTheCCKeyIsSentAndNeverShown(t *testing.T) {
	t.Parallel()
	const key, onWire = "0x5ec2e7c0de5ec2e7", "\x5e\xc2\xe7\xc0\xde\x5e\xc2\xe7"
	s, dir := serve(t, "fattree2:4"), t.TempDir()
	run := func(options string) string {
		cmd := s.Exec(s.guid(s.first), testkit.Heddle(t), "sm", "-o", "--trace", filepath.Join(dir, "trace"), "-F", testkit.WriteFile(t, "opensm.conf", options))
		p := s.StartManager(cmd)
		if p.Wait() != 0 {
			t.Fatal(p.Log())
		}
		return p.Log()
	}
	run("")
	leaf := s.lid(s.discover(), fabric.PortRef{Node: s.Port(s.last).Peer.Node})
	s.tool("ibccconfig CK %d %s 1 0 0", leaf, key)
	wantMatch(t, run(congestionOptions), "wrong cc_key")
	log := run(congestionOptions + "cc_key " + key)
	wantMatch(t, s.tool("ibccquery -c %s SS %d", key, leaf), `Marking_Rate:\.+300`)
	trace, _ := os.ReadFile(filepath.Join(dir, "trace"))
	const markingRateAndDelay = "\xa3\x28\x01\x2c"
	if strings.Contains(log, key[2:]) || bytes.Contains(trace, []byte(onWire)) || !bytes.Contains(trace, []byte(markingRateAndDelay)) {
		t.Error("the log or the trace has the key, or the trace lacks the settings")
	}
}
