package api

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/fabric/resolve"
	"github.com/heddle-fabric/heddle/internal/fabric/topo"
	"github.com/heddle-fabric/heddle/internal/health"
	"github.com/heddle-fabric/heddle/internal/inspect"
	"github.com/heddle-fabric/heddle/internal/perf"
	"github.com/heddle-fabric/heddle/internal/watch"
)

// fabricCalls show nodes, ports and paths.
type fabricCalls struct {
	views    *viewer
	monitor  *perf.Monitor
	observer *watch.Observer // nil on a manager
}

func (s fabricCalls) routes(r router) {
	get(r, "/nodes", "List nodes", s.listNodes)
	get(r, "/nodes/{node}", "Show a node with its ports and counters", s.showNode)
	get(r, "/ports", "List ports", s.listPorts)
	get(r, "/ports/disabled", "List the ports that are kept disabled", s.listDisabled)
	get(r, "/search", "Find nodes by a name, a part of one, or an address", s.search)
	get(r, "/path", "Explain the path between two ports", s.showPath)
	get(r, "/balance", "Count the destinations on each link between switches", s.listBalance)
	get(r, "/graph", "Give the whole fabric for drawing", func(context.Context, *none) (inspect.Graph, error) {
		v, err := s.views.view()
		if err != nil {
			return inspect.Graph{}, err
		}
		return v.Graph(), nil
	})
	huma.Register(r.api, huma.Operation{
		OperationID: "get-topology", Method: http.MethodGet, Path: prefix + "/topology", Summary: "Export the topology as text",
	}, s.exportTopology)
}

const longestPattern = 256

// A NodeFilter selects nodes.
type NodeFilter struct {
	Type  string `query:"type" enum:"switch,adapter,router"`
	Match string `query:"match" maxLength:"8192" doc:"A host list such as cn[01-40], a GUID or lid=N; or else a regular expression that the name or description must contain"`
}

func (filter NodeFilter) compile(f *fabric.Fabric) (func(fabric.NodeIndex) bool, error) {
	matches, err := filter.matcher(f)
	return func(i fabric.NodeIndex) bool {
		return (filter.Type == "" || filter.Type == inspect.NodeType(f.Nodes[i])) && (filter.Match == "" || matches(i))
	}, err
}

func (filter NodeFilter) matcher(f *fabric.Fabric) (func(fabric.NodeIndex) bool, error) {
	if resolve.IsList(filter.Match) {
		// A range may have gaps. One that holds nobody is a mistake, and perhaps meant as a regular expression.
		places, err := resolve.New(f).Known(filter.Match)
		if len(places) == 0 {
			return nil, huma.Error404NotFound(err.Error() + "; for a regular expression, put it in parentheses")
		}
		return among(places), nil
	}
	if len(filter.Match) > longestPattern {
		return nil, huma.Error422UnprocessableEntity(fmt.Sprintf("a regular expression has at most %d characters", longestPattern))
	}
	pattern, err := regexp.Compile(filter.Match)
	if err != nil {
		return nil, huma.Error422UnprocessableEntity(err.Error())
	}
	return func(i fabric.NodeIndex) bool {
		return pattern.MatchString(f.Name(i)) || pattern.MatchString(f.Nodes[i].Description)
	}, nil
}

// among returns a test for the nodes of some places, which with no places every node passes.
func among(places []fabric.PortRef) func(fabric.NodeIndex) bool {
	nodes := map[fabric.NodeIndex]bool{}
	for _, place := range places {
		nodes[place.Node] = true
	}
	return func(i fabric.NodeIndex) bool { return len(nodes) == 0 || nodes[i] }
}

// Where narrows a list to some places.
type Where struct {
	Place string `query:"place" doc:"A list, in Slurm's syntax, of NODE or NODE:PORT, where NODE is a name, a host name, a GUID or lid=N"`
}

func (s fabricCalls) listNodes(_ context.Context, in *struct {
	Paging
	Where
	NodeFilter
	Absent bool `query:"absent" doc:"List the nodes that were seen and have gone instead"`
}) (page Page[inspect.Node], err error) {
	v, places, err := viewIn(s.views.view, in.Place)
	if err != nil {
		return page, err
	}
	selects, err := in.compile(v.Fabric)
	if err != nil {
		return page, err
	}
	named := among(places)
	return paginate(in.Paging, v.Fabric.ChangedSince(nil), nodeKey, func(i fabric.NodeIndex) (inspect.Node, bool) {
		// A node that is asked for by name is listed even if it has gone.
		listed := v.Fabric.Nodes[i].Absent == in.Absent || len(places) > 0 && !in.Absent
		return v.Node(i), listed && named(i) && selects(i)
	}), nil
}

func (s fabricCalls) search(_ context.Context, in *struct {
	Text  string `query:"text" maxLength:"256"`
	Limit int    `query:"limit" default:"10" minimum:"1" maximum:"1000"`
}) (inspect.Matches, error) {
	v, err := s.views.view()
	if err != nil {
		return inspect.Matches{}, err
	}
	return v.Search(in.Text, in.Limit), nil
}

// A NodeDetail is all that is known of one node.
type NodeDetail struct {
	Node     inspect.Node       `json:"node"`
	Ports    []inspect.Port     `json:"ports"`
	Counters []inspect.Counters `json:"counters"`
	Device   *health.Device     `json:"device,omitempty"`
}

