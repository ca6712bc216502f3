package cli

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"path/filepath"
	"sync"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/api"
	"github.com/heddle-fabric/heddle/internal/config"
	"github.com/heddle-fabric/heddle/internal/doctor/cabling"
	"github.com/heddle-fabric/heddle/internal/dump"
	"github.com/heddle-fabric/heddle/internal/history"
	"github.com/heddle-fabric/heddle/internal/perf"
	"github.com/heddle-fabric/heddle/internal/sm"
)

// simulatedPoll keeps the web page lively, where polling costs no real fabric anything.
const simulatedPoll = 5 * time.Second

// simulatedLoad is the share of its link that a simulated host sends, which leaves room for a few drains.
const simulatedLoad = 0.2

// serveOperators runs the performance manager and the API until ctx ends. Neither can stop the manager.
func (d *daemon) serveOperators(ctx context.Context, manager *sm.Manager, memory *history.Memory) {
	o := &d.settings.Options
	if o.Once {
		return
	}
	counters := o.CounterOptions
	if d.network != nil && !o.IsSet(&o.PerfMgrSweepTime) {
		counters.PerfMgrSweepTime = simulatedPoll
	}
	if d.network != nil && !dump.IsReading(o.Simulate) {
		d.network.Traffic.SetLoad(simulatedLoad)
	}
	monitor := perf.New(perf.Config{Mux: manager.Mux(), Options: counters, Log: d.log, Memory: memory, Busy: manager.Busy, Subnet: manager.Serving})
	cfg := api.Config{
		Manager: manager, Monitor: monitor, Events: d.events, Memory: memory, Log: d.log, Logs: d.logs, Simulator: d.network, Version: version(),
	}
	cfg.Health = d.newHealth(manager, monitor, memory)
	var running sync.WaitGroup
	running.Go(func() { monitor.Run(ctx) })
	running.Go(func() { cfg.Health.Run(ctx) })
	d.serve(ctx, cfg, manager.Status().GUID)
	running.Wait()
}

// openMemory keeps no files without a folder, or for a simulation of our own, which is a new fabric each time.
func (d *daemon) openMemory(dir, name string, port iba.GUID) *history.Memory {
	if dir == "" || d.network != nil {
		return history.Open("", port, d.log)
	}
	return history.Open(filepath.Join(dir, name+"-"+port.String()), port, d.log)
}

// serve answers on the socket and over TCP, and keeps the history, until ctx ends.
func (d *daemon) serve(ctx context.Context, cfg api.Config, port iba.GUID) {
	handler := api.NewHandler(cfg)
	var running sync.WaitGroup
	running.Go(func() { api.Remember(ctx, cfg) })
	running.Go(func() { d.warnUnless("the commands cannot reach this manager", d.serveLocally(ctx, handler, port)) })
	running.Go(func() { d.warnUnless("the API is not served over TCP", d.serveTCP(ctx, handler)) })
	running.Wait()
}

func (d *daemon) warnUnless(consequence string, err error) {
	if err != nil {
		d.log.Warn(fmt.Sprintf("%s: %v", consequence, err), "event", "api")
	}
}

func (d *daemon) serveLocally(ctx context.Context, handler http.Handler, port iba.GUID) (err error) {
	var listener *api.Listener
	if path := d.settings.APISocket; path != "" {
		listener, err = api.ListenUnix(path)
	} else {
		listener, err = api.ListenDefault(port, d.network == nil && d.settings.Transport == "umad")
	}
	if err != nil {
		return err
	}
	return listener.Serve(ctx, handler, d.log)
}

func (d *daemon) serveTCP(ctx context.Context, handler http.Handler) error {
	if d.settings.API == "" && d.network == nil {
		return nil
	}
	endpoint, err := endpointOf(&d.settings.Options)
	if err != nil {
		return err
	}
	fragment := ""
	if endpoint.Address == "" {
		endpoint.Address = "127.0.0.1:0"
	}
	if d.network != nil && len(endpoint.Tokens) == 0 {
		secret := rand.Text()
		endpoint.Tokens, fragment = []api.Token{api.NewToken(secret, "the printed token")}, "#token="+secret
	}
	listener, err := endpoint.Listen()
	if err != nil {
		return err
	}
	// The token goes to whoever started the simulation, and never to the log.
	if d.network == nil {
		d.log.Info("serving the API and the web page at " + listener.URL)
	} else if d.settings.JSON {
		fmt.Fprintf(d.screen.errors(), "Web page: %s%s\n", listener.URL, fragment)
	} else {
		fmt.Fprintf(d.screen.out(), "Web page: %s%s\n", listener.URL, fragment)
	}
	return listener.Serve(ctx, handler, d.log)
}

func endpointOf(o *config.Options) (endpoint api.Endpoint, err error) {
	endpoint = api.Endpoint{Address: o.API, CertFile: o.APITLSCert, KeyFile: o.APITLSKey}
	if o.APITokenFile != "" {
		endpoint.Tokens, err = api.ReadTokens(o.APITokenFile)
	}
	return endpoint, err
}

// checkOperatorOptions finds the mistakes that a running manager would only warn of.
func checkOperatorOptions(o *config.Options) error {
	endpoint, err := endpointOf(o)
	if err == nil && o.API != "" {
		err = endpoint.Check()
	}
	if err == nil && o.CablingPlan != "" {
		_, err = cabling.Load(o.CablingPlan)
	}
	return err
}
