package plan

import (
	"testing"

	"github.com/heddle-fabric/heddle/internal/fabric/topo"
	"github.com/heddle-fabric/heddle/internal/plan/route"
)

// BenchmarkRepair times what the manager waits for before its first write: the repair and its check.
func BenchmarkRepair(b *testing.B) {
	for _, spec := range []string{"fattree3:36,12", "fattree3:56"} {
		b.Run(spec, func(b *testing.B) {
			whole := addressed(spec)
			for _, lost := range []string{"spine3-7", "core3-2", "leaf3-4:30"} {
				b.Run(lost, func(b *testing.B) {
					f := whole.Clone()
					if port := must(topo.Find(whole, lost)); port.Num == 0 {
						f.Remove(port.Node)
					} else {
						f.Unlink(port)
					}
					for b.Loop() {
						b.StopTimer()
						router := NewRouter(route.Options{})
						must(router.Route(whole))
						b.StartTimer()
						must(router.Repair(f))
					}
				})
			}
		})
	}
}
