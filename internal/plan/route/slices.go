package route

import (
	"slices"

	"github.com/heddle-fabric/heddle/internal/parallel"
)

func filled[T any](n int, value T) []T { return slices.Repeat([]T{value}, n) }

// sequence returns 0 to n-1.
func sequence(n int) []int32 {
	all := make([]int32, n)
	for i := range all {
		all[i] = int32(i)
	}
	return all
}

func count(b bool) int {
	if b {
		return 1
	}
	return 0
}

func eachInParallel[T any](items []T, do func(i int, item *T)) {
	parallel.Jobs(len(items), func() func(int) { return func(i int) { do(i, &items[i]) } })
}

func sum(counts []int32) (n int64) {
	for _, c := range counts {
		n += int64(c)
	}
	return n
}
