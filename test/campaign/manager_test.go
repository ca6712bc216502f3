package campaign

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/spf13/pflag"

	"github.com/heddle-fabric/heddle/internal/api"
	"github.com/heddle-fabric/heddle/internal/config"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/sim"
	"github.com/heddle-fabric/heddle/internal/sm"
)

// A managerSet has a bit for each manager.
type managerSet uint8

// A manager is a host that has heddle installed, with a state folder that outlasts the process.
type manager struct {
	w        *world
	bit      managerSet
	port     fabric.PortRef
	priority uint8
	cache    string

	*sm.Manager // nil while it does not run
	wire        *sim.Attachment
	cancel      context.CancelFunc
	ended       chan struct{}
	doctor      api.Config // where the site remembers
}

func (m *manager) String() string { return m.w.cabling.Load().Name(m.port.Node) }

func (m *manager) load(previous *config.Settings) (*config.Settings, error) {
	source, flags := &config.Source{Dirs: []string{m.w.office.dir}}, pflag.NewFlagSet("sm", pflag.ContinueOnError)
	source.Register(flags)
	if err := flags.Set("priority", fmt.Sprint(m.priority)); err != nil {
		return nil, err
	}
	settings, err := source.Load(previous)
	if err == nil {
		settings.CacheDir, settings.DumpDir = m.cache, ""
	}
	return settings, err
}

func (m *manager) start() {
	w := m.w
	if w.office.damaged {
		w.savePolicy() // heddle does not start on a damaged file
	}
	w.note("start the manager on %v, with priority %d", m, m.priority)
	settings, err := m.load(nil)
	if err == nil {
		m.wire, err = w.net.AttachAt(m.port, sim.AttachOptions{Agents: sm.Agents(), Limited: true})
	}
	if err != nil {
		w.t.Fatal(err)
	}
	var process *sm.Manager
	log := w.diary.logger(m.String())
	memory := m.openHistory(log)
	reload := func() (*config.Settings, error) { return m.load(process.Settings()) }
	process = sm.New(sm.Config{
		Port: m.wire, Settings: settings, Reload: reload, Log: log, History: memory,
		Turn: func() { sim.AwaitTurn(managersTurn + time.Duration(m.bit)) }, Random: w.nextDice().bytes(),
	})
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan struct{})
	m.Manager, m.cancel, m.ended = process, cancel, ended
	var remembering sync.WaitGroup
	if memory != nil {
		m.doctor = consult(process, memory, log)
		remembering.Go(func() { api.Remember(ctx, m.doctor) })
	}
	go func() {
		defer close(ended)
		defer remembering.Wait()
		if err := process.Run(ctx); ctx.Err() == nil {
			w.t.Errorf("the manager on %v has exited: %v", m, err)
		}
	}()
	w.sleep(0)
}

func (m *manager) stop() {
	if m.Manager == nil {
		return
	}
	m.cancel()
	<-m.ended
	m.Manager = nil
	m.w.diary.depose(m.String())
	m.w.sleep(0)
}

// kill lets no further packet out.
func (m *manager) kill() {
	if m.Manager != nil {
		m.wire.Stall(true)
		m.cancel()
		m.wire.Close()
		m.stop()
	}
}

func (w *world) running() (set managerSet) {
	for _, m := range w.managers {
		if m.Manager != nil {
			set |= m.bit
		}
	}
	return set
}

// revive starts a manager, and its host, unless it runs.
func (w *world) revive(m *manager) {
	if slices.Contains(w.off, m.port.Node) {
		w.powerOn(m.port.Node)
	}
	if m.Manager == nil {
		m.start()
	}
}
