package administration

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"math/bits"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/sa/satest"
	"github.com/heddle-fabric/heddle/internal/sim"
	"github.com/heddle-fabric/heddle/internal/sim/standin"
	"github.com/heddle-fabric/heddle/internal/smtest"
	"github.com/heddle-fabric/heddle/internal/testkit"
)

var (
	seed     = flag.Uint64("seed", 1, "seed of the requests")
	requests = flag.Int("requests", 4000, "how many requests each manager gets")
)

// A site is a fabric that outside programs and the test's own hosts share.
type site struct {
	*smtest.Subnet
	lab   *testkit.Lab
	hosts []*satest.Host
}

func newSite(t *testing.T) *site {
	s := &site{Subnet: smtest.New(t, "fattree2:8", sim.Options{VL15Buffers: -1}), lab: testkit.NewLab(t)}
	s.lab.Process = testkit.Start(t, exec.Command("true"))
	programs, err := standin.Listen(s.lab.Name)
	if err != nil {
		t.Fatal(err)
	}
	ctx, stop := context.WithCancel(context.Background())
	var serving sync.WaitGroup
	serving.Go(func() { programs.Serve(ctx, s.Network) })
	t.Cleanup(func() { stop(); serving.Wait() })
	for port := range s.Plan.Hosts() {
		s.hosts = append(s.hosts, satest.Attach(t, s.Network, port))
	}
	s.Defects.Degrade(s.hosts[3].Ref(), iba.Width4x, iba.QDR)
	s.Defects.Degrade(s.hosts[9].Ref(), iba.Width1x, iba.SDR)
	s.Defects.Degrade(s.hosts[10].Ref(), iba.Width4x, iba.FDR)
	return s
}

// partitions gives most hosts the default partition, and splits them over two more.
func (s *site) partitions() string {
	members := func(from, to int, membership string) (list string) {
		for _, h := range s.hosts[from:to] {
			list += fmt.Sprintf(", %v=%s", h.GUID(), membership)
		}
		return list
	}
	return "Default=0x7fff, ipoib : ALL=limited, ALL_SWITCHES=full, SELF=full" + members(0, 24, "full") + ";\n" +
		"blue=0x0102, ipoib, sl=2, mtu=5 : SELF=full" + members(4, 12, "full") + members(12, 28, "limited") + ";\n" +
		"red=0x0201, sl=3 : SELF=full" + members(10, 32, "full") + ";\n"
}

const qosPolicy = `qos-levels
 qos-level
  name: DEFAULT
  sl: 0
 end-qos-level
 qos-level
  name: storage
  sl: 5
  mtu-limit: 3
  rate-limit: 6
  packet-life: 12
 end-qos-level
end-qos-levels
qos-match-rules
 qos-match-rule
  service-id: 0x1234
  qos-level-name: storage
 end-qos-match-rule
 qos-match-rule
  qos-class: 7
  qos-level-name: storage
 end-qos-match-rule
end-qos-match-rules
`

// saKey is a secret, since heddle gives less than OpenSM for the default.
const saKey = 0x1234

// The tables that saquery prints. Those of PortInfo, SMInfo and SwitchInfo hold
// settings that each manager makes for itself, and are compared field by field instead.
var tables = [][]string{{"NR"}, {"LR"}, {"LFTR"}, {"GIR"}, {"-p"}, {"-c"}, {"-g"}, {"-S"}, {"IIR"}, {"SL2VL"}, {"VLAR"}, {"--smkey", fmt.Sprint(saKey), "-m"}, {"--smkey", fmt.Sprint(saKey), "PKTR"}}

// OpenSM manages a fabric and answers; then heddle takes it over and answers the same.
func TestAnswersEqualOpenSMs(t *testing.T) {
	testkit.Need(t, "opensm")
	t.Parallel()
	s := newSite(t)
	args := []string{
		"-R", "updn", "-z", "-l", "1", "-s", "0", "-Q", "-P", testkit.WriteFile(t, "partitions.conf", s.partitions()),
		"-Y", testkit.WriteFile(t, "qos-policy.conf", qosPolicy), "-F", testkit.WriteFile(t, "opensm.conf", fmt.Sprintf("force_log_flush TRUE\nsa_key %#x\n", saKey)),
	}
	var script []step
	run := func(program string, command ...string) (replies []satest.Reply, printed []string) {
		manager := s.lab.StartManager(s.lab.Exec("H-0", program, append(command, args...)...))
		manager.WaitFor("SUBNET UP")
		if script == nil {
			awaitRest(t, manager)
			script = newScript(s, *seed, *requests)
		}
		for _, step := range script {
			step.Timeout, step.Tries = testkit.Patience, 1
			replies = append(replies, step.from.Ask(step.Request))
		}
		for _, table := range tables {
			printed = append(printed, s.lab.ExecOutput("H-4", "saquery", append([]string{"-t", "30000"}, table...)...))
		}
		manager.Stop()
		for _, h := range s.hosts { // heddle would keep them, where OpenSM starts afresh
			s.HostPort(h.Ref()).ClearAliases()
		}
		return replies, printed
	}
	want, wantPrinted := run("opensm")
	got, gotPrinted := run(testkit.Heddle(t), "sm")

	differences, successes := map[string]int{}, map[string]int{}
	for i, step := range script {
		kind := fmt.Sprintf("%v(%s)", step.Method, step.Attribute.SAName())
		if len(want[i].Records()) > 0 {
			successes[kind]++
		}
		if diff := difference(describe(step, want[i]), describe(step, got[i])); diff != "" {
			differences[kind]++
			if differences[kind] <= 3 {
				t.Errorf("request %d of seed %d, %s from LID %d with mask %#x, key %v and\n%v\n%s",
					i, *seed, kind, step.from.LID(), step.Mask, step.Key, step.shown, diff)
			}
		}
	}
	if len(differences) > 0 || len(successes) < 20 {
		t.Errorf("differences: %v\nanswers with records: %v", differences, successes)
	}
	for i, table := range tables {
		want, got := paragraphs(wantPrinted[i]), paragraphs(gotPrinted[i])
		// heddle lists no table of a switch's port 0, and no P_Keys of a link between switches, that it has not written.
		if slices.Contains([]string{"SL2VL", "VLAR", "PKTR"}, table[len(table)-1]) && len(got) > len(want)*2/3 {
			want = slices.DeleteFunc(want, func(record string) bool { return !slices.Contains(got, record) })
		}
		if diff := difference(want, got); diff != "" {
			t.Errorf("saquery %v: %s", table, diff)
		}
	}
}

