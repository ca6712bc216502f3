package shape

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
)

// cluster draws a two-level tree with its hosts, and returns its spines.
func (b *blueprint) cluster(spinePrefix, leafPrefix string, leaves, radix int) []int {
	down, up := b.leafPorts(radix)
	spines := b.addSwitches(spinePrefix, up, radix)
	for _, leaf := range b.addSwitches(leafPrefix, leaves, radix) {
		b.addHosts(leaf, down)
		b.join(leaf, spines, 1)
	}
	return spines
}

// director is edge switches under chassis, each a two-level tree of line and
// spine chips. An edge switch's cables go to one line chip after the other.
func director(b *blueprint, size [4]int) error {
	chassis, edges, radix := size[0], size[1], cmp.Or(b.radix, commonRadix)
	down, up := b.leafPorts(radix)
	half, cables := radix/2, up/chassis
	if cables == 0 || edges*cables > radix*half {
		return fmt.Errorf("an edge switch has %d links up, and a chassis %d ports", up, radix*half)
	}
	if err := fits(edges*down, edges+chassis*(radix+half), radix); err != nil {
		return err
	}
	lines := make([][]int, chassis)
	for c := range lines {
		spines := b.addSwitches(fmt.Sprintf("chassis%d-spine", c), half, radix)
		lines[c], b.tops = b.addSwitches(fmt.Sprintf("chassis%d-line", c), radix, radix), append(b.tops, spines...)
		for _, line := range lines[c] {
			b.join(line, spines, 1)
		}
	}
	for e, edge := range b.addSwitches("edge", edges, radix) {
		b.addHosts(edge, down)
		for i := range chassis * cables {
			b.trunks = append(b.trunks, trunk{edge, lines[i/cables][(e*cables+i%cables)%radix]})
		}
	}
	return nil
}

// twoTrees is two clusters whose first spines are joined, by a cable each.
func twoTrees(b *blueprint, size [4]int) error {
	leaves, links, radix := size[0], size[1], cmp.Or(b.radix, commonRadix)
	down, up := b.leafPorts(radix)
	if leaves+ceilDiv(links, up) > radix {
		return fmt.Errorf("a spine has %d ports for its leaves and its links to the other cluster", radix)
	}
	if err := fits(2*leaves*down, 2*(leaves+up), radix); err != nil {
		return err
	}
	here, there := b.cluster("a-spine", "a-leaf", leaves, radix), b.cluster("b-spine", "b-leaf", leaves, radix)
	for i := range links {
		b.trunks = append(b.trunks, trunk{here[i%up], there[i%up]})
	}
	b.tops = slices.Concat(here, there)
	return nil
}

// islands is clusters under a thin core. The spines of an island take the core switches in turn, with a cable each.
func islands(b *blueprint, size [4]int) error {
	count, leaves, cores, radix := size[0], size[1], size[2], cmp.Or(b.radix, commonRadix)
	down, up := b.leafPorts(radix)
	if leaves >= radix || cores > up || count*ceilDiv(up, cores) > radix {
		return fmt.Errorf("an island has %d spines, each with a cable to a core, and a switch has %d ports", up, radix)
	}
	if err := fits(count*leaves*down, count*(leaves+up)+cores, radix); err != nil {
		return err
	}
	b.tops = b.addSwitches("core", cores, radix)
	for i := range count {
		for n, spine := range b.cluster(fmt.Sprintf("spine%d-", i), fmt.Sprintf("leaf%d-", i), leaves, radix) {
			b.trunks = append(b.trunks, trunk{spine, b.tops[n%cores]})
		}
	}
	return nil
}

// extend adds what a site gains over the years: storage on the top switches,
// and annexes, which are further switches with hosts under two leaves each.
// Switches get the ports that this takes.
func (b *blueprint) extend() error {
	if b.storage == 0 && b.annexes == 0 {
		return nil
	}
	var leaves []int
	for _, h := range b.hosts {
		leaves = append(leaves, h.sw)
	}
	leaves = slices.Compact(slices.Sorted(slices.Values(leaves)))
	if b.annexes > len(leaves) {
		return errors.New("there are more annexes than leaves")
	}
	const cables = 2 // to each of the two leaves
	each, radix := len(b.hosts)/len(leaves), b.switches[0].radix
	if err := fits(len(b.hosts)+b.annexes*each+b.storage*len(b.tops), len(b.switches)+b.annexes, radix+b.storage+2*cables); err != nil {
		return err
	}
	for i, annex := range b.addSwitches("annex", b.annexes, each+2*cables) {
		b.addHosts(annex, each)
		for _, leaf := range []int{leaves[2*i%len(leaves)], leaves[(2*i+1)%len(leaves)]} {
			b.switches[leaf].radix += cables
			b.join(annex, []int{leaf}, cables)
		}
	}
	for _, top := range b.tops {
		b.switches[top].radix += b.storage
		b.addHosts(top, b.storage)
	}
	return nil
}
