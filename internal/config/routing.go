package config

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"unicode"

	"github.com/heddle-fabric/heddle/internal/plan/route"
	"github.com/heddle-fabric/heddle/internal/plan/route/named"
	"github.com/heddle-fabric/heddle/internal/textfile"
)

func (l *loader) loadRouting() {
	l.Routing = route.Options{QoS: l.QoSEnabled, Scatter: l.ScatterPorts, AvoidThrottled: l.AvoidThrottledLinks, FirstLane: l.LashStartVL}
	l.readEngines()
	uses := func(engines ...string) bool {
		return len(l.Routing.Engines) == 0 && engines[0] == named.Default ||
			slices.ContainsFunc(l.Routing.Engines, func(name string) bool { return slices.Contains(engines, name) })
	}
	ranked, balanced := uses("updn", "ftree"), uses(named.Default, "ftree", "sssp", "dfsssp")
	// A file is opened only for an engine that reads it, and each by itself, so that a bad one costs no other.
	var files named.Files
	for _, input := range []struct {
		option, path string
		used         bool
		as           *string
	}{
		{"root_guid_file", l.RootGUIDFile, ranked, &files.Roots},
		{"ids_guid_file", l.IDsGUIDFile, ranked, &files.IDs},
		{"cn_guid_file", l.ComputeGUIDFile, balanced, &files.ComputeNodes},
		{"io_guid_file", l.IOGUIDFile, balanced, &files.IONodes},
		{"guid_routing_order_file", l.RoutingOrderFile, true, &files.Order},
		{"port_prof_ignore_file", l.IgnoredPortsFile, true, &files.Ignored},
		{"hop_weights_file", l.HopWeightsFile, true, &files.HopWeights},
		{"port_search_ordering_file", l.PortOrderFile, true, &files.PortOrder},
		{"lfts_file", l.LFTsFile, uses("file"), &files.LFTs},
		{"lid_matrix_dump_file", l.LIDMatrixFile, uses("file"), &files.LIDMatrix},
		{"torus_config", l.torusFile(uses(named.Torus2QoS)), true, &files.Torus},
	} {
		if input.used && input.path != "" {
			files = named.Files{}
			*input.as = l.watch(input.path)
			l.readRoutingFile(input.option, input.path, files)
		}
	}
	l.limitLanes(uses("nue"))
}

func (l *loader) torusFile(used bool) string {
	const base = "torus-2QoS.conf"
	if !used {
		return ""
	}
	return l.locate(l.TorusConfig, base, l.isNamed(&l.TorusConfig, base))
}

// readRoutingFile uses all of the one file in files, or none of it.
func (l *loader) readRoutingFile(option, path string, files named.Files) {
	with := l.Routing
	_, err := os.Stat(path)
	if err == nil {
		err = named.ReadInputs(&with, files)
	}
	if err == nil {
		l.Routing = with
	} else if group := l.portGroupAt(err); group != "" {
		l.Summary.note(fmt.Sprintf("%s names the port group %.40q, and heddle has no port groups, so routing does without %s", path, group, option))
	} else {
		l.skipFile(option, err)
	}
}

// portGroupAt returns the word at which a list of GUIDs failed, if NVIDIA's SM would take it for a port group.
func (l *loader) portGroupAt(err error) string {
	at, placed := errors.AsType[*textfile.Error](err)
	if !placed || !slices.ContainsFunc(l.foreign, func(v foreignValue) bool { return v.key == portGroupsKey && !v.of.isOff(v.value) }) {
		return ""
	}
	file, _ := textfile.Read(at.File, textfile.DefaultLimit) // what cannot be read names no group
	for line, words := range file.Entries() {
		if line == at.Line && unicode.IsLetter(rune(words[0][0])) {
			return words[0]
		}
	}
	return ""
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
	limits = slices.DeleteFunc(limits, func(n int) bool { return n == 0 })
	if len(limits) > 0 {
		l.Routing.Lanes = slices.Min(limits)
	}
}
