package topo

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/textfile"
)

func parse(text string) (*fabric.Fabric, error) {
	file, err := textfile.Decode("f", strings.NewReader(text), MaxFileSize)
	if err != nil {
		return nil, err
	}
	return Parse(file)
}

func testdata(t testing.TB, name string) string {
	text, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// facts lists what every format says about a fabric, in a fixed order.
func facts(f *fabric.Fabric) (lines []string) {
	for i, n := range f.Present() {
		lines = append(lines, fmt.Sprintf("%x: %d ports, lid %d, %s", uint64(n.Info.NodeGUID), n.Info.NumPorts, n.Ports[0].Info.LID, f.Name(i)))
		for num, p := range n.Ports {
			if p.Peer.Valid() {
				lines = append(lines, fmt.Sprintf("%x:%d guid %x lid %d %v%v to %x:%d", uint64(n.Info.NodeGUID), num,
					uint64(p.GUID), p.Info.LID, p.Width, p.Speed, uint64(f.Nodes[p.Peer.Node].Info.NodeGUID), p.Peer.Num))
			}
		}
	}
	slices.Sort(lines)
	return lines
}

var siteFacts = []string{
	"a0: 8 ports, lid 3, MF0;top:Q/U1",
	"a0:1 guid 0 lid 0 4xNDR to c0:1",
	"a0:2 guid 0 lid 0 2xHDR to b0:2",
	"a0:3 guid 0 lid 0 4xEDR to a0:4",
	"a0:4 guid 0 lid 0 4xEDR to a0:3",
	"b0: 4 ports, lid 7, it's' - 'odd",
	"b0:1 guid 0 lid 0 4xFDR10 to c0:2",
	"b0:2 guid 0 lid 0 2xHDR to a0:2",
	"b0:4 guid 0 lid 0 1xSDR to d0:1",
	`c0: 2 ports, lid 0, n1 "lid 9" # x=1`,
	"c0:1 guid c1 lid 4 4xNDR to a0:1",
	"c0:2 guid c2 lid 6 4xFDR10 to b0:1",
	"d0: 1 ports, lid 0, gate",
	"d0:1 guid d1 lid 12 1xSDR to b0:4",
}

func TestEveryWayOfSaving(t *testing.T) {
	site, ports := testdata(t, "site.topo"), testdata(t, "site.ports")
	var written strings.Builder
	if f, err := parse(site); err != nil {
		t.Fatal(err)
	} else if err := Write(&written, f); err != nil {
		t.Fatal(err)
	}
	grouped := strings.NewReplacer(
		"\nvendid", "\nChassis 1 (guid 0xa0)\n\n# Spine Nodes\nvendid", "\nrtguid", "\nNon-Chassis Nodes\n\nrtguid",
		"(a0)", "(a0)\t# ISR9288 Spine 1 Chip 1", "[2]", "[2][ext 14]", "sysimgguid=0xa0", "sysimgguid=0xa0\t\t# Chassis 1")
	for name, text := range map[string]string{
		"plain":        site,
		"written":      written.String(),
		"-p":           ports,
		"iblinkinfo":   testdata(t, "site.links"),
		"with remarks": strings.ReplaceAll(testdata(t, "site.links"), "( )", "( Could be 12X ) <- reseated"),
		"subnet.lst":   testdata(t, "site.lst"),
		"-g":           grouped.Replace(site),
		"-s":           "DR path slid 0; dlid 0; 0,1 -> new Switch {a0} portnum 0 lid 0-0 \"\"\n" + site,
		"-f":           strings.ReplaceAll(site, "DR\n", "DR s=1 w=2 v=4\n"),
		"windows":      "\ufeff" + strings.ReplaceAll(site, "\n", "\r\n"),
		"no last line": strings.TrimSpace(site),
		"spaced":       strings.NewReplacer("\n", " \n\n  ", "\t", "   ").Replace(site),
		"upper case":   regexp.MustCompile(`0x\w+|\(\w+\)`).ReplaceAllStringFunc(site, strings.ToUpper),
		"prompts":      "Switch room 2\n[root@sm ~]# ibnetdiscover\n" + site + "[root@sm ~]# exit\n",
		"-p, typeset":  strings.NewReplacer("'", "’", " - ", " – ").Replace(ports),
		"-p, prompts":  "CA list\n$ ibnetdiscover -p\n" + ports + "$ ",
	} {
		if f, err := parse(text); err != nil {
			t.Errorf("%s: %v", name, err)
		} else if diff := cmp.Diff(siteFacts, facts(f)); diff != "" {
			t.Errorf("%s: %s", name, diff)
		} else if got := f.PortName(f.Origin); got != "gate port 1" {
			t.Errorf("%s: the origin is %s", name, got)
		}
	}
}

func TestIBSimDefaults(t *testing.T) {
	f, err := parse("Switch 8 \"s\"\n[1] \"a\"\n[2] \"b\"[2] w=1\n\nHca 2 \"a\"\n[1] \"s\"[1]\n\nextspeed=3\nHca 2 \"b\"\n[2] \"s\"[2]\n")
	if err != nil {
		t.Fatal(err)
	}
	want := []string{
		"100000: 2 ports, lid 0, a", "100000:1 guid 100001 lid 0 4xSDR to 200000:1",
		"100003: 2 ports, lid 0, b", "100003:2 guid 100005 lid 0 1xEDR to 200000:2",
		"200000: 8 ports, lid 0, s", "200000:1 guid 0 lid 0 4xSDR to 100000:1", "200000:2 guid 0 lid 0 1xEDR to 100003:2",
	}
	if diff := cmp.Diff(want, facts(f)); diff != "" {
		t.Error(diff)
	}
}

func TestCutOffIsNeverASmallerFabric(t *testing.T) {
	for name, from := range map[string]string{"site.topo": "HDR", "site.ports": "HDR", "site.links": "Switch", "site.lst": "{"} {
		text := testdata(t, name)
		// A port list starts with a switch cabled to itself, which is a whole fabric.
		for length := strings.Index(text, from); length < len(text); length++ {
			if f, err := parse(text[:length]); err == nil && !slices.Equal(facts(f), siteFacts) {
				t.Fatalf("%s, cut off after %q, gives %q", name, text[length-20:length], facts(f))
			}
		}
	}
}

func TestErrorsNameLineAndCause(t *testing.T) {
	const pair = "Ca 1 \"a\"\n[1] \"b\"[1]\nCa 1 \"b\"\n"
	const twin = "CA: n:\n0x2 0 1[ ] ==( 4X 2.5 Gbps Initialize/ LinkUp)==> 0 1[ ] \"s\" ( )\n"
	var huge strings.Builder
	for i := range 5000 {
		fmt.Fprintf(&huge, "Switch 254 \"%d\"\n", i)
	}
	for text, want := range map[string]string{
		"":                                          "f: lists no cables",
		"Ca 1 \"a\"\n[1] \"x\"[1]":                  `f:2: unknown node "x"`,
		pair:                                        `f:2: the cable to "b"[1] is not listed`,
		pair + "[2] \"a\"[1]":                       `f:4: "b" has no port 2`,
		pair + "[1] \"a\"[1]\n[1] \"a\"[1]":         `f:5: "b"[1] is listed twice`,
		pair + "cagid=0x1\n[1] \"a\"[1]":            "f:4: expected a node",
		pair + "caguid=0xzz":                        "f:4: caguid has a bad value",
		pair + "Ca 1 \"a\"":                         `f:4: node "a" is defined twice`,
		pair + "caguid=0x100000\nCa 1 \"c\"":        `f:5: node "c" has the GUID of "a"`,
		pair + "[1](100001) \"a\"[1]":               `f:2: port GUID 0x0000000000100001 already belongs to "b"[1]`,
		pair + "[1] \"a\"[1] # lid 1 lmc 8 4x":      "f:4: lid 1 lmc 8 is out of range",
		"1 1[ ] ==( Down/ Polling)==> [ ] \"\" ( )": "f:1: neither this line nor a heading",
		twin + twin + "Switch: 0x9 s:\n0 1[ ] ==( 4X 2.5 Gbps Initialize/ LinkUp)==> 0 1[ ] \"n\" ( )": "f:6: 2 lines could be port 1 of \"n\" with LID 0: save iblinkinfo -l",
		"{ CA Ports:01 {a} LID:1 PN:1 } { CA Ports:01 {b} LID:2 PN:1 } PHY=4x LOG=ACT SPD=5":           "f:1: PortGUID is not a hexadecimal number",
		"Switch 255 \"s\"":  "f:1: a node has 1 to 254 ports",
		"include \"other\"": "f:1: ibsim's include is not supported",
		huge.String():       "f:4113: past the limit",
	} {
		if _, err := parse(text); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%.60q: got %v, want %s", text, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(testdata(f, "site.topo"))
	f.Add(testdata(f, "site.ports"))
	f.Add(testdata(f, "site.links"))
	f.Add(testdata(f, "site.lst"))
	f.Fuzz(func(t *testing.T, text string) {
		first, err := parse(text)
		if err != nil {
			return
		}
		var written strings.Builder
		if err := Write(&written, first); err != nil {
			t.Fatal(err)
		}
		if second, err := parse(written.String()); err != nil || len(facts(second)) != len(facts(first)) {
			t.Fatalf("what was written does not load the same: %v\n%s", err, written.String())
		}
	})
}
