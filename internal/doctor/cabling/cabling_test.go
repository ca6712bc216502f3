package cabling

import (
	"encoding/csv"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric/topo"
	"github.com/heddle-fabric/heddle/internal/testkit"
	"github.com/heddle-fabric/heddle/internal/textfile"
)

func TestSheetsAsInstallersKeepThem(t *testing.T) {
	const want = "[[leaf1 port 1 cn1 port 1] [leaf1 port 19 spine2 port 3]]"
	for _, text := range []string{
		"From,From port,To,To port\nleaf1,1,cn1,1\nleaf1,19,spine2,3\n",
		"leaf1,1,cn1\x00,1\nleaf1,19,spine2,3",
		"From,To\nleaf1:1,cn1:1\nleaf1:19,spine2:3\n",
		"leaf1:1\tcn1:1\nleaf1:19\tspine2:3\n",
		"\ufeffsep=;\r\nHall 2, cabling;;;\r\n;;;\r\nSWITCH;PORT;HOST;HCA PORT\r\n leaf1 ;01;\"cn1\";1,0\r\n;;;\r\nleaf1;P19;spine2;IB1/3\r\nTotal;2;;\r\n",
		"Cable ID,Src Rack,SrcDevice,SrcPort,Dst Rack,DstDevice,DstPort,Cable length,Notes\n7,A1,leaf1,1,B2,cn1,1,3m,\"a, b\"\n8,A1,leaf1,19,C1,spine2,3\n9,A1,leaf1,20,,,\n",
		"Rack,U,Name,GUID,Port,Rack,U,Name,GUID,Port\nA,1,leaf1,0x1,1,B,2,cn1,0x2,1\nRack,U,Name,GUID,Port,Rack,U,Name,GUID,Port\nA,1,leaf1,0x1,19,C,2,spine2,0x3,3\n",
		"From,From port,To,To port,Rack,Notes\nleaf1,1,cn1,1,19\" rack,\"two\nlines\"\n\nleaf1,19,spine2,3,,\"A\" row\n",
		"node1,node2,port2,port1\nleaf1,cn1,1,1\nleaf1,spine2,3,19\n",
		"a,a port,b,b port\nleaf1,1,cn1,1\nCN1,1,leaf1,1\nleaf1,19,spine2,3\nspine2,3,leaf1,19\n",
	} {
		if plan, err := Load(testkit.WriteFile(t, "plan", text)); err != nil || fmt.Sprint(plan) != want {
			t.Errorf("%q gives %v, %v", text, plan, err)
		}
	}
}

