package doctor

import (
	"fmt"
	"strings"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/inspect"
	"github.com/heddle-fabric/heddle/internal/subnet"
)

// A wording is what is said of one kind of fault.
type wording struct {
	severity        Severity
	summary, remedy string
	// plural, if it is set, makes one finding of all faults of the kind, and says what they are.
	plural string
}

var wordings = map[inspect.FaultKind]wording{
	inspect.CreditLoop: {Critical, "The routes close a credit loop, and can deadlock",
		"Give the manager an engine that suits this cabling. heddle route -R tries each on heddle topology's output.", ""},
	inspect.SwitchLoop: {Notice, "Packets to and from switches' own ports close a credit loop",
		"Nothing, unless switches carry traffic of their own, such as IPoIB: management packets are too few to fill a link.", ""},
	inspect.BlackHole: {Critical, "Some routes do not arrive",
		"Have the manager sweep, and see its log for why it has not written these tables.", "routes"},
	inspect.DuplicateLID: {Critical, "Two ports have one LID",
		"Reset one of the ports, and see whether a second manager or a stale guid2lid file gave it out.", ""},
	inspect.NoMaster: {Critical, "No subnet manager is master",
		"Start one. Traffic still flows, but nothing is repaired, and no host can join or look up a path.", ""},
	inspect.TwoMasters: {Critical, "More than one subnet manager is master",
		"Stop one, and give both the same sm_key before it starts again.", ""},
	inspect.SASilent: {Critical, "The SA does not answer",
		"See whether the master is busy routing or has hung, and that this port is in the default partition.", ""},
	inspect.SASlow: {Warning, "The SA is slow",
		"See whether the master keeps sweeping, or a host floods it with queries.", ""},
	inspect.BrokenTree: {Warning, "A multicast group's tables are no single tree",
		"Have the manager sweep. Until then some members miss packets, or get them again and again.", "groups"},
	inspect.PKeyMismatch: {Warning, "The two ends of a link disagree on its partitions",
		"Have the manager sweep, and see whether either P_Key table is too small for the policy.", ""},
	inspect.InactiveLink: {Warning, "Links are up, but have not been made Active",
		"See the manager's log for why. It may lack their M_Key, or not be running.", "links"},
	inspect.Unbalanced: {Notice, "The routes are less even than they could be",
		"Compare engines with heddle route -R on heddle topology's output.", ""},
	inspect.NotJudged: {Notice, "Some of the routing cannot be judged",
		"Nothing, but a fault there would not be found.", "reasons"},
}

// Faults words what is wrong in the tables and the managers of a fabric.
func Faults(f *fabric.Fabric, faults []inspect.Fault) (findings []Finding) {
	first := map[inspect.FaultKind]int{}
	for _, fault := range faults {
		words := wordings[fault.Kind]
		if i, merged := first[fault.Kind]; merged {
			findings[i].List = append(findings[i].List, fault.Text)
			continue
		}
		finding := Finding{Kind: string(fault.Kind), Severity: words.severity, Summary: words.summary, Remedy: words.remedy, Evidence: sentence(fault.Text), List: fault.List}
		if at := fault.At(); f.Has(at) {
			finding.Place, finding.Peer = inspect.PlaceOf(f, at), inspect.PlaceOf(f, f.Port(at).Peer)
		}
		if words.plural != "" {
			first[fault.Kind], finding.List, finding.Evidence = len(findings), []string{fault.Text}, fault.Extent
		}
		findings = append(findings, finding)
	}
	for kind, i := range first {
		if findings[i].Evidence == "" {
			findings[i].Evidence = fmt.Sprint(count(len(findings[i].List), strings.TrimSuffix(wordings[kind].plural, "s")))
		}
		findings[i].Evidence = sentence(findings[i].Evidence)
	}
	return findings
}

func (p Patient) observed() []Finding {
	if p.Observation == nil {
		return nil
	}
	findings := Faults(p.Fabric, p.Observation.Faults)
	if p.Observation.Unsettled {
		findings = append(findings, Finding{
			Kind: "tables_changing", Severity: Notice, Summary: "The manager is still at work",
			Evidence: "What looked wrong in its tables has not stayed the same from one reading to the next.", Remedy: "Ask again in a minute.",
		})
	}
	return findings
}

// Observer returns what is wrong with an observer itself.
func Observer(status subnet.Status) []Finding {
	reading := !status.Up && len(status.Alarms) == 0
	status.Up = true
	findings := Manager(status)
	for i := range findings {
		findings[i].Summary = strings.Replace(findings[i].Summary, "The manager", "heddle watch", 1)
	}
	if reading {
		findings = append(findings, Finding{
			Kind: "not_up", Severity: Warning, Summary: "The fabric has not been read yet",
			Evidence: "The first reading is under way.", Remedy: "Ask again once WATCHING has been logged.",
		})
	}
	return findings
}

// flapsBetweenRounds goes by the counters, since an observer does not see a link that is back within
// one round. A switch that restarts counts nothing itself, and a host's link goes with each start of its driver.
func (p Patient) flapsBetweenRounds(a, b fabric.PortRef, downs uint64) bool {
	limit := uint64(p.Settings.FlapLimit)
	if p.Observation == nil || limit == 0 || downs < limit || !p.Fabric.IsTrunk(a) {
		return false
	}
	here, _ := p.Monitor.Read(p.Fabric, a)
	there, _ := p.Monitor.Read(p.Fabric, b)
	return min(here.Recent[iba.LinkDownedCounter], there.Recent[iba.LinkDownedCounter]) >= limit
}
