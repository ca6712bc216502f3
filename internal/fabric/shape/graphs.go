package shape

import (
	"errors"
	"fmt"
)

func torus(b *blueprint, size [4]int) error { return b.grid(size, true) }
func mesh(b *blueprint, size [4]int) error  { return b.grid(size, false) }

func (b *blueprint) grid(size [4]int, wrap bool) error {
	x, y, z, hosts := size[0], size[1], size[2], size[3]
	if err := fits(x*y*z*hosts, x*y*z, 6+hosts); err != nil {
		return err
	}
	for i := range x * y {
		for _, sw := range b.addSwitches(fmt.Sprintf("t%d-%d-", i/y, i%y), z, 6+hosts) {
			b.addHosts(sw, hosts)
		}
	}
	for dim, step := range [3]int{y * z, z, 1} {
		length := size[dim]
		for sw := range b.switches {
			if at := sw / step % length; at+1 < length {
				b.trunks = append(b.trunks, trunk{sw, sw + step})
			} else if wrap && length > 2 {
				b.trunks = append(b.trunks, trunk{sw, sw - at*step})
			}
		}
	}
	return nil
}

// dragonflyPlus is groups of two-level trees, with the n-th spines of all groups fully joined.
func dragonflyPlus(b *blueprint, size [4]int) error {
	groups, radix := size[0], size[1]
	half := radix / 2
	if groups < 2 || groups > half+1 {
		return fmt.Errorf("radix %d joins 2 to %d groups", radix, half+1)
	}
	down, up := b.leafPorts(radix)
	if err := fits(groups*half*down, groups*(half+up), radix); err != nil {
		return err
	}
	spines := make([][]int, groups)
	for g := range spines {
		spines[g] = b.addSwitches(fmt.Sprintf("spine%d-", g), up, radix)
		b.tops = append(b.tops, spines[g]...)
	}
	for g := range spines {
		for _, leaf := range b.addSwitches(fmt.Sprintf("leaf%d-", g), half, radix) {
			b.addHosts(leaf, down)
			b.join(leaf, spines[g], 1)
		}
	}
	for g, here := range spines {
		for _, there := range spines[g+1:] {
			for i := range here {
				b.trunks = append(b.trunks, trunk{here[i], there[i]})
			}
		}
	}
	return nil
}

// randomGraph is a ring, which keeps it connected, with the other ports paired at random.
func randomGraph(b *blueprint, size [4]int) error {
	switches, degree, hosts := size[0], size[1], size[2]
	if switches < 2 || degree < 2 {
		return errors.New("needs 2 or more switches and a degree of 2 or more")
	}
	if err := fits(switches*hosts, switches, degree+hosts); err != nil {
		return err
	}
	var ends []int
	for _, sw := range b.addSwitches("r", switches, degree+hosts) {
		b.addHosts(sw, hosts)
		b.trunks = append(b.trunks, trunk{sw, (sw + 1) % switches})
		for range degree - 2 {
			ends = append(ends, sw)
		}
	}
	b.rng.Shuffle(len(ends), func(i, j int) { ends[i], ends[j] = ends[j], ends[i] })
	for ; len(ends) >= 2; ends = ends[2:] {
		if ends[0] != ends[1] {
			b.trunks = append(b.trunks, trunk{ends[0], ends[1]})
		}
	}
	return nil
}
