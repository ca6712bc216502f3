package cli

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/config"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/fabric/topo"
	"github.com/heddle-fabric/heddle/internal/inspect"
	"github.com/heddle-fabric/heddle/internal/plan/partition"
	"github.com/heddle-fabric/heddle/internal/sm/store"
	"github.com/heddle-fabric/heddle/internal/textfile"
)

// A reachReport says which hosts of a topology a policy lets talk.
type reachReport struct {
	Hosts      int               `json:"hosts"`
	Pairs      int               `json:"pairs_that_can_talk"`
	Partitions []partitionReport `json:"partitions"`
	Strangers  []string          `json:"guids_not_in_topology,omitempty"`
	Change     *policyChange     `json:"change,omitempty"`

	overflows []string
}

type partitionReport struct {
	Name       string   `json:"name"`
	PKey       string   `json:"pkey"`
	Full       []string `json:"full"`
	Limited    []string `json:"limited"`
	ThroughAPI []string `json:"through_api,omitempty"`
}

type policyChange struct {
	From   string   `json:"from"`
	Gained int      `json:"pairs_gained"`
	Lost   int      `json:"pairs_lost"`
	Ports  []string `json:"ports"`
}

func findReach(settings *config.Settings, topology, current string) (*reachReport, error) {
	f, err := topo.Load(topology)
	if err != nil {
		return nil, err
	}
	f.Names = settings.NodeNames
	if settings.GUID != 0 {
		f.Origin = f.ByPortGUID(settings.GUID)
	}
	if settings.GUID != 0 && !f.Origin.Valid() {
		return nil, fmt.Errorf("the manager's port %v is not in %s", settings.GUID, topology)
	}
	stored, err := store.Peek(settings.CacheDir, f, settings.GUID)
	if err != nil {
		return nil, err
	}
	grants := stored.Grants()
	var hosts []fabric.PortRef
	for port := range f.Hosts() {
		if inspect.IsHost(f, port) {
			hosts = append(hosts, port)
		}
	}
	names := func(ports []fabric.PortRef) []string {
		list := make([]string, len(ports))
		for i, port := range ports {
			list[i] = f.PortName(port)
		}
		return list
	}
	plan := partition.Resolve(f, settings.Partitions, grants)
	reach := plan.Reach(hosts)
	report := &reachReport{Hosts: len(hosts), Pairs: reach.Pairs()}
	for _, part := range plan.Partitions() {
		full, limited := reach.Members(part.Key)
		described := partitionReport{Name: part.Name, PKey: part.Key.String(), Full: names(full), Limited: names(limited)}
		for _, c := range stored.Of(part.Key) {
			if r := f.ByPortGUID(c.GUID); c.IsMember() && r.Valid() {
				described.ThroughAPI = append(described.ThroughAPI, f.PortName(r))
			} else if c.IsMember() {
				described.ThroughAPI = append(described.ThroughAPI, c.GUID.String())
			}
		}
		report.Partitions = append(report.Partitions, described)
	}
	for _, guid := range settings.Partitions.GUIDs() {
		if stranger := describeStranger(f, guid); stranger != "" {
			report.Strangers = append(report.Strangers, stranger)
		}
	}
	for overflow := range plan.Overflows() {
		report.overflows = append(report.overflows, f.EndpointName(overflow.Endpoint)+": "+overflow.String())
	}
	var policy *partition.Policy
	if current != "" {
		policy, err = settings.ReadPartitions(current)
	} else {
		policy, err = settings.RecordedPartitions(settings.LikelyPorts()...)
	}
	if policy == nil {
		return report, err
	}
	old := partition.Resolve(f, policy, grants)
	report.Change = &policyChange{From: policy.File, Ports: []string{}}
	report.Change.Gained, report.Change.Lost = reach.Since(old.Reach(hosts))
	for port := range f.EndPorts() {
		if before, after := old.Keys(port), plan.Keys(port); !slices.Equal(before, after) {
			report.Change.Ports = append(report.Change.Ports, f.PortName(port)+" "+partition.DescribeChange(before, after))
		}
	}
	return report, nil
}

func describeStranger(f *fabric.Fabric, guid iba.GUID) string {
	if f.ByPortGUID(guid).Valid() {
		return ""
	}
	if node := f.ByNodeGUID(guid); node != 0 {
		return fmt.Sprintf("%v (the node GUID of %s: use a port's)", guid, f.Name(node))
	}
	return guid.String()
}

// someOf lists the start of a long list. JSON has it whole.
func someOf(items []string, shown int, separator string) string {
	if len(items) > shown+1 {
		items = append(items[:shown:shown], fmt.Sprintf("and %d more", len(items)-shown))
	}
	return strings.Join(items, separator)
}

func (r *reachReport) print(out io.Writer) {
	fmt.Fprintf(out, "%d of %d pairs among %d hosts can talk. A full member reaches every member, and a limited one only the full.\n",
		r.Pairs, r.Hosts*(r.Hosts-1)/2, r.Hosts)
	for _, part := range r.Partitions {
		fmt.Fprintf(out, "%s %s\n", part.PKey, textfile.Printable(part.Name))
		if len(part.Full) > 0 {
			fmt.Fprintf(out, "  %d full: %s\n", len(part.Full), someOf(part.Full, 8, ", "))
		}
		if len(part.Limited) > 0 {
			fmt.Fprintf(out, "  %d limited: %s\n", len(part.Limited), someOf(part.Limited, 8, ", "))
		}
		if len(part.ThroughAPI) > 0 {
			fmt.Fprintf(out, "  %d through the API: %s\n", len(part.ThroughAPI), someOf(part.ThroughAPI, 8, ", "))
		}
	}
	if len(r.Strangers) > 0 {
		fmt.Fprintf(out, "Named, but not a port of the topology: %s\n", someOf(r.Strangers, 8, ", "))
	}
	if c := r.Change; c != nil {
		fmt.Fprintf(out, "Compared with %s: %d ports change, %d pairs gain a path and %d lose theirs.\n", c.From, len(c.Ports), c.Gained, c.Lost)
		if len(c.Ports) > 0 {
			fmt.Fprintf(out, "  %s\n", someOf(c.Ports, 50, "\n  "))
		}
	}
}
