package qos

import (
	"math"
	"strings"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/plan/partition"
	"github.com/heddle-fabric/heddle/internal/textfile"
)

const (
	// maxRules bounds the work of a path query, which tries each rule in turn.
	maxRules = 1 << 14
	// MaxFileSize has room to list every port of a subnet several times.
	MaxFileSize = 4 << 20
)

type parser struct {
	partitions *partition.Policy
	groups     map[string]*portGroup
	levels     map[string]*Level
	Rules
}

// Parse reads a qos-policy.conf, whose port groups may name partitions. Errors
// are of type *textfile.Error.
func Parse(file textfile.File, partitions *partition.Policy) (*Rules, error) {
	root, err := outline(file)
	if err != nil {
		return nil, err
	}
	p := &parser{partitions, map[string]*portGroup{}, map[string]*Level{}, Rules{File: file.Name}}
	// Sections may come in any order. Names are needed first, and full rules beat ULP rules.
	for _, step := range []struct {
		section string
		read    func(*block) error
	}{
		{"port-groups", each(p.portGroup)},
		{"qos-levels", each(p.level)},
		{"qos-setup", each(each(p.setupScope))},
		{"qos-match-rules", each(p.matchRule)},
		{"qos-ulps", p.ulps},
	} {
		for _, section := range root.blocks {
			if section.keyword() == step.section {
				if err := step.read(section); err != nil {
					return nil, err
				}
			}
		}
	}
	if named := p.levels["default"]; named != nil {
		p.fallback = named
	}
	switch {
	case p.fallback == nil:
		return nil, root.errorf(`the policy has no default: add a qos-level named DEFAULT, or "default : 0" under qos-ulps`)
	case len(p.rules) > maxRules:
		return nil, root.errorf("more than the limit of %d rules", maxRules)
	}
	return &p.Rules, nil
}

// each reads a block that holds only other blocks.
func each(read func(*block) error) func(*block) error {
	return func(outer *block) error {
		for _, inner := range outer.blocks {
			if err := read(inner); err != nil {
				return err
			}
		}
		return outer.read(nil)
	}
}

func ignore(piece) error { return nil }

func keep(into *piece) func(piece) error {
	return func(value piece) error {
		*into = value.unquoted()
		return nil
	}
}

// define gives a block's result its name, which must be there and be new.
func define[T any](known map[string]*T, b *block, name piece, v *T) error {
	switch {
	case name.text == "":
		return b.errorf("%s has no name", b.keyword())
	case known[name.keyword()] != nil:
		return name.errorf("there is already a %s named %v", b.keyword(), name)
	}
	known[name.keyword()] = v
	return nil
}

func (p *parser) portGroup(b *block) error {
	g := &portGroup{names: map[portName]bool{}}
	var name piece
	err := b.read(readers{
		"name":      keep(&name),
		"use":       ignore,
		"port-guid": func(v piece) error { return v.spans(&g.guids, math.MaxUint64) },
		"pkey":      func(v piece) error { return v.keys(&g.keys) },
		"port-name": g.addNames,
		"node-type": g.addTypes,
		"partition": func(v piece) error {
			for _, item := range v.list() {
				part := p.partitions.Named(item.unquoted().text)
				if part == nil {
					return item.errorf("there is no partition named %v", item)
				}
				g.keys = append(g.keys, span{uint64(part.Key), uint64(part.Key)})
			}
			return nil
		},
	}, "name")
	if err != nil {
		return err
	}
	g.guids, g.keys = merged(g.guids), merged(g.keys)
	return define(p.groups, b, name, g)
}

func (g *portGroup) addNames(value piece) error {
	for _, item := range value.list() {
		text := item.unquoted().text
		slash := strings.LastIndexByte(text, '/')
		digits, isPort := strings.CutPrefix(strings.ToUpper(text[slash+1:]), "P")
		num, err := textfile.Number(digits, 0, 254)
		if slash < 1 || !isPort || err != nil {
			return item.errorf("%v is not a port name such as \"node1 HCA-1/P1\"", item)
		}
		g.names[portName{text[:slash], uint8(num)}] = true
	}
	return nil
}

