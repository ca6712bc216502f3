package shape

import (
	"cmp"
	"errors"
	"fmt"
)

// commonRadix is the switch size that fatTree prefers over a third level or larger switches.
const commonRadix = 36

func ceilDiv(a, b int) int { return (a + b - 1) / b }

// fatTree is a non-blocking tree for any number of hosts. Its last leaf and pod may be part full.
func fatTree(b *blueprint, size [4]int) error {
	hosts, half := size[0], 2
	for half < commonRadix/2 && 2*half*half < hosts {
		half++
	}
	for 2*half*half*half < hosts {
		half++
	}
	return b.evenTree(2*half, hosts, hosts > 2*half*half)
}

func fatTree2(b *blueprint, size [4]int) error {
	radix := size[0]
	leaves := cmp.Or(size[1], radix)
	if radix < 2 || leaves > radix {
		return errors.New("needs a radix of 2 or more, and no more leaves than that")
	}
	half := radix / 2
	if err := fits(leaves*half, leaves+half, radix); err != nil {
		return err
	}
	spines := b.addSwitches("spine", half, radix)
	for _, leaf := range b.addSwitches("leaf", leaves, radix) {
		b.addHosts(leaf, half)
		b.join(leaf, spines, 1)
	}
	return nil
}

func fatTree3(b *blueprint, size [4]int) error {
	radix := size[0]
	pods := cmp.Or(size[1], radix)
	if radix < 2 || pods > radix {
		return errors.New("needs a radix of 2 or more, and no more pods than that")
	}
	return b.evenTree(radix, pods*(radix/2)*(radix/2), true)
}

// evenTree fills one leaf after the other.
func (b *blueprint) evenTree(radix, hosts int, threeLevels bool) error {
	half := radix / 2
	leaves, err := b.tree(radix, hosts, ceilDiv(hosts, half), threeLevels)
	for i, leaf := range leaves {
		b.addHosts(leaf, min(half, hosts-i*half))
	}
	return err
}

// rail is a GPU cluster in which the n-th adapters of a group of servers share
// a leaf. On three levels the leaves of one rail also share pods.
func rail(b *blueprint, size [4]int) error {
	servers, rails, radix := size[0], cmp.Or(size[1], 8), cmp.Or(size[2], 64)
	half := radix / 2
	if half < 1 || ceilDiv(servers, half)*rails > radix*half {
		return fmt.Errorf("too large for three levels of radix %d", radix)
	}
	groups := ceilDiv(servers, half)
	leaves, err := b.tree(radix, servers*rails, groups*rails, groups*rails > radix)
	if err != nil {
		return err
	}
	for server := range servers {
		for r := range rails {
			b.hosts = append(b.hosts, host{leaves[r*groups+server/half], fmt.Sprintf("gpu%d mlx5_%d", server, r)})
		}
	}
	return nil
}

// tree draws the switches of a non-blocking tree with room for hosts, and returns its leaves.
func (b *blueprint) tree(radix, hosts, leafCount int, threeLevels bool) ([]int, error) {
	half := radix / 2
	if !threeLevels {
		cables := parallelCables(radix, leafCount)
		if err := fits(hosts, leafCount+half/cables, radix); err != nil {
			return nil, err
		}
		spines := b.addSwitches("spine", half/cables, radix)
		leaves := b.addSwitches("leaf", leafCount, radix)
		for _, leaf := range leaves {
			b.join(leaf, spines, cables)
		}
		return leaves, nil
	}

	pods := ceilDiv(leafCount, half)
	cables := parallelCables(radix, pods)
	if err := fits(hosts, leafCount+pods*half+half*half/cables, radix); err != nil {
		return nil, err
	}
	cores := make([][]int, half)
	for plane := range cores {
		cores[plane] = b.addSwitches(fmt.Sprintf("core%d-", plane), half/cables, radix)
	}
	var leaves []int
	for pod := range pods {
		spines := b.addSwitches(fmt.Sprintf("spine%d-", pod), half, radix)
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

// parallelCables is how many cables each of the switches below can run to one
// top switch, so that the top level needs the fewest switches.
func parallelCables(radix, below int) int {
	cables := radix / 2
	for cables > 1 && (radix/2%cables != 0 || cables*below > radix) {
		cables--
	}
	return cables
}
