package dropin

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/heddle-fabric/heddle/internal/testkit"
)

// Two switches, with two hosts each. The managers run on h0. In a policy, <n> is the port GUID of host n.
const topology = `
caguid=0x100
Ca 1 "h0"
[1] "left"[1]

caguid=0x110
Ca 1 "h1"
[1] "left"[2]

caguid=0x120
Ca 1 "h2"
[1] "right"[1]

caguid=0x130
Ca 1 "h3"
[1] "right"[2]

switchguid=0x200
Switch 3 "left"
[1] "h0"[1]
[2] "h1"[1]
[3] "right"[3]

switchguid=0x210
Switch 3 "right"
[1] "h2"[1]
[2] "h3"[1]
[3] "left"[3]
`

var (
	hostGUIDs = strings.NewReplacer("<0>", "0x101", "<1>", "0x111", "<2>", "0x121", "<3>", "0x131")
	// Directed routes from h0, with the port to ask about.
	hostPorts   = [][2]string{{"0", "1"}, {"0,1,2", "1"}, {"0,1,3,1", "1"}, {"0,1,3,2", "1"}}
	switchPorts = [][2]string{{"0,1", "2"}, {"0,1", "3"}, {"0,1,3", "1"}, {"0,1,3", "2"}}
)

type policy struct{ name, options, partitions, qos string }

const twoTenants = "Default=0x7fff, ipoib: ALL=full;\nred=0x10, sl=3: <1>=full, <2>;\nblue=0x20, sl=5, ipoib: <2>=full, <3>=full;\n"

var policies = []policy{
	{name: "no file"},
	{name: "five IPoIB partitions", partitions: "Default=0xffff,ipoib: ALL=full, SELF=full;\na=0x8001,ipoib: ALL=full;\nb=0x8002,ipoib: ALL=full;\nc=0x8103,ipoib: ALL=full;\nd=0x9000,ipoib: ALL=full;"},
	{name: "no default rule", partitions: "red=1: <1>=full, <2>=limited, <3>;"},
	{name: "merged statements", partitions: "red=0x10, defmember=full: ALL_CAS,\n <2>=limi;\nother=0x8010: <3>, ALL_SWITCHES=full;\nDefault=0x7fff: <1>=full;"},
	{name: "generated keys", partitions: "first: <1>=full, <2>;\nsecond, ipoib: <2>=full, <3>;\nfirst: <3>;\n0x77: SELF=full, <1>;"},
	{name: "indx0", partitions: "Default=0x7fff: ALL=full;\nred=1: <1>=full, <2>=full;\nblue=2, indx0: <1>=full, <3>;"},
	{name: "both", options: "allow_both_pkeys TRUE", partitions: "Default=0x7fff: ALL=full;\nred=1: <1>=both, <2>=full, <3>;"},
	{name: "both, not allowed", options: "part_enforce in", partitions: "red=1, defmember=both: <1>, <2>=limited;"},
	{name: "forty partitions", partitions: manyPartitions(40)},
	{name: "SL without QoS", partitions: twoTenants},
	{name: "default tables", options: "qos TRUE", partitions: twoTenants},
	{name: "tables by class", options: "qos TRUE\nqos_high_limit 4\nqos_sl2vl 0,1,2,3,0,1,2,3,4,5,6,7,15,15,14,9\nqos_vlarb_high 1:64,9:3\n" +
		"qos_vlarb_low 0:16,2:32,3:255\nqos_ca_sl2vl 1,0,3,2\nqos_ca_vlarb_low 3:1\nqos_swe_vlarb_high 0:1,1:2,2:3,3:4,4:5,5:6,6:7,7:8,8:9", partitions: twoTenants},
	{name: "two lanes, one SL dropped", options: "qos TRUE\nmax_op_vls 2\nqos_swe_sl2vl 0,1,2,3,4,15,6,7", partitions: twoTenants},
	{name: "ULP rules", options: "qos TRUE", partitions: twoTenants,
		qos: "qos-ulps\ndefault: 1\nsdp, port-num 80: 2\nipoib, pkey 0x20: 6\nsrp, target-port-guid <1>: 7\nany, source-port-guid <3>: 4\nend-qos-ulps\n"},
	{name: "levels and match rules", options: "qos TRUE", partitions: twoTenants, qos: `
port-groups
	port-group
		name: Reds
		partition: red
	end-port-group
	port-group
		name: last
		port-name: h3/P1
	end-port-group
	port-group
		name: manager
		node-type: SELF
	end-port-group
end-port-groups
qos-levels
	qos-level
		name: DEFAULT
		sl: 1
	end-qos-level
	qos-level
		name: slow
		sl: 2
		mtu-limit: 3
		rate-limit: 5
		packet-life: 8
	end-qos-level
	qos-level
		name: red
		sl: 4
		pkey: 0x10
	end-qos-level
end-qos-levels
qos-match-rules
	qos-match-rule
		source: manager, last
		destination: reds
		qos-level-name: slow
	end-qos-match-rule
	qos-match-rule
		service-id: 0x10000-0x100ff
		qos-level-name: red
	end-qos-match-rule
end-qos-match-rules
`},
}

