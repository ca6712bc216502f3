package cli

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"net/netip"
	"os"
	"slices"
	"time"

	"github.com/heddle-fabric/heddle/internal/api"
	"github.com/heddle-fabric/heddle/internal/doctor"
	"github.com/heddle-fabric/heddle/internal/inspect"
	"github.com/heddle-fabric/heddle/internal/lnettool"
	"github.com/heddle-fabric/heddle/lnet"
)

const (
	lnetMaxPaths    = 8
	lnetPathTimeout = 20 * time.Second
)

// lnetPath is what the manager knows of the way to a slow or silent peer.
type lnetPath struct {
	From lnet.NID      `json:"from"`
	To   lnet.NID      `json:"to"`
	Path *inspect.Path `json:"path,omitempty"`
	// Findings are on the way there, or on the way back.
	Findings []doctor.Finding `json:"findings,omitempty"`
	// Unknown says why the manager gave no path.
	Unknown string `json:"unknown,omitempty"`
}

// lnetPaths asks a manager about the first few suspects, if one runs here.
type lnetPaths struct {
	network *lnettool.Network
	manager string
	// names lists what the manager may call an address.
	names func(context.Context, netip.Addr) []string

	asked    int
	session  *session
	findings []doctor.Finding
	err      error
}

func (f *lnetFlags) paths(network *lnettool.Network) *lnetPaths {
	return &lnetPaths{network: network, manager: f.manager, names: lnettool.FabricNames}
}

// trace returns nil where there is nothing to say. A zero from is this host.
func (p *lnetPaths) trace(ctx context.Context, from lnet.NID, target lnettool.Target) *lnetPath {
	way := &lnetPath{From: from, To: target.NID}
	if from.IsZero() {
		way.To = p.network.Neighbour(target)
	}
	if way.To.Net.Type != lnet.O2IB || p.asked == lnetMaxPaths || ctx.Err() != nil {
		return nil
	}
	if from.IsZero() {
		way.From, _ = p.network.LocalNID(way.To) // its failure has been reported as the test's
	}
	if way.From.Net.Type != lnet.O2IB {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, lnetPathTimeout)
	defer cancel()
	named := cmp.Or(p.manager, os.Getenv("HEDDLE_MANAGER"))
	p.asked++
	if p.asked == 1 {
		p.err = p.connect(ctx, named)
	}
	err := p.err
	if err == nil {
		p.session.ctx = ctx
		err = p.fill(way)
	} else if named == "" && len(api.Sockets(0)) == 0 {
		return nil
	}
	if err != nil {
		way.Unknown = err.Error()
	}
	return way
}

func (p *lnetPaths) connect(ctx context.Context, named string) error {
	client, err := findManager(ctx, named)
	if err != nil {
		return err
	}
	p.session = &session{ctx: ctx, client: client}
	diagnosis, err := fetch[api.Diagnosis](p.session, "findings", query("fresh", true, "limit", math.MaxInt32))
	p.findings = diagnosis.Findings
	return err
}

func (p *lnetPaths) fill(way *lnetPath) error {
	from, err := p.place(way.From)
	if err != nil {
		return err
	}
	to, err := p.place(way.To)
	if err != nil {
		return err
	}
	there, err := fetch[inspect.Path](p.session, "path", query("from", from, "to", to))
	if err != nil {
		return err
	}
	back, err := fetch[inspect.Path](p.session, "path", query("from", to, "to", from))
	places := []inspect.Place{there.From, there.To}
	for _, hop := range slices.Concat(there.Hops, back.Hops) {
		places = append(places, hop.From, hop.To)
	}
	onPath := func(at *inspect.Place) bool {
		return at != nil && slices.ContainsFunc(places, func(p inspect.Place) bool {
			return p.NodeGUID == at.NodeGUID && (at.Port == 0 || p.Port == 0 || p.Port == at.Port)
		})
	}
	way.Path = &there
	for _, f := range p.findings {
		if onPath(f.Place) || onPath(f.Peer) {
			way.Findings = append(way.Findings, f)
		}
	}
	return err
}

// place returns the first of a NID's names that the manager knows.
func (p *lnetPaths) place(nid lnet.NID) (string, error) {
	names := p.names(p.session.ctx, nid.Addr())
	for _, name := range names {
		if _, err := fetch[inspect.Path](p.session, "path", query("from", name, "to", name)); err == nil {
			return name, nil
		}
	}
	if len(names) == 0 {
		return "", fmt.Errorf("%v has neither a host name nor an entry in IPoIB's ARP table", nid.Addr())
	}
	return "", fmt.Errorf("the manager knows %v by none of the names %q", nid.Addr(), names)
}

func (way *lnetPath) print(t *table) {
	if way == nil {
		return
	}
	t.line("\nPath from %v to %v:", way.From, way.To)
	if way.Path == nil {
		t.line("Unknown: %s", way.Unknown)
		return
	}
	printPath(t, way.Path)
	t.line("")
	for _, f := range way.Findings {
		printFinding(t, f)
	}
	if len(way.Findings) == 0 {
		t.line("The manager has no findings on this path.")
	}
}
