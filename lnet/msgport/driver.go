package msgport

import (
	"cmp"
	"fmt"
	"runtime"
	"sync"
	"time"

	"github.com/heddle-fabric/heddle/lnet"
)

// MaxTokens is the most sends that a driver may have in flight.
const MaxTokens = 256

// Config tunes a driver. The zero Config has the defaults.
type Config struct {
	// Tokens is how many sends may be in flight (default 64). Reserve of them (by
	// default a quarter) are kept for ACKs and REPLYs.
	Tokens, Reserve int
	// Buffers is how many receive buffers are posted (default 128), and Workers
	// how many messages are handled at once (default one for each CPU).
	Buffers, Workers int
	// Resend is the wait before a send is first repeated (default 20 ms). It
	// doubles up to a second, and after Tries sends (default 12) the peer is lost.
	Resend time.Duration
	Tries  int
}

// Driver is an lnet.Driver over a Port.
type Driver struct {
	cfg      Config
	port     Port
	receiver lnet.Receiver
	tasks    sync.WaitGroup
	sender
	history
}

// New makes a driver, which takes over the port.
func New(port Port, cfg Config) (*Driver, error) {
	cfg.Tokens = cmp.Or(cfg.Tokens, 64)
	cfg.Reserve = cmp.Or(cfg.Reserve, max(cfg.Tokens/4, 1))
	cfg.Buffers = cmp.Or(cfg.Buffers, 128)
	cfg.Workers = cmp.Or(cfg.Workers, runtime.GOMAXPROCS(0))
	cfg.Resend = cmp.Or(cfg.Resend, 20*time.Millisecond)
	cfg.Tries = cmp.Or(cfg.Tries, 12)
	if min(cfg.Reserve, cfg.Buffers, cfg.Workers, cfg.Tries) < 1 || cfg.Resend < 0 ||
		cfg.Reserve >= cfg.Tokens || cfg.Tokens > MaxTokens {
		return nil, fmt.Errorf("%+v: want positive figures, and Reserve < Tokens <= %d", cfg, MaxTokens)
	}
	d := &Driver{cfg: cfg, port: port}
	d.initSender()
	d.senders = map[lnet.NID]*senderHistory{}
	return d, nil
}

// ID implements lnet.Driver.
func (d *Driver) ID() lnet.ProcessID { return d.port.NID().Lustre() }

// Start implements lnet.Driver.
func (d *Driver) Start(r lnet.Receiver) error {
	d.receiver = r
	for range d.cfg.Buffers {
		d.port.Post(make([]byte, BufferSize))
	}
	for range d.cfg.Workers {
		d.tasks.Go(d.work)
	}
	d.tasks.Go(d.resendAll)
	return nil
}

// Close implements lnet.Driver.
func (d *Driver) Close() error {
	if !d.closeSender() {
		return nil
	}
	err := d.port.Close()
	d.tasks.Wait()
	return err
}

// TokensInUse counts the sends that await a verdict.
func (d *Driver) TokensInUse() int {
	d.mu.Lock()
	defer d.mu.Unlock()
	return len(d.tokens) - len(d.free)
}

// pause is the wait for a verdict after the given number of sends.
func (cfg *Config) pause(sends int) time.Duration {
	return min(cfg.Resend<<min(sends-1, 10), max(cfg.Resend, time.Second))
}
