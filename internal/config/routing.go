package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/heddle-fabric/heddle/internal/plan/route"
	"github.com/heddle-fabric/heddle/internal/plan/route/named"
)

func (l *loader) loadRouting() error {
	l.Routing = route.Options{QoS: l.QoSEnabled, Scatter: l.ScatterPorts, AvoidThrottled: l.AvoidThrottledLinks, FirstLane: l.LashStartVL}
	l.readEngines()
	uses := func(engines ...string) bool {
		return len(l.Routing.Engines) == 0 && engines[0] == named.Default ||
			slices.ContainsFunc(l.Routing.Engines, func(name string) bool { return slices.Contains(engines, name) })
	}
	// A file is opened only for an engine that reads it.
	when := func(used bool, path string) string {
		if !used || path == "" {
			return ""
		}
		return l.watch(path)
	}
	ranked, balanced := uses("updn", "ftree"), uses(named.Default, "ftree", "sssp", "dfsssp")
	files := named.Files{
		Roots: when(ranked, l.RootGUIDFile), IDs: when(ranked, l.IDsGUIDFile),
		ComputeNodes: when(balanced, l.ComputeGUIDFile), IONodes: when(balanced, l.IOGUIDFile),
		Order: when(true, l.RoutingOrderFile), Ignored: when(true, l.IgnoredPortsFile),
		HopWeights: when(true, l.HopWeightsFile), PortOrder: when(true, l.PortOrderFile),
		LFTs: when(uses("file"), l.LFTsFile), LIDMatrix: when(uses("file"), l.LIDMatrixFile),
	}
	if uses(named.Torus2QoS) {
		const base = "torus-2QoS.conf"
		files.Torus = l.locate(l.TorusConfig, base, isNamed(l.TorusConfig, base))
		if files.Torus != "" && l.files[files.Torus] == nil {
			return fmt.Errorf("torus configuration: %s does not exist", files.Torus)
		}
	}
	l.limitLanes(uses("nue"))
	return named.ReadInputs(&l.Routing, files)
}

func (l *loader) readEngines() {
	for name := range strings.FieldsFuncSeq(l.RoutingEngine, func(r rune) bool { return r == ',' || r == ' ' || r == '\t' }) {
		if strings.EqualFold(name, "no_fallback") {
			l.Routing.NoFallback = true
			continue
		}
		static, adaptive := strings.CutPrefix(strings.ToLower(name), "ar_")
		engine, known := named.Find(cmp.Or(map[string]string{"torus": named.Torus2QoS}[static], static))
		switch {
		case !known:
			engine.Name = name
			l.Summary.note(fmt.Sprintf("there is no routing engine %.40q%s", name, suggestion(closest(name, named.Names()))))
		case adaptive:
			l.Summary.note(fmt.Sprintf("%s gets the static engine %s", name, engine.Name))
			l.Summary.Unmanaged = Unmanaged
		}
		l.Routing.Engines = append(l.Routing.Engines, engine.Name)
	}
}

// limitLanes keeps an engine to the lanes that the links will run.
func (l *loader) limitLanes(nue bool) {
	limits := []int{cmp.Or(l.SwitchExternal.MaxVLs, l.AllPorts.MaxVLs)}
	if l.IsSet(&l.MaxOpVLs) {
		limits = append(limits, l.MaxOpVLs.Count())
	}
	if nue {
		limits = append(limits, l.NueMaxVLs)
	}
	if limits = slices.DeleteFunc(limits, func(n int) bool { return n == 0 }); len(limits) > 0 {
		l.Routing.Lanes = slices.Min(limits)
	}
}
