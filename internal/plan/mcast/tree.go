package mcast

import (
	"iter"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
)

const (
	// treeCount is how many spanning trees the MLIDs are spread over.
	treeCount = 256
	// The first MLIDs, which the broadcast groups get, have a tree each. Later ones
	// share theirs with the rest of their block, so that one write serves them all.
	ownTrees = 16
)

// A Tree gives, by node, each switch's port toward the root, and 0 for the root.
type Tree []uint8

// Above yields the ports by which a switch and those above it lead to the root.
func (t Tree) Above(f *fabric.Fabric, sw fabric.NodeIndex) iter.Seq[fabric.PortRef] {
	return func(yield func(fabric.PortRef) bool) {
		for steps := 0; steps < len(t) && int(sw) < len(t) && t[sw] != 0 && int(t[sw]) < len(f.Nodes[sw].Ports); steps++ {
			up := fabric.PortRef{Node: sw, Num: t[sw]}
			sw = f.Port(up).Peer.Node
			if sw == 0 || !yield(up) {
				return
			}
		}
	}
}

// Trees keeps the spanning trees of one routing. It is for one goroutine.
type Trees struct {
	grow  func(k int) []uint8
	grown [treeCount]Tree
}

// NewTrees returns the trees that grow makes, as plan.Routing.Tree does.
func NewTrees(grow func(k int) []uint8) *Trees { return &Trees{grow: grow} }

// For returns the tree that an MLID's forwarding is a part of.
func (t *Trees) For(mlid iba.LID) Tree {
	k := int(mlid - iba.MinMulticastLID)
	if k >= ownTrees {
		k = (ownTrees + k/iba.MFTBlockSize) % treeCount
	}
	if t.grown[k] == nil {
		t.grown[k] = t.grow(k)
	}
	return t.grown[k]
}