func (g *portGroup) addTypes(value piece) error {
	for _, item := range value.list() {
		switch item.keyword() {
		case "ca":
			g.types = append(g.types, iba.NodeCA)
		case "switch":
			g.types = append(g.types, iba.NodeSwitch)
		case "router":
			g.types = append(g.types, iba.NodeRouter)
		case "all":
			g.types = append(g.types, iba.NodeCA, iba.NodeSwitch, iba.NodeRouter)
		case "self":
			g.manager = true
		default:
			return item.errorf("unknown node type %v: expected CA, SWITCH, ROUTER, SELF or ALL", item)
		}
	}
	return nil
}

// code reads a small number, and notes that it was given unless given is nil.
func code[T ~uint8](into *T, given *bool, low, high uint64) func(piece) error {
	return func(value piece) error {
		n, err := value.number(low, high)
		*into = T(n)
		if given != nil {
			*given = true
		}
		return err
	}
}

// limit says which code to write where read refuses an MTU or a rate that is given as a quantity.
func limit(kind string, read func(piece) error) func(piece) error {
	return func(value piece) error {
		err := read(value)
		if meant := partition.MeantCode(kind, value.text); err != nil && meant != 0 {
			return value.errorf("%s-limit takes a code, not %v: write %[1]s-limit: %[3]d", kind, value, meant)
		}
		return err
	}
}

func (p *parser) level(b *block) error {
	l := &Level{}
	var name piece
	err := b.read(readers{
		"name":        keep(&name),
		"use":         ignore,
		"sl":          code(&l.SL, &l.HasSL, 0, 15),
		"mtu-limit":   limit("mtu", code(&l.MTULimit, nil, 1, 5)),
		"rate-limit":  limit("rate", code(&l.RateLimit, nil, 2, 25)),
		"packet-life": code(&l.PacketLife, &l.HasPacketLife, 0, 63),
		"pkey":        func(v piece) error { return v.keys(&l.keys) },
		"path-bits":   func(v piece) error { return v.spans(&l.pathBits, 127) },
	}, "name", "sl", "mtu-limit", "rate-limit", "packet-life")
	if err != nil {
		return err
	}
	l.Name, l.keys, l.pathBits = name.text, merged(l.keys), merged(l.pathBits)
	return define(p.levels, b, name, l)
}

// setupScope checks the field names of a scope. As with OpenSM, tables come from the options.
func (p *parser) setupScope(b *block) error {
	p.HasSetup = true
	if b.keyword() == "vlarb-scope" {
		return b.read(readers{"group": ignore, "across": ignore, "vlarb-high": ignore, "vlarb-low": ignore, "vl-high-limit": ignore})
	}
	return b.read(readers{"group": ignore, "across": ignore, "across-from": ignore, "across-to": ignore, "from": ignore, "to": ignore, "sl2vl-table": ignore})
}

func (p *parser) matchRule(b *block) error {
	r := &rule{}
	groups := func(into *[]*portGroup) func(piece) error {
		return func(value piece) error {
			for _, item := range value.list() {
				g := p.groups[item.unquoted().keyword()]
				if g == nil {
					return item.errorf("there is no port-group named %v", item)
				}
				*into = append(*into, g)
			}
			return nil
		}
	}
	var level piece
	err := b.read(readers{
		"use":            ignore,
		"source":         groups(&r.sources),
		"destination":    groups(&r.destinations),
		"qos-class":      func(v piece) error { return v.spans(&r.classes, 1<<12-1) },
		"service-id":     func(v piece) error { return v.spans(&r.services, math.MaxUint64) },
		"pkey":           func(v piece) error { return v.keys(&r.keys) },
		"qos-level-name": keep(&level),
	}, "qos-level-name")
	r.level = p.levels[level.keyword()]
	switch {
	case err != nil:
		return err
	case level.text == "":
		return b.errorf("qos-match-rule has no qos-level-name")
	case r.level == nil:
		return level.errorf("there is no qos-level named %v", level)
	}
	p.add(r)
	return nil
}

func (p *parser) add(r *rule) {
	r.classes, r.services, r.keys = merged(r.classes), merged(r.services), merged(r.keys)
	p.rules = append(p.rules, r)
}
