// Package health reads what devices know of their cables, optics, bit errors,
// heat and firmware, and says which part is failing. It sends only Gets that
// clear nothing, one at a time to each device, and stands back while the subnet
// is being repaired. What it could not read is unknown, never healthy.
package health

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/flap"
	memory "github.com/heddle-fabric/heddle/internal/history"
	"github.com/heddle-fabric/heddle/internal/subnet"
	"github.com/heddle-fabric/heddle/internal/wake"
	"github.com/heddle-fabric/heddle/mad"
)

const (
	// settleTime after bring-up belongs to the hosts, and to the first polls of the counters.
	settleTime = 15 * time.Second
	// leastPause between rounds keeps a flapping link from having its switches read without end.
	leastPause = 10 * time.Second
	// freshFor is how many times its own length a full reading satisfies Refresh.
	freshFor = 3
)

// The reasons why there can be no reading.
var (
	ErrNoSubnet = errors.New("cables are read only while the subnet is up")
	ErrOff      = errors.New("cables are not read, because the interval is 0")
)

// Agent is the class that the port must be opened for, beside iba.ClassPerf.
var Agent = mad.Agent{Class: iba.ClassNVIDIA, Version: iba.NVIDIAVersion}

// Options are what a site can choose.
type Options struct {
	// Interval is from one full reading to the next. At 0, nothing is sent.
	Interval time.Duration
	// BERLimit is for errors that FEC leaves, and RawBERLimit for those of a lane before FEC.
	BERLimit, RawBERLimit float64
	// KeyFile is NVIDIA's guid2vskey. It need not exist.
	KeyFile string
}

// DefaultOptions name no key file.
var DefaultOptions = Options{Interval: 10 * time.Minute, BERLimit: 1e-12, RawBERLimit: 5e-5}

// Config is what a Monitor works with.
type Config struct {
	Mux *mad.Mux
	// Perf is the Mux's one client of iba.ClassPerf, which reads the FEC counters.
	Perf    *mad.Client
	Log     *slog.Logger
	Options func() Options
	// Memory, if set, has findings and what modules have shown outlast the process.
	Memory *memory.Memory
	// Subnet returns nil while nothing is to be sent.
	Subnet func() *subnet.Snapshot
	// Busy reports whether a sweep or a repair is under way.
	Busy func() bool
	// Losses shows the links that went down, even if they came back at once.
	Losses func() flap.Losses
	// Judged, if not nil, is called after each round, which the next one waits for.
	Judged func(context.Context)
}

// Stats describe the readings of the whole fabric.
type Stats struct {
	Readings uint64
	Finished time.Time // the latest
	Took     time.Duration
}

// A Monitor keeps the health of a subnet. Its methods may be called from any goroutine.
type Monitor struct {
	cfg    Config
	vendor *mad.Client
	wake   wake.Signal
	state  state

	requests requests

	// Only Run uses these.
	keys   keyFile
	shelf  shelf
	keeper keeper

	mu       sync.Mutex
	stats    Stats
	wanted   bool          // a reader waits
	finished chan struct{} // closed when the next full reading has ended
}

// New returns a monitor that has read nothing yet.
func New(cfg Config) *Monitor {
	return &Monitor{
		cfg:      cfg,
		keeper:   keeper{memory: cfg.Memory},
		vendor:   mad.NewClient(cfg.Mux, mad.ClientOptions{Window: readers, MaxWindow: readers}, iba.ClassNVIDIA),
		wake:     wake.New(),
		state:    state{devices: map[iba.GUID]*device{}, verdict: &verdict{}},
		finished: make(chan struct{}),
	}
}

// A schedule says when the next round is due.
type schedule struct {
	full, earliest time.Time // when the last full reading began; when any may
	retry          stamp     // of the first device whose back-off ends, or 0
	seen           *subnet.Snapshot
}

// Run reads until ctx ends: everything at each interval, and in between the links that have changed.
func (m *Monitor) Run(ctx context.Context) {
	var due schedule
	tick := time.NewTicker(time.Second)
	defer tick.Stop()
	for {
		m.step(ctx, &due)
		select {
		case <-ctx.Done():
			return
		case <-m.wake:
		case <-tick.C:
		}
	}
}

