package named

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/plan/route"
)

// A cell is a place in a torus.
type cell [3]int

// A grid gives each switch its cell. A mesh is taken for a torus that lacks links.
type grid struct {
	*steering
	radix  [3]int
	cellOf []cell
	placed []bool
	holder []int32 // by cell, or none
	budget int     // of placements, since a miscabled fabric can make the search long
}

// newGrid places the switches: those in known where they were, and otherwise from a seed.
func newGrid(g *steering, conf *route.Torus, known map[iba.GUID]cell) (*grid, error) {
	t := &grid{
		steering: g, radix: conf.Radix, cellOf: make([]cell, g.Size()), placed: make([]bool, g.Size()),
		holder: slices.Repeat([]int32{none}, conf.Radix[0]*conf.Radix[1]*conf.Radix[2]), budget: 10_000 + 4*g.Size(),
	}
	if len(known) == 0 {
		known = t.seed(conf.Seeds)
		if known == nil {
			return nil, errors.New("the fabric has all the switches of no seed in the torus configuration")
		}
	}
	misfit := fmt.Errorf("the switches are not cabled as the %dx%dx%d torus that is configured", t.radix[0], t.radix[1], t.radix[2])
	for s, v := range g.Switches {
		if at, ok := known[v.GUID]; ok && !t.fits(int32(s), at) {
			return nil, misfit
		} else if ok {
			t.place(int32(s), at)
		}
	}
	if !t.placeRest() {
		return nil, misfit
	}
	return t, nil
}

// seed returns the cells of the first seed whose switches are all there.
func (t *grid) seed(seeds []route.TorusSeed) map[iba.GUID]cell {
	for _, seed := range seeds {
		var origin cell
		for dim := range origin {
			origin = t.shifted(origin, dim, -seed.Dateline[dim])
		}
		cells := map[iba.GUID]cell{seed.Switch: origin}
		for dim := range origin {
			cells[seed.Plus[dim]], cells[seed.Minus[dim]] = t.shifted(origin, dim, +1), t.shifted(origin, dim, -1)
		}
		delete(cells, 0)
		missing := func(guid iba.GUID) bool { return t.Number[t.f.ByNodeGUID(guid)] == none }
		if !slices.ContainsFunc(slices.Collect(maps.Keys(cells)), missing) {
			return cells
		}
	}
	return nil
}

func (t *grid) shifted(c cell, dim, steps int) cell {
	c[dim] = ((c[dim]+steps)%t.radix[dim] + t.radix[dim]) % t.radix[dim]
	return c
}

// slot holds the switch in a cell, or none.
func (t *grid) slot(c cell) *int32 { return &t.holder[(c[0]*t.radix[1]+c[1])*t.radix[2]+c[2]] }

func (t *grid) place(s int32, at cell) { *t.slot(at), t.cellOf[s], t.placed[s] = s, at, true }

// dimension returns the one in which two cells are neighbours, or none.
func (t *grid) dimension(a, b cell) int {
	for dim := range a {
		if a[dim] != b[dim] {
			if t.shifted(a, dim, +1) == b || t.shifted(a, dim, -1) == b {
				return dim
			}
			break
		}
	}
	return none
}

// fits reports whether a cell is free, and next to all of a switch's neighbours that are placed.
func (t *grid) fits(s int32, at cell) bool {
	return *t.slot(at) == none &&
		!slices.ContainsFunc(t.links[s], func(link int32) bool { return t.placed[t.to(link)] && t.dimension(at, t.cellOf[t.to(link)]) == none })
}

// placeRest places the switch with the fewest choices, then the others, and backs out of a wrong choice.
func (t *grid) placeRest() bool {
	next, choices := int32(none), []cell(nil)
	for s := int32(0); int(s) < t.Size() && (next == none || len(choices) > 1); s++ {
		if cells, touches := t.choices(s); touches && (next == none || len(cells) < len(choices)) {
			next, choices = s, cells
		}
	}
	if next == none {
		return !slices.Contains(t.placed, false)
	}
	for _, at := range choices {
		t.budget--
		if t.budget < 0 {
			break
		}
		t.place(next, at)
		if t.placeRest() {
			return true
		}
		*t.slot(at), t.placed[next] = none, false
	}
	return false
}

// choices lists where a switch fits, if it is not placed but touches one that is.
func (t *grid) choices(s int32) (cells []cell, touches bool) {
	if t.placed[s] {
		return nil, false
	}
	anchor := slices.IndexFunc(t.links[s], func(link int32) bool { return t.placed[t.to(link)] })
	if anchor < 0 {
		return nil, false
	}
	for dim := range t.radix {
		for _, step := range [...]int{+1, -1} {
			if at := t.shifted(t.cellOf[t.to(t.links[s][anchor])], dim, step); t.fits(s, at) && !slices.Contains(cells, at) {
				cells = append(cells, at)
			}
		}
	}
	return cells, true
}
