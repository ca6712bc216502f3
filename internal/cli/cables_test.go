package cli

import (
	"encoding/json"
	"log/slog"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/heddle-fabric/heddle/internal/api"
	"github.com/heddle-fabric/heddle/internal/perf"
	"github.com/heddle-fabric/heddle/internal/sim"
	"github.com/heddle-fabric/heddle/internal/sm"
	"github.com/heddle-fabric/heddle/internal/smtest"
)

// A cableSite is a manager with its readers and its API, as the daemon joins them.
type cableSite struct {
	*smtest.Subnet
	t   *testing.T
	cfg api.Config
}

func newCableSite(t *testing.T, drainShare int) *cableSite {
	s := &cableSite{Subnet: smtest.New(t, "fattree2:8,4,speed=NDR", sim.Options{}), t: t}
	m := s.Up("", func(cfg *sm.Config) { cfg.Settings.CableDrainShare, cfg.Settings.SweepInterval = drainShare, 0 }).Manager
	d := &daemon{log: slog.New(slog.DiscardHandler)}
	counters := perf.New(perf.Config{Mux: m.Mux(), Options: m.Settings().CounterOptions, Log: d.log, Busy: m.Busy, Subnet: m.Serving})
	s.cfg = api.Config{Manager: m, Monitor: counters, Health: d.newHealth(m, counters, nil), Log: d.log}
	var running sync.WaitGroup
	running.Go(func() { counters.Run(t.Context()) })
	running.Go(func() { s.cfg.Health.Run(t.Context()) })
	t.Cleanup(running.Wait)
	time.Sleep(time.Minute)
	return s
}

func (s *cableSite) after(command string, wait time.Duration) {
	if _, err := s.Console(command); err != nil {
		s.t.Fatal(err)
	}
	time.Sleep(wait)
}

func (s *cableSite) wantAnswer(path string, parts ...string) {
	s.t.Helper()
	response := httptest.NewRecorder()
	api.NewHandler(s.cfg).ServeHTTP(response, httptest.NewRequestWithContext(s.t.Context(), "GET", "/api/v1/"+path, nil))
	for _, part := range parts {
		if text := response.Body.String(); !strings.Contains(text, part) || !json.Valid([]byte(text)) {
			s.t.Errorf("%s lacks %q: %.2000s", path, part, text)
		}
	}
}

// carries reports whether a switch's table sends a host's traffic out of a port.
func (s *cableSite) carries(name string) (carries bool) {
	held, routes := s.ReadBack()
	for _, p := range held.Hosts() {
		carries = carries || routes.LFT[s.Port(name).Node][p.LID] == s.Port(name).Num
	}
	return carries
}

func TestALinkIsDrainedForItsErrorsOnlyOnRequest(t *testing.T) {
	for share, drains := range map[int]bool{0: false, 25: true} {
		synctest.Test(t, func(t *testing.T) {
			s := newCableSite(t, share)
			s.after(`BitErrors "leaf1"[6] 1e-4`, 21*time.Minute)
			if s.carries("leaf1:6") == drains {
				t.Errorf("with a share of %d, the link carries traffic: %v", share, drains)
			}
			s.wantAnswer("findings", map[bool]string{false: "Drain the link, clean", true: "The link is drained: clean"}[drains])
			s.after(`Swap "leaf1"[6]`, 11*time.Minute)
			if !s.carries("leaf1:6") {
				t.Errorf("with a share of %d, the new module carries nothing", share)
			}
		})
	}
}

func TestAFadingOpticShowsInPlace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newCableSite(t, 0)
		serial := s.Hardware.Serial(s.Port("H-5:1"))
		s.after(`Fade "H-5"[1] tx 3.5`, 10*time.Minute)
		s.wantAnswer("findings", `"kind":"light_falling"`, "Take the host out of its jobs; then replace the cable at H-5 port 1", serial)
		remark := "light_falling at H-5 port 1 (" + serial
		s.wantAnswer("ports?problems=true", remark)
		s.wantAnswer("ports?place=leaf1:2", remark, `"lanes_dbm"`)
		s.wantAnswer("path?from=H-0&to=H-5", remark, `"lanes_dbm"`)
		s.wantAnswer("nodes/leaf1", `"firmware":"31.2012.1024"`, `"lanes_dbm"`)
		s.wantAnswer("cables?place=H-5", `"status":"warning"`, serial)

		s.after(`BitErrors "leaf2"[5] 0.1`, 20*time.Second)
		s.wantAnswer("findings", `"kind":"link_down"`, "high bit error rate")
	})
}
