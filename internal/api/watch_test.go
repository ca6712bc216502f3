package api_test

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/heddle-fabric/heddle/internal/api"
	"github.com/heddle-fabric/heddle/internal/config"
	"github.com/heddle-fabric/heddle/internal/event"
	"github.com/heddle-fabric/heddle/internal/health"
	"github.com/heddle-fabric/heddle/internal/history"
	"github.com/heddle-fabric/heddle/internal/inspect"
	"github.com/heddle-fabric/heddle/internal/sim"
	"github.com/heddle-fabric/heddle/internal/sm"
	"github.com/heddle-fabric/heddle/internal/watch"
)

// watch returns a rig whose API is that of an observer on a host. stop ends it.
func (r *rig) watch(host string) (watching *rig, stop func()) { return r.watchKeeping(host, "") }

func (r *rig) watchKeeping(host, memory string) (watching *rig, stop func()) {
	port, err := r.Attach(host, nil)
	if err != nil {
		r.t.Fatal(err)
	}
	cfg := api.Config{Events: event.NewJournal(), Simulator: r.Network, Version: "test"}
	cfg.Log = slog.New(cfg.Events.Handler(slog.DiscardHandler))
	settings := config.DefaultSettings()
	cfg.Memory = history.Open(memory, port.GUID(), cfg.Log)
	cfg.Observer = watch.New(watch.Config{Port: port, Settings: settings, Log: cfg.Log, Memory: cfg.Memory})
	cfg.Monitor = cfg.Observer.NewMonitor(settings.CounterOptions)
	cfg.Health = cfg.Observer.NewHealth(cfg.Monitor, health.DefaultOptions)
	ctx, cancel := context.WithCancel(r.t.Context())
	var running sync.WaitGroup
	running.Go(func() { _ = cfg.Observer.Run(ctx) })
	running.Go(func() { cfg.Monitor.Run(ctx) })
	running.Go(func() { api.Remember(ctx, cfg) })
	stop = func() {
		cancel()
		running.Wait()
	}
	r.t.Cleanup(stop)
	<-cfg.Observer.Watching()
	cfg.Observer.Pace()
	return &rig{Subnet: r.Subnet, t: r.t, manager: r.manager, handler: api.NewHandler(cfg)}, stop
}

func TestAnObserverFindsThePlantedFaults(t *testing.T) {
	for want, plant := range plantedFaults() {
		if strings.HasPrefix(want, "join_refused") {
			continue // only the SA and the host learn of it
		}
		// The observer sits on the manager's own port, or far from it.
		for _, host := range []string{"", "H-31"} {
			t.Run(want+" from "+host, func(t *testing.T) {
				run(t, "fattree2:8", func(t *testing.T, r *rig) {
					r, _ = r.watch(host)
					if got := r.findings(); len(got) > 0 {
						t.Fatalf("at first: %+v", got)
					}
					plant(r)
					time.Sleep(2 * time.Second)
					if got := r.findings(); named(got) != want {
						t.Errorf("found %q: %+v", named(got), got)
					}
					time.Sleep(40 * time.Second)
					if got := r.findings(); named(got) != want {
						t.Errorf("later, found %q: %+v", named(got), got)
					}
				})
			})
		}
	}
}

func TestAnObserverFindsFlapsThatFallBetweenItsRounds(t *testing.T) {
	run(t, "fattree2:8", func(t *testing.T, r *rig) {
		r, _ = r.watch("H-31")
		r.findings()
		for range 3 {
			r.Unlink(r.Port("leaf2:5"))
			time.Sleep(time.Millisecond)
			r.Relink(r.Port("leaf2:5"))
			time.Sleep(time.Second)
		}
		if got := r.findings(); named(got) != "flapping leaf2 port 5, spine0 port 3" {
			t.Errorf("found %+v", got)
		}
	})
}

