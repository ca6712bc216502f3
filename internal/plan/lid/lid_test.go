package lid_test

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/plan/lid"
	"github.com/heddle-fabric/heddle/internal/textfile"
)

type host struct {
	held   iba.LID
	active bool
}

const switchGUID = 1000

// star cables the hosts, whose GUIDs count from 1, to one switch that forwards LIDs below capacity.
func star(capacity uint16, hosts ...host) *fabric.Fabric {
	f := fabric.New()
	sw := f.Add(iba.NodeInfo{NodeType: iba.NodeSwitch, NumPorts: uint8(len(hosts)), NodeGUID: switchGUID, PortGUID: switchGUID})
	f.Edit(sw).Switch.LinearFDBCap = capacity
	for i, h := range hosts {
		r := fabric.PortRef{Node: f.Add(iba.NodeInfo{NodeType: iba.NodeCA, NumPorts: 1, NodeGUID: iba.GUID(i + 1)}), Num: 1}
		f.SetGUID(r, iba.GUID(i+1))
		f.Link(r, fabric.PortRef{Node: sw, Num: uint8(i + 1)})
		info := iba.PortInfo{LID: h.held}
		f.Origin = r
		if h.active {
			info.PortState = iba.PortActive
		}
		f.SetInfo(r, &info)
	}
	return f
}

func parse(text string, lmc uint8) (*lid.Book, []error) {
	return lid.Parse(textfile.File{Name: "guid2lid", Text: text}, lmc)
}

func TestOrderOfRights(t *testing.T) {
	for name, c := range map[string]struct {
		hosts  []host
		stored string
		opts   lid.Options
		want   string
	}{
		"lowest free":                        {[]host{{}, {}}, "", lid.Options{}, "2 3"},
		"Active beats stored":                {[]host{{7, true}, {}}, "1 9 9\n2 7 7", lid.Options{}, "7 2"},
		"stored beats held":                  {[]host{{7, false}, {9, false}}, "1 9 9", lid.Options{}, "9 2"},
		"held if free":                       {[]host{{7, false}, {7, false}}, "", lid.Options{}, "7 2"},
		"of two Active, the stored one":      {[]host{{7, true}, {7, true}}, "2 7 7", lid.Options{}, "2 7"},
		"absent ports keep theirs":           {[]host{{2, false}, {}}, "77 2 3", lid.Options{}, "4 5"},
		"until the space runs out":           {[]host{{}, {}}, "77 3 63", lid.Options{}, "2 3"},
		"beyond what a switch forwards":      {[]host{{64, true}, {0xc000, true}}, "", lid.Options{}, "2 3"},
		"honour the file":                    {[]host{{7, true}, {8, true}}, "1 9 9", lid.Options{PreferStored: true}, "9 8"},
		"reassign":                           {[]host{{7, true}, {8, true}}, "1 9 9", lid.Options{Reassign: true}, "2 3"},
		"misaligned":                         {[]host{{6, true}, {12, true}}, "", lid.Options{LMC: 2}, "4 12"},
		"a stored range grows if it is free": {[]host{{}, {}}, "1 8 8\n2 16 16\n77 17 17", lid.Options{LMC: 1}, "8 2"},
	} {
		f := star(64, c.hosts...)
		book, dropped := parse(c.stored, c.opts.LMC)
		if _, err := lid.Assign(f, book, c.opts); err != nil || dropped != nil {
			t.Fatal(name, err, dropped)
		}
		if got := fmt.Sprint(f.Port(f.ByPortGUID(1)).LID, f.Port(f.ByPortGUID(2)).LID); got != c.want {
			t.Errorf("%s: LIDs %s, want %s", name, got, c.want)
		}
	}
}

func TestBadEntriesAreDroppedWithAReason(t *testing.T) {
	book, dropped := parse("0x1 0x4 0x7\n\n2 0 0\n3 9 8\n4 0xbffc 0xc003\n5 9 12\n6 6 6\n1 16 19\n7 x 1\n8 1\n", 2)
	for i, want := range []string{
		":3: a GUID or LID of zero", ":4: LIDs 9 to 8 are reversed", ":5: LIDs 49148 to 49155 are out of range", ":6: LID 9 is not aligned",
		":7: LIDs 6 to 6 overlap", ":8: 0x0000000000000001 has an earlier", `:9: "x" is not`, ":10: want a port GUID",
	} {
		if !strings.Contains(dropped[i].Error(), "guid2lid"+want) {
			t.Errorf("got %q, want %q", dropped[i], want)
		}
	}
	if got := string(book.Format()); got != "0x0000000000000001 0x0004 0x0007\n\n" {
		t.Errorf("kept %q", got)
	}
}

func TestNoLIDIsGivenTwice(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		small := rapid.IntRange(0, 40)
		hosts := make([]host, rapid.IntRange(1, 20).Draw(t, "hosts"))
		opts := lid.Options{LMC: uint8(rapid.IntRange(0, 3).Draw(t, "lmc")), PreferStored: rapid.Bool().Draw(t, "x")}
		stored := ""
		for i := range hosts {
			hosts[i] = host{iba.LID(small.Draw(t, "held")), rapid.Bool().Draw(t, "active")}
			first := small.Draw(t, "first")
			stored += fmt.Sprintln(small.Draw(t, "guid"), first, first+small.Draw(t, "length")/10)
		}
		f := star(32, hosts...)
		book, _ := parse(stored, opts.LMC)
		result, err := lid.Assign(f, book, opts)
		seen, without, reservations := map[iba.LID]bool{}, 0, maps.Collect(book.All())
		for r, p := range f.EndPorts() {
			if reserved := reservations[p.GUID]; p.LID == 0 {
				without++
			} else if reserved.First != p.LID || p.LID%(1<<p.LMC) != 0 {
				t.Fatalf("%v has LID %d and the reservation %v", r, p.LID, reserved)
			}
			for l := range p.LIDs() {
				if seen[l] || l >= 32 || f.ByLID(l) != r {
					t.Fatalf("LID %d", l)
				}
				seen[l] = true
			}
		}
		if without != len(result.Unserved) || (err != nil) != (without > 0) {
			t.Fatalf("%d ports have no LID, with %v and the error %v", without, result.Unserved, err)
		}
	})
}

func FuzzParse(f *testing.F) {
	f.Add("0x0002c90300000005 0x0004 0x0007\n\n1 1 1", uint8(2))
	f.Fuzz(func(t *testing.T, text string, lmc uint8) {
		book, _ := parse(text, lmc%8)
		again, dropped := parse(string(book.Format()), lmc%8)
		if dropped != nil || !maps.Equal(maps.Collect(book.All()), maps.Collect(again.All())) {
			t.Errorf("%q does not load back: %v", book.Format(), dropped)
		}
	})
}
