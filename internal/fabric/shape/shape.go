// Package shape generates fabrics from short descriptions such as
// "fattree:648" or "torus:6,6,6,4,cut=0.02,shuffle,seed=7". Equal descriptions
// give equal fabrics. It does no I/O.
package shape

import (
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/heddle-fabric/heddle/internal/fabric"
)

const (
	maxLIDs  = 49151
	maxRadix = 254
	// maxPorts bounds the memory that a description can ask for.
	maxPorts = 1 << 20
)

// A kind is one family of fabrics.
type kind struct {
	name, sizes string // sizes in brackets are optional
	least, most int    // how many sizes it takes
	draw        func(b *blueprint, size [4]int) error
	flat        bool // it has no leaves and spines
}

var kinds = [...]kind{
	{"fattree", "HOSTS", 1, 1, fatTree, false},
	{"fattree2", "RADIX[,LEAVES]", 1, 2, fatTree2, false},
	{"fattree3", "RADIX[,PODS]", 1, 2, fatTree3, false},
	{"rail", "SERVERS[,RAILS[,RADIX]]", 1, 3, rail, false},
	{"director", "CHASSIS,EDGES", 2, 2, director, false},
	{"twotrees", "LEAVES,LINKS", 2, 2, twoTrees, false},
	{"islands", "ISLANDS,LEAVES,CORES", 3, 3, islands, false},
	{"torus", "X,Y,Z,HOSTS", 4, 4, torus, true},
	{"mesh", "X,Y,Z,HOSTS", 4, 4, mesh, true},
	{"dragonfly+", "GROUPS,RADIX", 2, 2, dragonflyPlus, false},
	{"random", "SWITCHES,DEGREE,HOSTS", 3, 3, randomGraph, true},
}

// Usage lists the shapes with the sizes that each takes.
func Usage() []string {
	var forms []string
	for _, k := range kinds {
		forms = append(forms, k.name+":"+k.sizes)
	}
	return forms
}

func kindOf(spec string) (k kind, args string, ok bool) {
	name, args, found := strings.Cut(spec, ":")
	for _, k := range kinds {
		if found && strings.EqualFold(name, k.name) {
			return k, args, true
		}
	}
	return kind{}, "", false
}

// Known reports whether spec starts with the name of a shape and a colon.
func Known(spec string) bool {
	_, _, ok := kindOf(spec)
	return ok
}

// Generate builds the fabric that spec describes. Its first node, H-0, is the origin.
func Generate(spec string) (*fabric.Fabric, error) {
	k, args, ok := kindOf(spec)
	if !ok {
		return nil, fmt.Errorf("%q is none of %s", spec, strings.Join(Usage(), " "))
	}
	f, err := k.generate(args)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", spec, err)
	}
	return f, nil
}

func (k kind) generate(args string) (*fabric.Fabric, error) {
	req, err := k.parse(args)
	if err != nil {
		return nil, err
	}
	b := &blueprint{request: req, rng: rand.New(rand.NewPCG(req.seed, 0))}
	var size [4]int
	copy(size[:], req.sizes)
	if err := k.draw(b, size); err != nil {
		return nil, err
	}
	if err := b.extend(); err != nil {
		return nil, err
	}
	b.cutTrunks(req.cut)
	return b.build(req.shuffle), nil
}

// fits refuses a design that no subnet could hold, before memory is spent on it.
func fits(hosts, switches, radix int) error {
	switch {
	case radix > maxRadix:
		return fmt.Errorf("needs switches of %d ports, and the limit is %d", radix, maxRadix)
	case hosts+switches > maxLIDs:
		return fmt.Errorf("%d hosts and %d switches need more than a subnet's %d LIDs", hosts, switches, maxLIDs)
	case switches*radix > maxPorts:
		return fmt.Errorf("has %d switch ports, and the limit is %d", switches*radix, maxPorts)
	}
	return nil
}
