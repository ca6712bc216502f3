package operator

import (
	"encoding/csv"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/heddle-fabric/heddle/internal/health"
)

func TestCablesAndInventoryPutTheWorstFirst(t *testing.T) {
	t.Parallel()
	m := simulateHostile(t)
	m.ask("inject", "Fade H-5 tx 7")
	m.ask("inject", "Registers H-2 busy")
	m.ask("inject", "Heat spine1 110")

	cables := askJSON[[]health.Cable](m, "cables")
	if first := cables[0]; len(cables) != 16 || first.Ends[0].Node != escapedName || first.Findings[0] != health.LightLow || cables[1].Status != "unknown" {
		t.Errorf("%d cables, which start with %+v", len(cables), cables[:2])
	}
	if named := askJSON[[]health.Cable](m, "cables", "H-[0-2]", "--problems"); len(named) != 1 || named[0].Ends[1].Module != nil {
		t.Errorf("the problems of three hosts: %+v", named)
	}
	text := m.ask("cables", "--top", "2") + m.ask("inventory", "--top", "2")
	for _, want := range []string{escapedName, cables[0].Ends[0].Module.SerialNumber, "unknown  the device is busy", "switch_hot"} {
		if !strings.Contains(strings.ReplaceAll(text, "   ", "  "), want) || strings.Count(text, "\n") != 8 {
			t.Errorf("no %q in:\n%s", want, text)
		}
	}
	rows, err := csv.NewReader(strings.NewReader(m.ask("inventory", "--csv"))).ReadAll()
	if err != nil || len(rows) != 15 || rows[1][0] != "spine1" {
		t.Errorf("%v: %q", err, rows)
	}

	b := visit(t, m)
	b.find("<script>", escapedName)
	b.await("#detail", cables[0].Ends[0].Module.SerialNumber)
	b.await("#detail", "Light received")
	b.await("#detail", "ConnectX-5 · firmware 16.35.4030")
}

func TestWatchReadsCablesWithTheManagersVendorKeys(t *testing.T) {
	t.Parallel()
	s := newWatchedSite(t, "fattree2:4,speed=NDR", "")
	for _, line := range []string{`Fade "leaf1"[3] tx 7`, `VSKey "leaf1" 0x77`} {
		if _, err := s.network.Console(line); err != nil {
			t.Fatal(err)
		}
	}
	leaf, err := s.network.FindPort("leaf1")
	if err != nil {
		t.Fatal(err)
	}
	held, _ := s.network.ReadBack()
	if err := os.WriteFile(filepath.Join(s.opensm.Dir, "guid2vskey"), []byte(held.Port(leaf).GUID.String()+" 0x77\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	diagnosis, status := s.diagnose("H-1", "watch", "--once", "--cables", "-F", os.DevNull)
	if status != 1 || len(diagnosis.Findings) != 1 || diagnosis.Findings[0].Kind != health.LightLow || diagnosis.Findings[0].Place.String() != "leaf1 port 3" {
		t.Errorf("exit status %d, with %+v", status, diagnosis)
	}
}
