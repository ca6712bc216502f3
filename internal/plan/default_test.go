package plan_test

import (
	"slices"
	"testing"

	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/fabric/topo"
	"github.com/heddle-fabric/heddle/internal/plan"
	"github.com/heddle-fabric/heddle/internal/plan/lid"
	"github.com/heddle-fabric/heddle/internal/plan/route"
	"github.com/heddle-fabric/heddle/internal/verify"
)

// The limits are those of OpenSM's dor, which has no credit loop on these.
func TestDefaultOnSmallTori(t *testing.T) {
	for spec, limit := range map[string]int{"torus:2,2,2,4": 64, "torus:3,3,3,4": 144, "torus:4,4,2,3": 216, "torus:4,4,4,4": 768} {
		t.Run(spec, func(t *testing.T) {
			must := func(r *plan.Routing, err error) *fabric.Routes {
				t.Helper()
				if err != nil {
					t.Fatal(err)
				}
				return r.Routes
			}
			whole, err := topo.Load(spec)
			if err != nil {
				t.Fatal(err)
			}
			if _, err := lid.Assign(whole, nil, lid.Options{}); err != nil {
				t.Fatal(err)
			}
			router := plan.NewRouter(route.Options{})
			first := must(router.Route(whole.Clone()))
			if got := verify.Quality(whole, first).MaxLoad; got > limit {
				t.Errorf("the busiest link carries %d host pairs, want at most %d", got, limit)
			}
			cut := whole.Clone()
			cut.Unlink(verify.Quality(whole, first).Busiest)
			for f, live := range map[*fabric.Fabric]*fabric.Routes{whole: first, cut: must(router.Repair(cut.Clone()))} {
				if adopted := must(plan.NewRouter(route.Options{}).Adopt(f.Clone(), live)); !slices.EqualFunc(adopted.LFT, live.LFT, slices.Equal) {
					t.Errorf("a restart moved routes (with a link cut: %v)", f == cut)
				}
			}
			must(router.Repair(whole.Clone()))
			if back, _ := router.Rebalance(); verify.Quality(whole, back.Routes).MaxLoad > limit {
				t.Error("the balance did not come back with the link")
			}
		})
	}
}
