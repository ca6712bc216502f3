// Package socklnd carries LNet over TCP, on the wire as Lustre's driver of the
// same name does. Bulk payloads pass between the socket and the caller's
// buffers with no copy in between.
package socklnd

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"sync"
	"time"

	"github.com/heddle-fabric/heddle/lnet"
	"github.com/heddle-fabric/heddle/lnet/internal/lnd"
)

const (
	// Port is where Lustre listens.
	Port = 988
	// MaxBulkConns is the most connections of one type to one peer.
	MaxBulkConns = 16

	// maxAccepted bounds the connections that others may hold open.
	maxAccepted      = 16384
	handshakeTimeout = 5 * time.Second
)

var (
	// ErrKernelNID says that a kernel LNet on this host has the NID, or may have.
	ErrKernelNID = lnd.ErrKernelNID
	// ErrTaken says that another process on this host has the NID and PID.
	ErrTaken = lnd.ErrTaken
)

// Config describes one interface. Only NID is required.
type Config struct {
	// NID is the interface. Its address is the source of the connections made.
	NID lnet.NID
	// PID defaults to lnet.LustrePID. A process that only calls others should
	// take one of its own, with lnet.UserPID set.
	PID lnet.PID
	// OnlyPeers, if set, are the neighbours that the driver may call. Processes
	// that call different ones can then share a NID and PID.
	OnlyPeers []lnet.NID
	// Listen is where others may connect. Without it the driver only calls out,
	// and is answered on the connections that it made.
	Listen netip.AddrPort
	// Locate gives a peer's socket address: by default its NID's, on Port.
	Locate func(lnet.NID) netip.AddrPort
	// AcceptAll also takes callers from unprivileged ports, as Lustre's
	// accept=all does. They are known by their socket, whatever they claim.
	AcceptAll bool
	// TrustLoopback counts every port of a loopback address as privileged, so
	// that drivers on one host can be tried without root. Both ends must set it.
	TrustLoopback bool
	// BulkConns is how many connections to open for bulk data in each direction,
	// once there is some. The default is 1.
	BulkConns int
	// Stall ends a connection that is stuck inside a message (default 50 s), and
	// Keepalive is the silence after which a no-op is sent (default 30 s).
	Stall, Keepalive time.Duration
	// Log hears of refused and broken connections.
	Log *slog.Logger
}

// Driver is an lnet.Driver for one TCP interface.
type Driver struct {
	bell
	cfg         Config
	id          lnet.ProcessID
	incarnation uint64
	unclaim     func()
	listener    *net.TCPListener
	life        *lnd.Life

	mu    sync.Mutex
	peers map[lnet.ProcessID]*peer
}

// New claims the interface's identity and its listening port. It refuses a NID that a kernel LNet on
// this host has, or a NID and PID that another process has: peers would take
// the newcomer for a restart, and drop the other's connections.
func New(cfg Config) (*Driver, error) {
	cfg.PID = cmp.Or(cfg.PID, lnet.LustrePID)
	cfg.BulkConns = cmp.Or(cfg.BulkConns, 1)
	cfg.Stall = cmp.Or(cfg.Stall, 50*time.Second)
	cfg.Keepalive = cmp.Or(cfg.Keepalive, 30*time.Second)
	cfg.Log = cmp.Or(cfg.Log, slog.New(slog.DiscardHandler))
	if cfg.Locate == nil {
		cfg.Locate = func(nid lnet.NID) netip.AddrPort { return netip.AddrPortFrom(nid.Addr(), Port) }
	}
	switch addr := cfg.NID.Addr(); {
	case cfg.NID.Net.Type != lnet.TCP || !addr.IsValid() || addr.IsUnspecified():
		return nil, fmt.Errorf("%v is not the NID of one interface on a tcp network", cfg.NID)
	case cfg.Listen.IsValid() && len(cfg.OnlyPeers) > 0:
		return nil, errors.New("a driver that listens cannot keep to some peers")
	case cfg.BulkConns < 0 || cfg.BulkConns > MaxBulkConns:
		return nil, fmt.Errorf("%d bulk connections: want 1 to %d", cfg.BulkConns, MaxBulkConns)
	case cfg.Stall < 0 || cfg.Keepalive < 0:
		return nil, errors.New("stall and keepalive cannot be negative")
	}
	d := &Driver{
		cfg:         cfg,
		id:          lnet.ProcessID{NID: cfg.NID, PID: cfg.PID},
		incarnation: uint64(time.Now().UnixNano()),
		peers:       map[lnet.ProcessID]*peer{},
	}
	var err error
	d.unclaim, err = lnd.Claim(d.id, cfg.OnlyPeers...)
	if err != nil {
		return nil, err
	}
	duties := lnd.Duties{Inspect: d.inspect, Patience: min(cfg.Stall, cfg.Keepalive)}
	err = d.bell.open()
	if err == nil && cfg.Listen.IsValid() {
		duties.Accept = d.acceptAll
		d.listener, err = net.ListenTCP("tcp", net.TCPAddrFromAddrPort(cfg.Listen))
	}
	if err != nil {
		d.release()
		return nil, err
	}
	d.life = lnd.NewLife(duties)
	return d, nil
}

// Addr returns where the driver listens, if it does.
func (d *Driver) Addr() netip.AddrPort {
	if d.listener == nil {
		return netip.AddrPort{}
	}
	return unmapped(d.listener.Addr())
}

// ID implements lnet.Driver.
func (d *Driver) ID() lnet.ProcessID { return d.id }

// Start implements lnet.Driver.
func (d *Driver) Start(r lnet.Receiver) error { return d.life.Start(r) }

// Close implements lnet.Driver.
func (d *Driver) Close() (err error) {
	d.life.Close(&d.mu, func() { err = d.hangUp() }, d.release)
	return err
}

func (d *Driver) hangUp() error {
	d.mu.Lock()
	for _, p := range d.peers {
		d.drop(p, lnet.ErrClosed)
	}
	d.mu.Unlock()
	if d.listener == nil {
		return nil
	}
	return d.listener.Close()
}

func (d *Driver) release() {
	d.bell.close()
	d.unclaim()
}

// Disconnect closes the connections to a peer, and gives up on any being made.
// A later message connects again.
func (d *Driver) Disconnect(id lnet.ProcessID) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if p := d.peers[id]; p != nil {
		if p.stopDialing != nil {
			p.stopDialing()
		}
		d.drop(p, errors.New("disconnected"))
	}
}

// inspect ends stalled connections, and keeps silent ones alive.
func (d *Driver) inspect(now time.Time) {
	var silent []*conn
	d.mu.Lock()
	for _, p := range d.peers {
		if p.stalled(now, d.cfg.Stall) {
			d.drop(p, fmt.Errorf("connection stalled for %v", d.cfg.Stall))
		} else if c := p.silent(now, d.cfg.Keepalive); c != nil {
			silent = append(silent, c)
		}
	}
	d.mu.Unlock()
	for _, c := range silent {
		c.send(outgoing{ack: keepaliveCookie})
	}
}
