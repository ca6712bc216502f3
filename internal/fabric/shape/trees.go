package shape

import (
	"cmp"
	"errors"
	"fmt"
)

// commonRadix is the switch size that fatTree prefers over a third level or larger switches.
const commonRadix = 36

func ceilDiv(a, b int) int { return (a + b - 1) / b }

// fatTree is a tree for any number of hosts. Its last leaf and pod may be part full.
func fatTree(b *blueprint, size [4]int) error {
	hosts, radix := size[0], cmp.Or(b.radix, 4)
	onTwoLevels := func() int {
		down, _ := b.leafPorts(radix)
		return radix * down
	}
	for b.radix == 0 && (radix < commonRadix && onTwoLevels() < hosts || onTwoLevels()*(radix/2) < hosts) {
		radix += 2
	}
	if most := onTwoLevels() * (radix / 2); most < hosts {
		return fmt.Errorf("three levels of radix %d hold %d hosts", radix, most)
	}
	return b.evenTree(radix, hosts, hosts > onTwoLevels())
}

func fatTree2(b *blueprint, size [4]int) error {
	radix := size[0]
	leaves := cmp.Or(size[1], radix)
	if radix < 2 || leaves > radix {
		return errors.New("needs a radix of 2 or more, and no more leaves than that")
	}
	down, up := b.leafPorts(radix)
	if err := fits(leaves*down, leaves+up, radix); err != nil {
		return err
	}
	b.tops = b.cluster("spine", "leaf", leaves, radix)
	return nil
}

func fatTree3(b *blueprint, size [4]int) error {
	radix := size[0]
	pods := cmp.Or(size[1], radix)
	if radix < 2 || pods > radix {
		return errors.New("needs a radix of 2 or more, and no more pods than that")
	}
	down, _ := b.leafPorts(radix)
	return b.evenTree(radix, pods*(radix/2)*down, true)
}

// evenTree fills one leaf after the other.
func (b *blueprint) evenTree(radix, hosts int, threeLevels bool) error {
	down, _ := b.leafPorts(radix)
	leaves, err := b.tree(radix, hosts, ceilDiv(hosts, down), threeLevels)
	for i, leaf := range leaves {
		b.addHosts(leaf, min(down, hosts-i*down))
	}
	return err
}

// rail is a GPU cluster in which the n-th adapters of a group of servers share
// a leaf. On three levels the leaves of one rail also share pods.
func rail(b *blueprint, size [4]int) error {
	servers, rails, radix := size[0], cmp.Or(size[1], 8), cmp.Or(size[2], 64)
	down, _ := b.leafPorts(radix)
	if radix < 2 || ceilDiv(servers, down)*rails > radix*(radix/2) {
		return fmt.Errorf("too large for three levels of radix %d", radix)
	}
	groups := ceilDiv(servers, down)
	leaves, err := b.tree(radix, servers*rails, groups*rails, groups*rails > radix)
	if err != nil {
		return err
	}
	for server := range servers {
		for r := range rails {
			b.hosts = append(b.hosts, host{leaves[r*groups+server/down], fmt.Sprintf("gpu%d mlx5_%d", server, r)})
		}
	}
	return nil
}

// tree draws the switches of a tree with room for hosts, non-blocking above the leaves, and returns its leaves.
func (b *blueprint) tree(radix, hosts, leafCount int, threeLevels bool) ([]int, error) {
	half := radix / 2
	_, up := b.leafPorts(radix)
	if !threeLevels {
		cables := parallelCables(radix, up, leafCount)
		if err := fits(hosts, leafCount+up/cables, radix); err != nil {
			return nil, err
		}
		b.tops = b.addSwitches("spine", up/cables, radix)
		leaves := b.addSwitches("leaf", leafCount, radix)
		for _, leaf := range leaves {
			b.join(leaf, b.tops, cables)
		}
		return leaves, nil
	}

	pods := ceilDiv(leafCount, half)
	cables := parallelCables(radix, half, pods)
	if err := fits(hosts, leafCount+pods*up+up*half/cables, radix); err != nil {
		return nil, err
	}
	cores := make([][]int, up)
	for plane := range cores {
		cores[plane] = b.addSwitches(fmt.Sprintf("core%d-", plane), half/cables, radix)
		b.tops = append(b.tops, cores[plane]...)
	}
	var leaves []int
	for pod := range pods {
		spines := b.addSwitches(fmt.Sprintf("spine%d-", pod), up, radix)
		for _, leaf := range b.addSwitches(fmt.Sprintf("leaf%d-", pod), min(half, leafCount-len(leaves)), radix) {
			b.join(leaf, spines, 1)
			leaves = append(leaves, leaf)
		}
		for plane, spine := range spines {
			b.join(spine, cores[plane], cables)
		}
	}
	return leaves, nil
}

// parallelCables is how many of its cables up each of the switches below can run to one
// top switch, so that the top level needs the fewest switches.
func parallelCables(radix, up, below int) int {
	cables := up
	for cables > 1 && (up%cables != 0 || cables*below > radix) {
		cables--
	}
	return cables
}
