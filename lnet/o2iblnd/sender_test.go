package o2iblnd

import (
	"log/slog"
	"testing"
	"time"

	"github.com/heddle-fabric/heddle/lnet/selftest"
)

// TestLoadOnASoftwareAdapter has an adapter that moves the data in its caller's time.
func TestLoadOnASoftwareAdapter(t *testing.T) {
	const transfers, inFlight = 200, 8
	for _, direction := range []selftest.Direction{selftest.Write, selftest.Read} {
		t.Run(direction.String(), func(t *testing.T) {
			onFabric(t, func(t *testing.T, f *fabric) {
				f.slots, f.writeTime = buffers(MinQueueDepth), 10*time.Millisecond
				go selftest.NewServer(f.node(2, Config{Listen: true}), slog.New(slog.DiscardHandler)).Run(t.Context())
				start := time.Now()
				_, err := selftest.Run(t.Context(), f.node(1, Config{}), f.nid(2), selftest.Options{
					Direction: direction, Size: bulkSize, Count: transfers, Concurrency: inFlight,
					Timeout: 3 * inFlight * f.writeTime, // which a request misses if it is kept posting the others
				})
				if err != nil {
					t.Fatal(err)
				}
				if idle := time.Since(start) - transfers*f.writeTime; idle > 0 {
					t.Errorf("the link was idle for %v", idle)
				}
				if batches := f.bulkFlushes.Load(); batches > transfers*9/10 {
					t.Errorf("%d transfers went in %d batches", transfers, batches)
				}
			})
		})
	}
}