func (s fabricCalls) showNode(ctx context.Context, in *struct {
	Node string `path:"node"`
	Freshness
}) (NodeDetail, error) {
	v, at, err := viewAt(s.views.view, in.Node)
	if err != nil {
		return NodeDetail{}, err
	}
	in.Freshness.poll(ctx, s.monitor, nodeGUIDs(v, at)...)
	detail := NodeDetail{Node: v.Node(at.Node), Ports: []inspect.Port{}, Counters: []inspect.Counters{}}
	for r := range inspect.PortsAt(v.Fabric, fabric.PortRef{Node: at.Node}) {
		detail.Ports = append(detail.Ports, v.Port(r))
		if counters, polled := v.Meter().Counters(r, true); polled {
			detail.Counters = append(detail.Counters, counters)
		}
	}
	return withHardware(v, at.Node, detail), nil
}

func (s fabricCalls) listPorts(_ context.Context, in *struct {
	Paging
	Where
	NodeFilter
	Problems bool `query:"problems" doc:"Only ports that are lost, disabled, not Active, degraded, flapping or drained"`
}) (page Page[inspect.Port], err error) {
	v, places, err := viewIn(s.views.view, in.Place)
	if err != nil {
		return page, err
	}
	selects, err := in.compile(v.Fabric)
	if err != nil {
		return page, err
	}
	return paginate(in.Paging, inspect.PortsIn(v.Fabric, places), portKey, func(r fabric.PortRef) (inspect.Port, bool) {
		if v.Fabric.Nodes[r.Node].Absent && len(places) == 0 || !selects(r.Node) {
			return inspect.Port{}, false
		}
		port := v.Port(r)
		if len(places) > 0 {
			port.Cable = v.Cable(r)
		}
		return port, !in.Problems || port.HasProblem()
	}), nil
}

func (s fabricCalls) showPath(ctx context.Context, in *struct {
	From string `query:"from" required:"true"`
	To   string `query:"to" required:"true"`
	Freshness
}) (inspect.Path, error) {
	v, err := s.views.routedView()
	if err != nil {
		return inspect.Path{}, err
	}
	names := resolve.New(v.Fabric)
	from, fromErr := names.First(in.From)
	to, toErr := names.First(in.To)
	if err := cmp.Or(fromErr, toErr); err != nil {
		return orNotFound(inspect.Path{}, err)
	}
	source, destination := fabric.Endpoint{PortRef: from, VPort: names.VPort(in.From)}, fabric.Endpoint{PortRef: to, VPort: names.VPort(in.To)}
	path := v.Path(s.views.source.served(), source, destination)
	if in.Fresh {
		crossed := nodeGUIDs(v, from)
		for _, hop := range path.Hops {
			crossed = append(crossed, hop.To.NodeGUID)
		}
		in.Freshness.poll(ctx, s.monitor, crossed...)
		path = v.Path(s.views.source.served(), source, destination)
	}
	return s.withSL(ctx, v, path), nil
}

func (s fabricCalls) listBalance(_ context.Context, in *struct {
	Paging
	Where
}) (page Page[inspect.Balance], err error) {
	v, places, err := viewIn(s.views.routedView, in.Place)
	if err != nil {
		return page, err
	}
	named := among(places)
	return paginate(in.Paging, v.Fabric.ChangedSince(nil), nodeKey, func(i fabric.NodeIndex) (inspect.Balance, bool) {
		if n := v.Fabric.Nodes[i]; n.Absent || !n.IsSwitch() || !named(i) {
			return inspect.Balance{}, false
		}
		return v.Traffic().Balance(i), true
	}), nil
}

func (s fabricCalls) exportTopology(ctx context.Context, in *struct {
	Format string `query:"format" enum:"ibnetdiscover,graphviz,slurm,slurm-block,reading" default:"ibnetdiscover"`
	Nodes  string `query:"nodes" doc:"For Slurm: only these hosts, as a list in its syntax"`
	Freshness
}) (*huma.StreamResponse, error) {
	v, err := s.views.view()
	if err != nil {
		return nil, err
	}
	in.Freshness.poll(ctx, s.monitor)
	write, err := s.exporter(v.Fabric, in.Format, in.Nodes)
	if err != nil {
		return nil, err
	}
	return &huma.StreamResponse{Body: func(ctx huma.Context) {
		ctx.SetHeader("Content-Type", "text/plain; charset=utf-8")
		_ = write(ctx.BodyWriter()) // only a client that has gone makes it fail
	}}, nil
}

func (s fabricCalls) exporter(f *fabric.Fabric, format, nodes string) (func(io.Writer) error, error) {
	if nodes != "" && !strings.HasPrefix(format, "slurm") {
		return nil, huma.Error422UnprocessableEntity("only the formats for Slurm take a list of nodes")
	}
	switch format {
	case "ibnetdiscover":
		return func(w io.Writer) error { return topo.Write(w, f) }, nil
	case "graphviz":
		return func(w io.Writer) error { return inspect.WriteGraphviz(w, f) }, nil
	case "reading":
		reading, err := s.views.reading()
		return reading.Write, err
	}
	export, err := inspect.NewSlurmExport(f, nodes)
	switch {
	case err != nil:
		return nil, huma.Error422UnprocessableEntity(err.Error())
	case format == "slurm":
		return export.WriteTree, nil
	}
	return export.WriteBlocks, nil
}

// withSL has an observer ask the SA for the one thing of a path that no table holds.
func (s fabricCalls) withSL(ctx context.Context, v inspect.View, path inspect.Path) inspect.Path {
	if s.observer == nil || path.Reason != "" {
		return path
	}
	ctx, cancel := context.WithTimeout(ctx, freshPatience)
	defer cancel()
	from, to, key := path.Ends()
	sl, err := s.observer.PathSL(ctx, v.Fabric, from, to, key)
	path.SL = &sl
	if err != nil {
		path.SL, path.SLUnknown = nil, err.Error()
	}
	return path
}

func (s fabricCalls) listDisabled(context.Context, *none) ([]inspect.DisabledPort, error) {
	v, err := s.views.view()
	if err != nil {
		return nil, err
	}
	return v.DisabledPorts(), nil
}
