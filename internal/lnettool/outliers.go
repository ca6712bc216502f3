package lnettool

import (
	"cmp"
	"slices"

	"github.com/heddle-fabric/heddle/lnet"
)

// Verdict compares measurements with each other. It takes most of them to be sound.
type Verdict struct {
	// Median is the requests a second of the middle measurement that succeeded.
	Median float64 `json:"median_requests_per_second"`
	Failed int     `json:"failed"`
	// SlowNodes are the slowest first.
	SlowNodes []SlowNode `json:"slow_nodes"`
}

// SlowNode is a node that is slow with most of its partners.
type SlowNode struct {
	NID  lnet.NID `json:"nid"`
	Role string   `json:"role"` // source, target or router
	// Share is the median of its own measurements over the median of all.
	Share float64 `json:"share_of_median"`
}

// Judge marks the measurements that fall short of the median by more than the
// tolerance, which is a fraction, and finds the nodes that they have in common.
func Judge(all []Measurement, tolerance float64) Verdict {
	v := Verdict{SlowNodes: []SlowNode{}}
	var rates []float64
	byNode := map[SlowNode][]float64{}
	for _, m := range all {
		if m.Failure != nil {
			v.Failed++
			continue
		}
		rates = append(rates, m.RequestsPerSecond)
		for _, node := range []SlowNode{{NID: m.From, Role: "source"}, {NID: m.NID, Role: "target"}, {NID: m.Via, Role: "router"}} {
			byNode[node] = append(byNode[node], m.RequestsPerSecond)
		}
	}
	if len(rates) == 0 {
		return v
	}
	v.Median = median(rates)
	least := v.Median * (1 - tolerance)
	for i := range all {
		all[i].Slow = all[i].Failure == nil && all[i].RequestsPerSecond < least
	}
	for node := range byNode {
		if own := median(byNode[node]); !node.NID.IsZero() && own < least {
			node.Share = own / v.Median
			v.SlowNodes = append(v.SlowNodes, node)
		}
	}
	slices.SortFunc(v.SlowNodes, func(a, b SlowNode) int {
		return cmp.Or(cmp.Compare(a.Share, b.Share), a.NID.Compare(b.NID), cmp.Compare(a.Role, b.Role))
	})
	return v
}

// median takes the upper of two, so that one of two can be found slow.
func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }
