package health_test

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"math"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/health"
	"github.com/heddle-fabric/heddle/internal/promtext"
	"github.com/heddle-fabric/heddle/internal/sim"
)

func TestCablesShowWhatTheDevicesHold(t *testing.T) {
	watching(t, func(t *testing.T, r *rig) {
		before := r.end("spine0:3").Module.Rx.Lanes[1]
		r.console(`Fade "leaf2"[5] tx 4 lane 1`)
		r.console(`BitErrors "leaf0"[8] 2e-5 lane 2`)
		r.console(`Heat "H-7"[1] 71.5`)
		r.readings(1)
		if fall := before - r.end("spine0:3").Module.Rx.Lanes[1]; math.Abs(fall-4) > 1 {
			t.Errorf("4 dB show as %.2f", fall)
		}
		if b := r.end("leaf0:8").BitErrors; b.WorstLane != 2 || math.Abs(b.WorstLaneRaw/2e-5-1) > 0.05 || math.Abs(b.Raw/5e-6-1) > 0.1 || b.Seconds != 600 {
			t.Errorf("2e-5 on lane 2 shows as %+v", b)
		}
		m := r.end("H-7:1").Module
		if m.SerialNumber != r.serial("leaf1:4") || *m.Celsius != 71.5 || *m.Metres != 10 || m.PartNumber != "AOC-NDR" || m.Revision != "A1" || math.Abs(m.Rx.LowAlarm+8) > 0.02 {
			t.Errorf("the cable shows as %+v", m)
		}
		cables := r.cables()
		equal(t, "cables", len(cables), 24)
		for order, want := range map[string]string{"health": "leaf2:5", "light": "leaf2:5", "ber": "spine3:1", "heat": "leaf1:4", "name": "leaf0:1"} {
			health.Rank(cables, order)
			first := cables[0].Ends[0]
			equal(t, "the first by "+order, first.Node+":"+string('0'+first.Port), want)
		}
	})
}

func TestWhatIsUnknownIsNeverZero(t *testing.T) {
	onFabric(t, small, sim.Options{}, func(t *testing.T, r *rig) {
		r.console(`Describe "H-1" "=cmd|'x',\y"`)
		r.console(`Registers "H-1" busy`)
		r.watch()
		r.readings(1)
		f := r.fabric()
		cables := []health.Cable{r.Cable(f, fabric.Link{A: r.at("H-1:1"), B: r.at("leaf0:2")})}
		text, err := json.Marshal(cables)
		if err != nil {
			t.Fatal(err)
		}
		contains(t, string(text), `"status":"unknown"`, `"module":null,"bit_errors":null`, `"unknown":"the device is busy"`)

		var sheet bytes.Buffer
		if err := health.WriteCables(&sheet, cables); err != nil {
			t.Fatal(err)
		}
		rows, err := csv.NewReader(&sheet).ReadAll()
		if err != nil {
			t.Fatal(err)
		}
		cell := func(row int, column string) string { return rows[row][slices.Index(rows[0], column)] }
		equal(t, "the name", cell(2, "node"), `'=cmd|'x',\y`)
		equal(t, "the host's figures", cell(2, "raw_ber")+cell(2, "rx0_dbm")+cell(2, "celsius"), "")
		equal(t, "the switch's", cell(1, "serial_number")+" "+cell(1, "tx_low_alarm_dbm"), r.serial("H-1:1")+" -6")

		if err := health.WriteInventory(&sheet, r.inventory()); err != nil {
			t.Fatal(err)
		}
		rows, err = csv.NewReader(&sheet).ReadAll()
		if err != nil {
			t.Fatal(err)
		}
		equal(t, "the first device", cell(1, "node")+cell(1, "status")+cell(1, "firmware"), `'=cmd|'x',\yunknown`)
		equal(t, "the next", cell(2, "node")+" "+cell(2, "model")+" "+cell(2, "firmware"), "leaf0 Quantum-2 31.2012.1024")
	})
}

func TestTheNumberOfSeriesIsAsStated(t *testing.T) {
	watching(t, func(t *testing.T, r *rig) {
		r.console(`Fan "leaf0" 1 0`)
		r.console(`Registers "H-1" lacks`)
		r.readings(1)
		response := httptest.NewRecorder()
		w := promtext.Respond(response, httptest.NewRequest("GET", "/metrics", nil))
		r.WriteMetrics(w, r.fabric(), func(fabric.PortRef) bool { return true })
		w.Close()
		text := response.Body.String()
		const versions, warnings, switches, ports = 2, 1, 7, 47
		equal(t, "series", strings.Count("\n"+text, "\nheddle_"), 3+versions+warnings+2*switches+4*ports)
		contains(t, text, `node="leaf0",port="0",kind="fan"} 1`, "heddle_cable_ends_unknown 1\n", `version="28.39.1002"} 12`)
	})
}
