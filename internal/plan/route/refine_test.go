package route

import (
	"math"
	"testing"
)

func TestCheapestTakesTheFirstLinkThatBeatsTheLimit(t *testing.T) {
	inf := float32(math.Inf(1))
	links := []link{{0, 0}, {1, 1}, {2, 2}}
	price := []float32{1e-6, 1e-6, 1e-6}
	for _, c := range []struct {
		beyond []float32
		limit  float32
		want   int
	}{
		{[]float32{3, 2, 0}, inf, 2},
		{[]float32{inf, 2, 2}, inf, 1},
		{[]float32{inf, inf, inf}, inf, none},
		{[]float32{1, 0, 1}, 1e-6, none},
	} {
		got := cheapest(links, price, c.beyond, c.limit)
		if got.place() != c.want || c.want != none && got.cost() != price[c.want]+c.beyond[c.want] {
			t.Errorf("of %v below %v: link %d at %v, want link %d", c.beyond, c.limit, got.place(), got.cost(), c.want)
		}
	}
}