func (m *Monitor) step(ctx context.Context, due *schedule) {
	snapshot, options, now := m.cfg.Subnet(), m.cfg.Options(), time.Now()
	if options.Interval != 0 && (snapshot == nil || due.earliest.IsZero()) {
		m.keeper.follow(&m.state, &m.shelf)
	}
	switch {
	case options.Interval == 0:
		m.state.reset(&verdict{})
		m.keeper.current = false
		fallthrough
	case snapshot == nil:
		*due = schedule{}
		m.release()
		close(m.requests.take().done)
		return
	case due.earliest.IsZero():
		due.earliest = now.Add(settleTime)
	}
	m.mu.Lock()
	wanted := m.wanted
	m.mu.Unlock()
	full := wanted || now.Sub(due.full) >= options.Interval
	changed := snapshot != due.seen || due.retry != 0 && stampOf(now) >= due.retry
	if !wanted && !m.requests.waiting() && (now.Before(due.earliest) || !full && !changed) {
		return
	}
	if full {
		m.keys.refresh(options.KeyFile, m.cfg.Log)
	}
	r := &round{cfg: &m.cfg, vendor: m.vendor, state: &m.state, keys: m.keys.keys, options: options, keeper: &m.keeper, began: stampOf(now), served: map[iba.GUID]bool{}}
	if full {
		r.interrupted, r.serve = m.requests.waiting, func() { m.serve(ctx, r) }
	} else {
		asked := m.requests.take()
		defer close(asked.done)
		r.readAsked(ctx, snapshot.Fabric, asked)
	}
	if r.read(ctx, snapshot.Fabric, full, &m.shelf) != nil {
		return
	}
	m.publish(snapshot.Fabric, judge(snapshot.Fabric, &m.state, options))
	m.keeper.keep(&m.state, &m.shelf, options, full || len(r.arrived)+len(r.departed) > 0)
	due.seen, due.earliest, due.retry = snapshot, time.Now().Add(leastPause), m.state.nextRetry()
	if full {
		due.full = now
		m.mu.Lock()
		m.stats = Stats{Readings: m.stats.Readings + 1, Finished: time.Now(), Took: time.Since(now)}
		m.mu.Unlock()
		m.release()
	}
	if m.cfg.Judged != nil {
		m.cfg.Judged(ctx)
	}
}

// serve answers a request in the middle of a full reading.
func (m *Monitor) serve(ctx context.Context, r *round) {
	asked := m.requests.take()
	defer close(asked.done)
	if snapshot := m.cfg.Subnet(); snapshot != nil {
		r.readAsked(ctx, snapshot.Fabric, asked)
		// Modules get their past only after the first reading, and some findings rest on it.
		m.publish(snapshot.Fabric, asked.amend(m.state.judged(), judge(snapshot.Fabric, &m.state, r.options), m.keeper.recalling))
	}
}

// release ends the wait of those who called Refresh.
func (m *Monitor) release() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.wanted {
		close(m.finished)
		m.wanted, m.finished = false, make(chan struct{})
	}
}

// Refresh returns once a full reading has just ended, and starts one if need be.
func (m *Monitor) Refresh(ctx context.Context) error {
	for {
		if err := m.obstacle(); err != nil {
			return err
		}
		m.mu.Lock()
		fresh, finished := time.Since(m.stats.Finished) < max(leastPause, freshFor*m.stats.Took), m.finished
		m.wanted = m.wanted || !fresh
		m.mu.Unlock()
		if fresh {
			return nil
		}
		m.wake.Raise()
		select {
		case <-finished:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (m *Monitor) obstacle() error {
	switch {
	case m.IsOff():
		return ErrOff
	case m.cfg.Subnet() == nil:
		return ErrNoSubnet
	}
	return nil
}

// IsOff reports whether the options forbid reading.
func (m *Monitor) IsOff() bool { return m.cfg.Options().Interval == 0 }

// Stats describes the latest full reading.
func (m *Monitor) Stats() Stats {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.stats
}
