package doctor

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/config"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/inspect"
	"github.com/heddle-fabric/heddle/internal/perf"
	"github.com/heddle-fabric/heddle/internal/subnet"
	"github.com/heddle-fabric/heddle/internal/textfile"
)

// Manager returns what is wrong with the manager itself.
func Manager(status subnet.Status) []Finding {
	findings, alarms := []Finding{}, status.Alarms
	if state := strings.ToLower(status.State.String()); !status.Up {
		finding := Finding{
			Kind: "not_up", Severity: Warning, Summary: "The subnet is not up",
			Evidence: "The manager's state is " + state + ".", Remedy: "Unless it has only just started, see heddle events.",
		}
		if status.State == iba.SMStandby {
			finding.Kind, finding.Severity, finding.Summary = "standby", Notice, "A standby does not examine the fabric"
			finding.Remedy = "Ask the master, which heddle status names."
		}
		findings = append(findings, finding)
	} else if !status.Sweeping {
		findings = append(findings, Finding{
			Kind: "not_sweeping", Severity: Warning, Summary: "Faults are not being repaired",
			Evidence: "Sweeping was turned off through the API.", Remedy: "Run heddle set sweep=on.",
		})
	}
	for _, name := range slices.Sorted(maps.Keys(alarms)) {
		kind, _, _ := strings.Cut(name, ":")
		finding := Finding{Kind: kind, Severity: Warning, Evidence: sentence(alarms[name])}
		switch kind {
		case "local_port":
			finding.Severity, finding.Summary = Critical, "The manager cannot reach the fabric"
			finding.Remedy = "Check this machine's adapter and cable with ibstat."
		case "routing":
			finding.Severity, finding.Summary = Critical, "No safe routes were found"
			finding.Remedy = "Let routing fall back, or try engines on heddle topology's output with heddle route."
		case "foreign_routing":
			finding.Severity, finding.Summary = Critical, "Switches route by features that heddle does not manage"
			finding.Remedy = "Do as the evidence says, and run heddle resweep --heavy."
		case "ports":
			finding.Summary, finding.Remedy = "A port does not follow heddle port", "Check its switch. The manager keeps trying; heddle port list shows what it wants disabled."
		case "configuration":
			finding.Summary = "The configuration was refused, and the previous one stays in force"
			finding.Remedy = "Correct the file, try it with heddle check, and run heddle resweep --heavy."
		case "partitions_kept", "partitions_withheld":
			finding.Summary, finding.Remedy = "Some memberships stay as they were found, and not as this manager has them", "Do as the evidence says."
		case "state_file", "changes", "dump_files":
			finding.Summary, finding.Remedy = "A file cannot be used", "Check the file named, and the space and permissions of its folder."
		default:
			finding.Summary, finding.Remedy = "The manager has raised an alarm", "See heddle events for what led up to it."
		}
		findings = append(findings, finding)
	}
	return findings
}

func sentence(text string) string { return textfile.Printable(strings.TrimSuffix(text, ".")) + "." }

func (p Patient) deviceFaults() (findings []Finding) {
	for _, found := range p.Findings {
		finding := Finding{Kind: string(found.Kind), Severity: Critical, Evidence: sentence(found.Text)}
		switch found.Kind {
		case fabric.DuplicateGUID:
			finding.Summary, finding.Remedy = "Two devices have one GUID", "Burn a unique GUID into the device cabled here, or replace it."
		case fabric.SilentPort:
			finding.Summary, finding.Remedy = "The link is up, but the device does not answer", "Restart the device cabled here, or its driver. If it has an M_Key, check that it is ours."
		case fabric.SettingRefused:
			finding.Severity, finding.Summary, finding.Remedy = Warning, "A port works without a setting that it refuses", "Check the device's firmware, or change the option that asks for it."
		case fabric.ForeignRouting:
			finding.Summary, finding.Remedy = "A switch is left out, as it would not follow its forwarding table", "Restart the switch, or do as the evidence says."
		case fabric.NoLID:
			finding.Summary, finding.Remedy = "No LID is left for a port", "Lower lmc, or split the subnet."
		case fabric.SecondClaim:
			finding.Severity, finding.Summary = Warning, "A host claims a GUID that is another port's"
			finding.Remedy = "Give the virtual function a GUID of its own. If the physical port has gone for good, take it out of guid2lid and restart."
		case fabric.UntrustedGuest:
			finding.Severity, finding.Summary = Warning, "A host is not trusted with a virtual function's partitions"
			finding.Remedy = "If the function belongs there, list the host in vf_carriers_file, or add the member again with --carrier."
		case fabric.PKeyOverflow:
			finding.Severity, finding.Summary, finding.Remedy = Warning, "A port is in more partitions than it can hold", "Take the port out of some partitions."
		default:
			finding.Summary, finding.Remedy = "A device cannot be configured", "Restart the device, and check its firmware."
		}
		findings = append(findings, p.at(found.Port, finding))
	}
	return findings
}

