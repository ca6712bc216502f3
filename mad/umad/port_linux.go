package umad

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/mad"
	"github.com/heddle-fabric/heddle/mad/umad/abi"
)

const (
	defaultTimeout = 2 * time.Second
	// sysfs signals neither a link nor a new adapter, so both are polled for.
	pollInterval = 100 * time.Millisecond
)

// The queue pairs, which index a port's streams and devices.
const (
	qpSMP = iota
	qpGeneral
)

// devices is one opening of both queue pairs. It ends when the driver goes.
type devices struct {
	local LocalPort
	qp    [2]*device
}

func (d *devices) close() error { return errors.Join(d.qp[qpSMP].close(), d.qp[qpGeneral].close()) }

type port struct {
	options Options // with the GUID filled in
	sysfs   sysfs
	streams [2]stream
	closed  chan struct{}

	reopening sync.Mutex // held by the stream that waits for the driver

	mu      sync.Mutex
	current atomic.Pointer[devices] // stored under mu; nil without a driver and after Close
	wantSM  bool
	issm    *os.File // the port announces a manager for as long as this is open
}

// Open opens a port and registers its agents. It waits for the port to have a
// link, until ctx ends.
func Open(ctx context.Context, options Options) (mad.Port, error) {
	options.Timeout = cmp.Or(options.Timeout, defaultTimeout)
	options.Log = cmp.Or(options.Log, slog.New(slog.DiscardHandler))
	p := &port{options: options, sysfs: sysfs{os.DirFS("/")}, closed: make(chan struct{})}
	for qp := range p.streams {
		p.streams[qp].port, p.streams[qp].qp = p, qp
	}
	found, err := p.awaitLink(ctx)
	if err != nil {
		return nil, err
	}
	p.options.GUID = found.smp.GUID
	if err := p.attach(found); err != nil {
		return nil, err
	}
	options.Log.Info("opened "+found.smp.String(), "guid", found.smp.GUID)
	return p, nil
}

func (p *port) awaitLink(ctx context.Context) (endpoints, error) {
	found, err := p.sysfs.find(p.options.GUID)
	if err != nil || found.smp.linked() {
		return found, err
	}
	// A missing permission is better reported now than when the cable is plugged in.
	probe, err := openDevice(found.smp, qpSMP, nil)
	if err != nil {
		return found, err
	}
	probe.close()
	p.options.Log.Warn(found.smp.String()+" is down: waiting for a link", "guid", found.smp.GUID)
	for err != nil || !found.smp.linked() {
		select {
		case <-ctx.Done():
			return found, ctx.Err()
		case <-time.After(pollInterval):
		}
		found, err = p.sysfs.find(p.options.GUID) // the driver may be reloaded meanwhile
	}
	return found, nil
}

func (p *port) attach(found endpoints) error {
	smp, err := openDevice(found.smp, qpSMP, p.options.Agents)
	if err != nil {
		return err
	}
	general, err := openDevice(found.general, qpGeneral, p.options.Agents)
	if err != nil {
		smp.close()
		return err
	}
	opened := &devices{local: found.smp, qp: [2]*device{smp, general}}

	p.mu.Lock()
	defer p.mu.Unlock()
	if p.isClosed() {
		err = mad.ErrClosed
	} else if p.wantSM {
		p.issm, err = openIsSM(found.smp)
	}
	if err != nil {
		opened.close()
		return err
	}
	p.current.Store(opened)
	return nil
}

// detach closes every file, since one left open would keep ib_umad from being
// unloaded. The caller holds mu.
func (p *port) detach() error {
	p.closeIsSM()
	if opened := p.current.Swap(nil); opened != nil {
		return opened.close()
	}
	return nil
}

// reopen replaces devices that failed, however long the driver stays away.
func (p *port) reopen(failed *devices, cause error) error {
	p.reopening.Lock()
	defer p.reopening.Unlock()
	if p.isClosed() {
		return mad.ErrClosed
	}
	if failed == nil || p.current.Load() != failed {
		return nil // the other stream has done it
	}
	p.mu.Lock()
	p.detach()
	p.mu.Unlock()
	log := p.options.Log.With("guid", p.options.GUID)
	log.Warn("lost "+failed.local.String()+": waiting for its driver", "event", "adapter_lost", "cause", cause)

	for reported := ""; ; {
		select {
		case <-p.closed:
			return mad.ErrClosed
		case <-time.After(pollInterval):
		}
		found, err := p.sysfs.find(p.options.GUID)
		if err != nil {
			continue
		}
		// Opening may fail for a while: udev creates the files and sets their owners later.
		err = p.attach(found)
		if err == nil {
			log.Info("opened "+found.smp.String()+" again", "event", "adapter_back")
			return nil
		} else if err.Error() != reported && !p.isClosed() {
			reported = err.Error()
			log.Warn("cannot open "+found.smp.String()+" yet", "cause", err)
		}
	}
}

func (p *port) isClosed() bool {
	select {
	case <-p.closed:
		return true
	default:
		return false
	}
}

func (p *port) GUID() iba.GUID { return p.options.GUID }

func (p *port) Transports() (smp, general mad.Transport) {
	return &p.streams[qpSMP], &p.streams[qpGeneral]
}

func (p *port) MaxInFlight() int { return abi.MostUnanswered(iba.ClassDirectedSMP) }

func (p *port) SetIsSM(on bool) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.isClosed() {
		return mad.ErrClosed
	}
	if !on {
		p.closeIsSM()
	} else if opened := p.current.Load(); opened != nil && p.issm == nil {
		issm, err := openIsSM(opened.local)
		if err != nil {
			return fmt.Errorf("announcing a subnet manager: %w", err)
		}
		p.issm = issm
	}
	p.wantSM = on
	return nil
}

func (p *port) closeIsSM() {
	if p.issm != nil {
		p.issm.Close()
		p.issm = nil
	}
}

func (p *port) Close() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.isClosed() {
		close(p.closed)
	}
	return p.detach()
}
