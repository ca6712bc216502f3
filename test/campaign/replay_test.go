package campaign

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/heddle-fabric/heddle/internal/fabric"
)

// A packet is a MAD that a manager or a host has sent.
type packet struct {
	at      time.Duration
	from    fabric.PortRef
	content string
}

func (w *world) notePacket(from fabric.PortRef, data []byte) {
	if w.replayed {
		w.packets = append(w.packets, packet{time.Since(w.diary.began), from, string(data)})
	}
}

func TestASeedGivesTheSamePacketsEachTime(t *testing.T) {
	draws := []func(dice) site{drawSite, drawSite, drawThreeManagers, drawChronic}
	eachSeed(t, max(*seeds/2, min(*seeds, len(draws))), func(t *testing.T, seed uint64) {
		var runs [2]*world
		for i := range runs {
			synctest.Test(t, func(t *testing.T) {
				runs[i] = play(t, seed, func(d dice) site {
					s := draws[seed%uint64(len(draws))](d)
					s.replayed = true
					return s
				})
			})
		}
		a, b := runs[0].packets, runs[1].packets
		for i := range min(len(a), len(b)) {
			if a[i] != b[i] {
				t.Fatalf("packet %d is %v, and then %v\n%s", i, a[i], b[i], runs[0].diary)
			}
		}
		if len(a) != len(b) || len(a) == 0 {
			t.Errorf("%d packets were sent, and then %d", len(a), len(b))
		}
	})
}

func (p packet) String() string {
	return fmt.Sprintf("%x from %v at %v", p.content, p.from, p.at)
}