func (p Patient) routing() []Finding { return append(p.foreignFeatures(), p.fallback()...) }

func (p Patient) foreignFeatures() []Finding {
	switches, found := p.Fabric.WithFeatures(fabric.OverrideRoutes | fabric.SHARP | fabric.CongestionControl)
	if found == 0 {
		return nil
	}
	return []Finding{{
		Kind: "foreign_features", Severity: Notice, Summary: "Switches use features of NVIDIA's subnet manager", Place: inspect.PlaceOf(p.Fabric, fabric.PortRef{Node: switches[0]}),
		Evidence: sentence(fmt.Sprintf("On %d of them: %v", len(switches), found)), Remedy: "heddle does not manage these; see its guide to migration.",
	}}
}

func (p Patient) fallback() []Finding {
	if p.Routing == nil || p.Routing.Reason == "" {
		return nil
	}
	return []Finding{{
		Kind: "routing_fallback", Severity: Warning, Summary: fmt.Sprintf("Routing fell back from %s to %s", p.Routing.Asked, p.Routing.Engine),
		Evidence: sentence(p.Routing.Reason), Remedy: "Repair what the engine objects to, or remove routing_engine to use heddle's own.",
	}}
}

// unprotectedTenants finds partitions that keep hosts apart where any host could rewrite them.
func (p Patient) unprotectedTenants() []Finding {
	if p.Partitions == nil || p.Observation != nil || !p.Partitions.Isolates() || p.Settings.MKey != 0 || p.Settings.MKeyPerPort {
		return nil
	}
	for r := range p.Fabric.Hosts() {
		if p.Partitions.Confined(fabric.Endpoint{PortRef: r}) {
			return []Finding{{
				Kind: "unprotected_partitions", Severity: Warning, Summary: "Root on any host could join any partition",
				Evidence: "The partitions keep hosts apart, but no M_Key guards the tables that enforce them.",
				Remedy:   "Make keys with heddle keygen, and give every manager the same.",
			}}
		}
	}
	return nil
}

func (p Patient) skippedOptions() (findings []Finding) {
	for _, mistake := range p.Settings.Summary.Mistakes {
		findings = append(findings, Finding{
			Kind: "option_skipped", Severity: Warning, Summary: "The manager runs without an option or a file that it was given",
			Evidence: sentence(mistake), Remedy: "Correct it, try it with heddle check, and run heddle resweep --heavy.",
		})
	}
	return findings
}

func (p Patient) refusedJoins() (findings []Finding) {
	reported := map[iba.GUID]bool{}
	for _, refusal := range p.Refusals {
		r := p.Fabric.ByGUID(refusal.Port).PortRef
		if reported[refusal.Port] || !r.Valid() || time.Since(refusal.Last) > perf.RecentPeriod {
			continue
		}
		reported[refusal.Port] = true
		findings = append(findings, Finding{
			Kind: "join_refused", Severity: Warning, Place: inspect.PlaceOf(p.Fabric, r), weight: float64(refusal.Count),
			Summary:  "A multicast join was refused",
			Evidence: sentence(fmt.Sprintf("Group %v, %s: %s", refusal.MGID, count(refusal.Count, "time"), refusal.Reason)),
			Remedy:   "Compare the port's link and partitions with heddle groups. A port that is refused the broadcast group has no IPoIB.",
		})
	}
	return findings
}

func count[N int | uint64](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// Advise says how a site with nothing wrong could be safer.
func Advise(s *config.Settings, standbys []subnet.Standby) []Finding {
	advice := []Finding{}
	var known []string
	if s.MKey == 0 && !s.MKeyPerPort {
		known = append(known, "m_key")
	}
	if s.SMKey == config.Default().SMKey {
		known = append(known, "sm_key")
	}
	if s.SAKey == config.Default().SAKey {
		known = append(known, "sa_key")
	}
	if len(known) > 0 {
		advice = append(advice, Finding{
			Kind: "default_keys", Severity: Advice, Summary: "Root on any host could take over the fabric",
			Evidence: "Left at the well-known default: " + strings.Join(known, ", ") + ".",
			Remedy:   "Make keys with heddle keygen, and give every manager the same.",
		})
	}
	if len(standbys) == 0 {
		advice = append(advice, Finding{
			Kind: "no_standby", Severity: Advice, Summary: "No standby would take over from this manager",
			Evidence: "No other manager on the subnet is in the standby state.", Remedy: "Run heddle sm on a second host.",
		})
	} else if !slices.ContainsFunc(standbys, func(s subnet.Standby) bool { return s.Current }) {
		advice = append(advice, Finding{
			Kind: "cold_standby", Severity: Advice, Summary: "A takeover would lose groups, drains and members added through the API",
			Evidence: "No standby has a current copy of this manager's state.", Remedy: "Run heddle on the standby, with the same keys.",
		})
	}
	return advice
}
