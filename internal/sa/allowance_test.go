package sa

import (
	"testing"
	"time"

	"github.com/heddle-fabric/heddle/iba"
)

func TestFloodsOfTablesShareOneRate(t *testing.T) {
	const table, seconds = 8 << 20, 60
	for _, flooders := range []int{1, fullRates, 100} {
		var a allowance
		start, free, sent := time.Unix(1, 0), make([]time.Time, flooders), 0
		now := start
		for ; now.Sub(start) < 2*seconds*time.Second; now = now.Add(10 * time.Millisecond) {
			for i := range free {
				if free[i].After(now) {
					continue
				}
				free[i] = now.Add(a.spend(iba.LID(2+i), table, time.Millisecond, now))
				if now.Sub(start) >= seconds*time.Second {
					sent += table
				}
			}
		}
		if got, want := sent/seconds, min(flooders, fullRates)*tableRate; got < want*9/10 || got > want*11/10 {
			t.Errorf("%d flooders get %d MiB a second, want %d", flooders, got>>20, want>>20)
		}
		if wait := a.spend(1, 1<<20, time.Millisecond, now); wait > 0 {
			t.Errorf("beside %d flooders, a host waits %v for its second table", flooders, wait)
		}
	}
}

func TestTablesThatFindNothingCostTheirTime(t *testing.T) {
	var a allowance
	if got, want := a.spend(1, 0, time.Second, time.Unix(1, 0)), tableShare*time.Second-tableBurst; got != want {
		t.Errorf("the wait is %v, want %v", got, want)
	}
}
