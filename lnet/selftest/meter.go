package selftest

import (
	"math"
	"math/bits"
	"sync"
	"time"
)

// Result is what a run measured.
type Result struct {
	Requests          int64         `json:"requests"`
	Bytes             int64         `json:"bytes"`
	Elapsed           time.Duration `json:"elapsed_ns"`
	RequestsPerSecond float64       `json:"requests_per_second"`
	BytesPerSecond    float64       `json:"bytes_per_second"`
	Latency           Latency       `json:"latency_ns"`
}

// Latency is the time from request to reply. Percentiles are within 1%.
type Latency struct {
	Min  time.Duration `json:"min"`
	P50  time.Duration `json:"p50"`
	P90  time.Duration `json:"p90"`
	P99  time.Duration `json:"p99"`
	P999 time.Duration `json:"p99.9"`
	Max  time.Duration `json:"max"`
}

// precision is how many of a latency's leading bits choose its bucket.
const precision = 8

// meter is a histogram, so that a run of any length takes the same memory.
type meter struct {
	start time.Time

	mu       sync.Mutex
	count    int64
	min, max time.Duration
	buckets  [(64 - precision) << precision]int64
}

func (m *meter) record(took time.Duration) {
	shift := max(bits.Len64(uint64(took))-precision, 0)
	m.mu.Lock()
	defer m.mu.Unlock()
	m.count++
	if m.count == 1 {
		m.min = took
	}
	m.min, m.max = min(m.min, took), max(m.max, took)
	m.buckets[shift<<precision|int(took>>shift)]++
}

func (m *meter) percentile(fraction float64) time.Duration {
	rank := int64(math.Ceil(fraction * float64(m.count)))
	for i, n := range m.buckets[:] {
		rank -= n
		if rank <= 0 {
			return max(time.Duration(i%(1<<precision))<<(i>>precision), m.min)
		}
	}
	return m.max
}

func (m *meter) result(size int) Result {
	m.mu.Lock()
	defer m.mu.Unlock()
	r := newResult(m.count, size, time.Since(m.start))
	r.Latency = Latency{m.min, m.percentile(.5), m.percentile(.9), m.percentile(.99), m.percentile(.999), m.max}
	return r
}

func newResult(requests int64, size int, elapsed time.Duration) Result {
	elapsed = max(elapsed, 1)
	rate := float64(requests) / elapsed.Seconds()
	return Result{Requests: requests, Bytes: requests * int64(size), Elapsed: elapsed, RequestsPerSecond: rate, BytesPerSecond: rate * float64(size)}
}
