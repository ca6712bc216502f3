package doctor

import (
	"fmt"
	"strings"

	"github.com/heddle-fabric/heddle/iba"
)

// outdatedGroups are those whose members keep a change of the policy from taking effect.
func (p Patient) outdatedGroups() []Finding {
	var list []string
	for _, g := range p.Groups {
		if g.Pending != nil {
			list = append(list, fmt.Sprintf("%v has %s", g.MGID, groupChanges(&g.MCMemberRecord, g.Pending)))
		}
	}
	if list == nil {
		return nil
	}
	return []Finding{{
		Kind: "group_outdated", Severity: Warning, Summary: "Multicast groups differ from the partition policy", List: list,
		Evidence: "Members go on using what they were told, so a group keeps its parameters while it has any, also across a failover.",
		Remedy:   "Run heddle groups --apply, which has them join again. IPoIB pauses for a moment.",
	}}
}

func groupChanges(held, wanted *iba.MCMemberRecord) string {
	var changes []string
	note := func(name string, held, wanted any) {
		if held != wanted {
			changes = append(changes, fmt.Sprintf("%s %v, not %v", name, held, wanted))
		}
	}
	note("MTU", held.MTU, wanted.MTU)
	note("rate", held.Rate, wanted.Rate)
	note("SL", held.SL, wanted.SL)
	note("Q_Key", fmt.Sprintf("%#x", held.QKey), fmt.Sprintf("%#x", wanted.QKey))
	note("P_Key", held.PKey, wanted.PKey)
	note("TClass", held.TClass, wanted.TClass)
	note("FlowLabel", held.FlowLabel, wanted.FlowLabel)
	note("HopLimit", held.HopLimit, wanted.HopLimit)
	note("packet lifetime", held.PacketLifeTime, wanted.PacketLifeTime)
	return strings.Join(changes, "; ")
}
