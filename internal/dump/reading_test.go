package dump_test

import (
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/dump"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/fabric/topo"
	"github.com/heddle-fabric/heddle/internal/plan"
	"github.com/heddle-fabric/heddle/internal/plan/lid"
	"github.com/heddle-fabric/heddle/internal/plan/route"
	"github.com/heddle-fabric/heddle/internal/textfile"
)

func sampleReading(t testing.TB) (*dump.Reading, string) {
	f, err := topo.Load("fattree2:4")
	if err == nil {
		_, err = lid.Assign(f, nil, lid.Options{LMC: 3})
	}
	if err != nil {
		t.Fatal(err)
	}
	host := f.Origin
	keys := make([]iba.PKey, 40)
	keys[0], keys[39] = 0xffff, 0x12
	f.EditPort(host).Tables = &fabric.PortTables{PKeys: keys}
	f.EditInfo(host, func(info *iba.PortInfo) { info.MKey = 0x5ec2e7 })
	routing, err := plan.NewRouter(route.Options{}).Route(f.Clone())
	if err != nil {
		t.Fatal(err)
	}
	r := &dump.Reading{
		Taken: time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC), Fabric: f, Master: host, Routes: routing.Routes,
		Multicast: map[iba.LID]fabric.Exits{0xc001: {f.Port(host).Peer.Node: {0b110}}},
		Counters: func(r fabric.PortRef) (values iba.CounterValues) {
			if r == host {
				values[iba.SymbolErrorCounter], values[iba.PortXmitData] = 7, 1<<63
			}
			return values
		},
	}
	var text strings.Builder
	if err := r.Write(&text); err != nil {
		t.Fatal(err)
	}
	return r, text.String()
}

func TestAReadingComesBackAsItWas(t *testing.T) {
	want, text := sampleReading(t)
	file, _ := textfile.Decode("saved", strings.NewReader("\ufeff"+strings.ReplaceAll(text, "\n", " \r\n")), 1<<20)
	got, err := dump.ParseReading(file)
	if err != nil || strings.Contains(text, "5ec2e7") {
		t.Fatal(err, text)
	}
	f, host := got.Fabric, got.Fabric.ByPortGUID(want.Fabric.Port(want.Master).GUID)
	if !got.Taken.Equal(want.Taken) || got.Master != host || got.Counters(host) != want.Counters(want.Master) || f.Port(host).LMC != 3 ||
		!reflect.DeepEqual(f.Port(host).Tables, want.Fabric.Port(want.Master).Tables) || !reflect.DeepEqual(got.Multicast[0xc001], fabric.Exits{f.Port(host).Peer.Node: {0b110}}) {
		t.Errorf("got %+v", got)
	}
	if !reflect.DeepEqual(got.Saved(), want.Saved()) {
		t.Error("the routes differ")
	}
}

func TestADamagedReadingNamesItsLine(t *testing.T) {
	_, text := sampleReading(t)
	for damaged, want := range map[string]string{
		strings.TrimSuffix(text, "#: end\n"):                        "cut off",
		text[strings.Index(text, "\n"):]:                            "does not start with",
		strings.Replace(text, "#: lft 0x", "#: lft 0x7", 1):         "has no port",
		strings.Replace(text, " 0 64 ", " 0 64 ff", 1):              "64 ports in hexadecimal",
		strings.Replace(text, "SymbolErrorCounter=7", "Symbols", 1): "not COUNTER=NUMBER",
		strings.Replace(text, "0xc001 1 2", "0xc001 1 9", 1):        "port: ",
	} {
		if _, err := dump.ParseReading(textfile.File{Name: "saved", Text: damaged}); err == nil || !strings.HasPrefix(err.Error(), "saved:") || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func FuzzReading(f *testing.F) {
	_, text := sampleReading(f)
	f.Add(text)
	f.Fuzz(func(t *testing.T, text string) {
		r, err := dump.ParseReading(textfile.File{Name: "saved", Text: text})
		if err != nil {
			return
		}
		var again strings.Builder
		if err := r.Write(&again); err != nil || !strings.HasSuffix(again.String(), "#: end\n") {
			t.Fatal(err)
		}
	})
}

func TestTheReadingOfTheLargestTreeCanBeLoaded(t *testing.T) {
	f, err := topo.Load("fattree3:56")
	if err != nil {
		t.Fatal(err)
	}
	r, table := dump.Reading{Fabric: f, Routes: &fabric.Routes{LFT: make([][]uint8, len(f.Nodes))}}, make([]uint8, iba.MaxUnicastLID+1)
	for sw := range f.Switches() {
		r.Routes.LFT[sw] = table
	}
	if !r.Fits() {
		t.Error(dump.ErrTooLarge)
	}
}
