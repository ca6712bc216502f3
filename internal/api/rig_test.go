package api_test

import (
	"context"
	"encoding/json"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/heddle-fabric/heddle/internal/api"
	"github.com/heddle-fabric/heddle/internal/event"
	"github.com/heddle-fabric/heddle/internal/health"
	"github.com/heddle-fabric/heddle/internal/history"
	"github.com/heddle-fabric/heddle/internal/logging"
	"github.com/heddle-fabric/heddle/internal/perf"
	"github.com/heddle-fabric/heddle/internal/sim"
	"github.com/heddle-fabric/heddle/internal/sm"
	"github.com/heddle-fabric/heddle/internal/smtest"
)

// A rig is the API of a manager on the simulator, under a fake clock.
type rig struct {
	*smtest.Subnet
	t       *testing.T
	manager *smtest.Manager
	handler http.Handler
	memory  *history.Memory
	health  *health.Monitor
	// kill ends the manager without a handover.
	kill func()
}

func run(t *testing.T, shape string, test func(*testing.T, *rig), configure ...func(*sm.Config)) {
	synctest.Test(t, func(t *testing.T) {
		r := serve(t, smtest.New(t, shape, sim.Options{}), "", configure...)
		r.manager.Await("SUBNET UP", func() bool { return r.manager.Status().Up })
		test(t, r)
	})
}

func serve(t *testing.T, subnet *smtest.Subnet, host string, configure ...func(*sm.Config)) *rig {
	r := &rig{t: t, Subnet: subnet}
	cfg := api.Config{Events: event.NewJournal(), Logs: new(logging.Log), Simulator: r.Network, Version: "test"}
	r.manager = r.Start(host, append(configure, func(c *sm.Config) {
		c.Log = slog.New(cfg.Events.Handler(c.Log.Handler()))
		cfg.Log = c.Log
		path := ""
		if c.Settings.CacheDir != "" {
			path = filepath.Join(c.Settings.CacheDir, "history")
		}
		r.memory = history.Open(path, c.Port.GUID(), c.Log)
		cfg.Memory, c.History = r.memory, r.memory
	})...)
	cfg.Manager = r.manager.Manager
	cfg.Monitor = perf.New(perf.Config{
		Mux: r.manager.Mux(), Options: r.manager.Settings().CounterOptions, Log: cfg.Log, Memory: cfg.Memory, Subnet: r.manager.Serving, Busy: r.manager.Busy,
	})
	// Until a test runs it, every cable is unknown.
	cfg.Health = health.New(health.Config{
		Mux: r.manager.Mux(), Perf: cfg.Monitor.Client(), Log: cfg.Log, Subnet: r.manager.Serving, Busy: r.manager.Busy, Losses: r.manager.Losses,
		Options: func() health.Options { return health.DefaultOptions },
	})
	r.health = cfg.Health
	var running sync.WaitGroup
	ctx, cancel := context.WithCancel(t.Context())
	running.Go(func() { cfg.Monitor.Run(ctx) })
	running.Go(func() { api.Remember(ctx, cfg) })
	r.kill = func() {
		r.manager.Kill()
		cancel()
		running.Wait()
	}
	t.Cleanup(running.Wait)
	r.handler = api.NewHandler(cfg)
	return r
}

// send makes a request written as "METHOD PATH [BODY]".
func (r *rig) send(line string) *httptest.ResponseRecorder {
	method, rest, _ := strings.Cut(line, " ")
	path, body, _ := strings.Cut(rest, " ")
	request := httptest.NewRequestWithContext(r.t.Context(), method, path, strings.NewReader(body))
	request.Header.Set("Content-Type", "application/json; charset=utf-8")
	response := httptest.NewRecorder()
	r.handler.ServeHTTP(response, request)
	return response
}

// call is send for a request that must succeed.
func call[T any](r *rig, line string) (result T) {
	r.t.Helper()
	response := r.send(line)
	if err := json.Unmarshal(response.Body.Bytes(), &result); response.Code != http.StatusOK || err != nil {
		r.t.Fatalf("%s: status %d, %v: %s", line, response.Code, err, response.Body)
	}
	return result
}

// inject gives the simulator console commands, and the manager time to act on each.
func (r *rig) inject(commands ...string) {
	r.t.Helper()
	for _, command := range commands {
		if _, err := r.Console(command); err != nil {
			r.t.Fatal(err)
		}
		time.Sleep(2 * time.Second)
	}
}