func manyPartitions(n int) string {
	var text strings.Builder
	for key := 1; key <= n; key++ {
		fmt.Fprintf(&text, "p%d=%d: <1>=full, <%d>;\n", key, 7*key, 2+key%2)
	}
	return text.String()
}

// flags writes the policy's files, and returns the flags that name them.
func (p policy) flags(t *testing.T) []string {
	flags := []string{"-F", testkit.WriteFile(t, "opensm.conf", p.options+"\n")}
	if p.partitions != "" {
		flags = append(flags, "-P", testkit.WriteFile(t, "partitions.conf", hostGUIDs.Replace(p.partitions)))
	}
	if p.qos != "" {
		flags = append(flags, "-Y", testkit.WriteFile(t, "qos-policy.conf", hostGUIDs.Replace(p.qos)))
	}
	return flags
}

// needNoSystemPolicy skips where the machine's own files would take part.
func needNoSystemPolicy(t *testing.T) {
	for _, dir := range []string{"/etc/opensm", "/etc/rdma"} {
		for _, name := range []string{"opensm.conf", "partitions.conf", "qos-policy.conf"} {
			if _, err := os.Stat(filepath.Join(dir, name)); err == nil {
				t.Skipf("this machine has its own %s", name)
			}
		}
	}
}

// readBack returns what the standard diagnostics say of the tables and of the paths between hosts.
func readBack(t *testing.T, lab *testkit.Lab, withQoS bool) []string {
	var script strings.Builder
	ask := func(format string, args ...any) {
		command := fmt.Sprintf(format, args...)
		fmt.Fprintf(&script, "echo '%s'; %s || exit\n", command, command)
	}
	smpquery, saquery := testkit.Need(t, "smpquery"), testkit.Need(t, "saquery")
	for _, port := range append(append(hostPorts, switchPorts...), [2]string{"0,1", "0"}) {
		ask("%s -D pkeys %s %s", smpquery, port[0], port[1])
		if withQoS && port[1] != "0" {
			ask("%s -D sl2vl %s %s", smpquery, port[0], port[1])
			ask("%s -D vlarb %s %s", smpquery, port[0], port[1])
		}
	}
	path := func(from, to int, more string) {
		ask("%s PR --sgid fe80::1%d1 --dgid fe80::1%d1 %s", saquery, from, to, more)
	}
	for _, pair := range [][2]int{{0, 1}, {1, 2}, {2, 1}, {2, 3}, {3, 1}} {
		path(pair[0], pair[1], "")
	}
	path(2, 3, "--pkey 0x8020")
	path(1, 2, "--service_id 0x10050")
	path(2, 3, "--service_id 0x10050")
	// Which port gets which LID is each manager's own choice.
	out := regexp.MustCompile(`(?i)(lid[ .]+)\d+`).ReplaceAllString(lab.Run("h0", "sh", "-c", script.String()), "${1}N")
	return strings.Split(out, "\n")
}

func TestTablesAndPathsEqualOpenSMs(t *testing.T) {
	needNoSystemPolicy(t)
	file := testkit.WriteFile(t, "topology", topology)
	for _, p := range policies {
		t.Run(p.name, func(t *testing.T) {
			t.Parallel()
			var results [2][]string
			for i, start := range []func(*testkit.Lab, string, ...string) *testkit.Process{(*testkit.Lab).StartOpenSM, (*testkit.Lab).StartSM} {
				lab := testkit.StartIBSim(t, file)
				if strings.Contains(p.options, "max_op_vls") {
					// On its first sweep OpenSM fits a switch's tables to the lanes that it had before.
					start(lab, "h0", append(p.flags(t), "--once")...).Wait()
				}
				manager := start(lab, "h0", p.flags(t)...)
				manager.WaitFor("SUBNET UP")
				results[i] = readBack(t, lab, strings.Contains(p.options, "qos TRUE"))
				manager.Kill()
			}
			if diff := cmp.Diff(results[0], results[1]); diff != "" {
				t.Errorf("-OpenSM +heddle:\n%s", diff)
			}
			if !strings.Contains(strings.Join(results[1], "\n"), "PathRecord dump") {
				t.Error("no path was compared")
			}
		})
	}
}
