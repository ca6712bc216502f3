package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strings"

	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/fabric/topo"
	"github.com/heddle-fabric/heddle/internal/testkit"
)

// A subject is the fabric of one run, which both sides get alike.
type subject struct {
	spec   string
	seed   uint64
	fabric *fabric.Fabric
	hosts  []fabric.PortRef // the manager runs on the first
	text   string           // the topology file
}

func newSubject(spec string, seed uint64) (*subject, error) {
	s, seeded := &subject{spec: spec, seed: seed}, spec
	if _, err := os.Stat(spec); err != nil && !strings.Contains(spec, "seed=") {
		seeded = fmt.Sprintf("%s,seed=%d", spec, seed)
	}
	var err error
	s.fabric, err = topo.Load(seeded)
	if err != nil {
		return nil, err
	}
	for host := range s.fabric.Hosts() {
		s.hosts = append(s.hosts, host)
	}
	if len(s.hosts) < 4 {
		return nil, fmt.Errorf("%s has fewer than four hosts", spec)
	}
	var text strings.Builder
	err = topo.Write(&text, s.fabric)
	s.text = text.String()
	return s, err
}

// hostName is how SIM_HOST names the i-th host.
func (s *subject) hostName(i int) string { return s.fabric.Nodes[s.hosts[i].Node].Label }

func isWholeTree(spec string) bool {
	return strings.HasPrefix(spec, "fattree") && !strings.Contains(spec, "cut=")
}

// bestEngine is the OpenSM engine that routes the shape best without a credit loop, on one lane.
func (s *subject) bestEngine() string {
	switch {
	case isWholeTree(s.spec):
		return "ftree"
	case strings.HasPrefix(s.spec, "fattree"):
		return "sssp" // ftree refuses a tree with missing links
	case strings.HasPrefix(s.spec, "dragonfly"):
		return "minhop"
	}
	return "nue"
}

// random gives both sides the same choices.
func (s *subject) random() *rand.Rand { return rand.New(rand.NewPCG(s.seed, 0)) }

func (s *subject) topologyFile(t testkit.T) string {
	return testkit.WriteFile(t, "fabric.topo", s.text)
}