func TestAnObserverShowsVirtualPortsAsTheMasterDoes(t *testing.T) {
	run(t, "fattree2:4", func(t *testing.T, managed *rig) {
		host := managed.HostPort(managed.Port("H-2:1"))
		host.Virtualize(sim.VirtualHabits{})
		managed.inject("Unlink H-2", "ReLink H-2")
		if err := host.Start(1, 0x0200000000000100, true); err != nil {
			t.Fatal(err)
		}
		time.Sleep(time.Second)
		r, _ := managed.watch("H-7")
		for _, question := range []string{"ports?place=H-2", "path?from=H-5&to=0x0200000000000100"} {
			got, want := r.send("GET /api/v1/"+question).Body.String(), managed.send("GET /api/v1/"+question).Body.String()
			if lid := fmt.Sprintf(`lid":%d,`, host.Functions()[1].LID); got != want || !strings.Contains(got, lid) {
				t.Errorf("%s: the observer says\n%s\nand the master\n%s", question, got, want)
			}
		}
	}, func(c *sm.Config) { c.Settings.VirtEnabled = config.VirtOn })
}

func TestAnObserverAnswersQuestionsAndRefusesChanges(t *testing.T) {
	run(t, "fattree2:8", func(t *testing.T, managed *rig) {
		const broadcast = "ff12:401b:ffff::ffff:ffff"
		managed.join("H-3", broadcast)
		managed.join("H-17", broadcast)
		r, _ := managed.watch("H-31")
		for _, question := range []string{
			"ports", "nodes/leaf2", "path?from=H-1&to=H-30", "balance", "groups", "partitions", "topology?format=slurm", "search?text=leaf1",
		} {
			got, want := r.send("GET /api/v1/"+question), managed.send("GET /api/v1/"+question)
			if got.Code != http.StatusOK || got.Body.Len() == 0 || want.Code != http.StatusOK {
				t.Errorf("%s: status %d: %s", question, got.Code, got.Body)
			}
			// Lists are in the order of discovery, which starts elsewhere.
			if (question[0] == 'p' && question != "ports" || question[0] == 't') && got.Body.String() != want.Body.String() {
				t.Errorf("%s: the observer says\n%s\nand the master\n%s", question, got.Body, want.Body)
			}
		}
		members := call[api.Page[inspect.GroupMember]](r, "GET /api/v1/groups/"+broadcast+"/members").Items
		if len(members) != 2 || members[0].Place.Node != "H-3" || members[1].Place.Node != "H-17" {
			t.Errorf("members: %+v", members)
		}
		if got := r.send("GET /api/v1/report"); got.Code != http.StatusOK || !strings.Contains(got.Body.String(), "models.json") {
			t.Errorf("report: status %d", got.Code)
		}
		status := call[api.Status](r, "GET /api/v1/status")
		if status.State != "watching" || status.Up || !status.Watching.Ready || status.Hosts != 32 || len(status.Managers) != 1 || status.Managers[0].State != "master" {
			t.Errorf("status: %+v", status)
		}
		r.findings()
		if metrics := r.send("GET /metrics").Body.String(); !strings.Contains(metrics, "heddle_watching 1") || !strings.Contains(metrics, "heddle_port_transmit_bytes_total{") || strings.Contains(metrics, "heddle_subnet_up") {
			t.Errorf("metrics: %.2000s", metrics)
		}
		for _, change := range []string{
			`POST /api/v1/drain {"place":"leaf0:5"}`, `POST /api/v1/partitions/add {"pkey":"0x10","guids":[]}`, `POST /api/v1/counters/sample {"place":"H-1","seconds":1}`,
			`POST /ufmRest/resources/pkeys {}`, `PATCH /api/v1/settings {}`, "GET /api/v1/settings",
		} {
			if got := r.send(change); got.Code != http.StatusConflict {
				t.Errorf("%s: status %d", change, got.Code)
			}
		}
	})
}

func TestAnObserverGivesNoSLThatItDoesNotKnow(t *testing.T) {
	run(t, "fattree2:4", func(t *testing.T, managed *rig) {
		r, _ := managed.watch("H-7")
		const question = "GET /api/v1/path?from=H-1&to=H-6"
		if path := call[map[string]any](r, question); path["sl"] != 0.0 || path["sl_unknown"] != nil {
			t.Errorf("with an SA: %v", path)
		}
		managed.kill()
		if path := call[map[string]any](r, question); path["sl"] != nil || path["sl_unknown"] != "the SA does not answer" {
			t.Errorf("without one: %v", path)
		}
	})
}