func TestSheetErrorsNameLineAndCause(t *testing.T) {
	const header = "From,From port,To,To port\n"
	for text, want := range map[string]string{
		"a shopping list\n":                   "f: is neither a topology file nor a list of cables",
		header:                                "f: lists no cables",
		header + "a,1,b,1\na,1,c,1\n":         "f:3: a port 1 already has the cable of line 2",
		header + "a,1,a,1\n":                  "f:2: a port 1 is cabled to itself",
		header + "a,1,b,1\n,2,c,1\n":          "f:3: a port has no node",
		header + "a,1,b,mlx5_0\na,2,,mlx5_1":  "f:3: a port has no node",
		header + "a,1,b,1,\"new\na,2,c,1\n":   "f:2: a quote is not closed",
		header + "a,1,b,1,\"A\" row\na,2,c,1": "f:2: a quote is not closed",
		header + "a,1,b\n":                    `f:2: "b" has no port`,
		header + "a,7-Jan,b,1\n":              `f:2: "7-Jan" is no port of "a"`,
		header + "a,1/7/2,b,1\n":              `f:2: "1/7/2" is no port of "a"`,
		header + "a,255,b,1\n":                `f:2: "255" is no port of "a"`,
		"a,7-Jan,b,1\na,2,c,1\n":              `f:1: "7-Jan" is no port of "a"`,
		"Switch,Port,Peer port\na,1,1\n":      "f:1: the header needs 2 columns of nodes and 2 of ports, and has 1 and 2",
		"Switch,Port,Host\na,1,b\n":           "f:1: the header needs 2 columns of nodes and 2 of ports, and has 2 and 1",
		"Node,Port,Host,Port,Name\na,1,b,1":   "f:1: the header needs 2 columns of nodes and 2 of ports, and has 3 and 2",
	} {
		if _, err := parseSheet(textfile.File{Name: "f", Text: text}); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func TestEndsAreFoundAsCommandsFindThem(t *testing.T) {
	f, err := topo.Load("fattree2:4")
	if err != nil {
		t.Fatal(err)
	}
	for name, description := range map[string]string{"H-0": "cn1 mlx5_0", "H-1": "cn1 mlx5_1", "H-2": "twin", "H-3": "twin", "leaf0": "MF0;top:Q/U1"} {
		at, _ := topo.Find(f, name)
		f.Edit(at.Node).Description = description
	}
	spine, _ := topo.Find(f, "spine0")
	f.Names = map[iba.GUID]string{f.Nodes[spine.Node].Info.NodeGUID: "core"}
	for cells, want := range map[[2]string]string{
		{"top", "3"}: "leaf0:3", {"core", "2"}: "spine0:2", {"cn1", "1"}: "H-0:1", {"cn1", "2"}: "H-1:1", {"cn1", "mlx5_1"}: "H-1:1",
		{"cn1", "3"}: ":0", {"twin", "1"}: ":0", {"nobody", "1"}: ":0",
	} {
		end, err := endOf(cells[0], cells[1])
		if at := NewLocator(f, nil).Find(end); err != nil || fmt.Sprintf("%s:%d", f.Nodes[at.Node].Label, at.Num) != want {
			t.Errorf("%q is %v, %v; want %s", cells, at, err, want)
		}
	}
}

func TestAnyOrderOfColumnsAndAnySeparatorReadTheSame(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var want Plan
		rows := [][]string{{"Source device", "Source port", "Destination device", "Destination port", "Notes"}}
		for i := range rapid.IntRange(1, 5).Draw(t, "cables") {
			name := rapid.StringMatching(`n[a-z,;"]{0,5}`).Draw(t, "name")
			want = append(want, Cable{{Node: name, Port: uint8(i + 1)}, {Node: "spine", Port: uint8(i + 9)}})
			rows = append(rows, []string{name, fmt.Sprint(i + 1), "spine", fmt.Sprint(i + 9), rapid.StringMatching(`[a-z,;\n ]{0,9}`).Draw(t, "note")})
		}
		var text strings.Builder
		out, order := csv.NewWriter(&text), rapid.Permutation([]int{0, 1, 2, 3, 4}).Draw(t, "order")
		out.Comma = rapid.SampledFrom([]rune(",;\t")).Draw(t, "separator")
		for _, row := range rows {
			out.Write([]string{row[order[0]], row[order[1]], row[order[2]], row[order[3]], row[order[4]]})
		}
		out.Flush()
		got, err := parseSheet(textfile.File{Text: text.String()})
		if err != nil || !slices.EqualFunc(got, want, func(a, b Cable) bool { return a == b || a == Cable{b[1], b[0]} }) {
			t.Errorf("%q gives %v, %v", text.String(), got, err)
		}
	})
}

func FuzzSheet(f *testing.F) {
	f.Add("Title\nFrom,From port,To,To port\nleaf1,1,cn1,mlx5_0\n")
	f.Add("a:1;b:2\n")
	f.Fuzz(func(t *testing.T, text string) {
		plan, err := parseSheet(textfile.File{Text: text})
		ends := map[End]bool{}
		for _, cable := range plan {
			ends[cable[0]], ends[cable[1]] = true, true
		}
		if (err == nil) == (len(plan) == 0) || len(ends) != 2*len(plan) {
			t.Errorf("got %v and %v", plan, err)
		}
	})
}