// awaitRest waits out the sweeps that the switches' first traps set off. OpenSM's
// copy of the QoS tables is incomplete before them, and zeroed during them.
func awaitRest(t *testing.T, opensm *testkit.Process) {
	opensm.WaitForCount("SUBNET UP", 2)
	testkit.Eventually(t, "OpenSM to rest", func() bool {
		before := opensm.Log()
		time.Sleep(1200 * time.Millisecond) // longer than a trap takes to be repeated
		return strings.HasSuffix(before, "SUBNET UP\n") && opensm.Log() == before
	})
}

// difference shows the first lines that differ, without the words that they share.
func difference(opensm, heddle []string) string {
	if slices.Equal(opensm, heddle) {
		return ""
	}
	i := 0
	for i < min(len(opensm), len(heddle)) && opensm[i] == heddle[i] {
		i++
	}
	a, b := strings.Fields(append(opensm, "(nothing)")[i]), strings.Fields(append(heddle, "(nothing)")[i])
	only := func(these, others []string) []string {
		return slices.DeleteFunc(slices.Clone(these), func(word string) bool { return word != these[0] && slices.Contains(others, word) })
	}
	return fmt.Sprintf("OpenSM has %d lines and %v, heddle %d and %v", len(opensm), only(a, b), len(heddle), only(b, a))
}

// leveller takes out of saquery's output the NDR capability, and the two fields that OpenSM and saquery both misplace.
var leveller = strings.NewReplacer("0x0002B5EA", "0x0000B5EA", "ProxyJoin...............0x1", "ProxyJoin...............0x0",
	"Block......................256", "Block......................1", "Block......................512", "Block......................2",
	"Block......................768", "Block......................3")

// paragraphs splits saquery's output into records, and sorts them.
func paragraphs(text string) []string {
	var records []string
	for line := range strings.Lines(leveller.Replace(text)) {
		if len(records) == 0 || strings.HasSuffix(line, "dump:\n") {
			records = append(records, "")
		}
		records[len(records)-1] += line
	}
	slices.Sort(records)
	return records
}

// describe is a reply's status and sorted records, without what docs/sa.md lists as different.
func describe(s step, reply satest.Reply) []string {
	lines := []string{fmt.Sprintf("%v %s status %#x", reply.Method, reply.Attribute.SAName(), uint16(reply.Status))}
	switch reply.Attribute {
	case iba.AttrPathRecord:
		lines = appendLines(lines, reply, func(*iba.PathRecord) {})
	case iba.AttrMCMemberRecord:
		lines = appendLines(lines, reply, func(r *iba.MCMemberRecord) {
			r.ProxyJoin = false
			if s.Method == iba.MethodDelete {
				*r = iba.MCMemberRecord{MGID: r.MGID, PortGID: r.PortGID, JoinState: r.JoinState}
			}
		})
	case iba.AttrPortInfoRecord:
		lines = appendLines(lines, reply, func(*iba.PortInfoRecord) {})
	case iba.AttrVLArbitrationRecord:
		lines = appendLines(lines, reply, func(*iba.VLArbitrationRecord) {})
		lines = slices.DeleteFunc(lines, func(line string) bool { return strings.Contains(line, "OutputPort:0 ") })
	case iba.AttrSwitchInfoRecord:
		lines = appendLines(lines, reply, func(r *iba.SwitchInfoRecord) { r.Info.LifeTimeValue, r.Info.MulticastFDBTop = 0, 0 })
	case iba.AttrSMInfoRecord:
		lines = appendLines(lines, reply, func(r *iba.SMInfoRecord) { r.Info.ActCount = 0 })
	case iba.AttrPKeyTableRecord:
		lines = appendLines(lines, reply, func(r *iba.PKeyTableRecord) { r.Block = min(r.Block, bits.ReverseBytes16(r.Block)) })
	case iba.AttrInformInfo:
		if reply.Status == 0 {
			lines = append(lines, fmt.Sprintf("%x", reply.Data[:iba.InformInfoSize]))
		}
	default:
		for _, record := range reply.Records() {
			lines = append(lines, fmt.Sprintf("%x", bytes.TrimRight(record, "\x00")))
		}
	}
	slices.Sort(lines[1:])
	return lines
}

func appendLines[T any, P interface {
	*T
	Decode([]byte) error
}](lines []string, reply satest.Reply, level func(P)) []string {
	for _, record := range satest.Decode[T, P](reply) {
		level(&record)
		lines = append(lines, fmt.Sprint(record))
	}
	return lines
}
