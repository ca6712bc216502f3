package fair

import (
	"fmt"
	"testing"
)

func push(q *Queue[byte, string], items ...string) (refused []string) {
	for _, item := range items {
		if !q.Push(item[0], item) {
			refused = append(refused, item)
		}
	}
	return refused
}

func TestSendersTakeTurnsWithinTheLimits(t *testing.T) {
	q := New[byte, string](Limits{Each: 3, Total: 4, Reserved: 2})
	refused := push(q, "a1", "a2", "a3", "a4", "b1", "b2", "b3", "c1")
	first, rest := q.Take(make([]string, 0, 2)), q.Take(make([]string, 0, 9))
	if got, want := fmt.Sprint(refused, first, rest, q.Len(), len(q.lines)), "[a4 b3] [a1 b1] [c1 a2 b2 a3] 0 0"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestAHeldSenderIsPassedOver(t *testing.T) {
	q := New[byte, string](Limits{Each: 9, Total: 9})
	push(q, "a1", "a2", "b1", "b2", "b3")
	_, first, _ := q.Hold(t.Context())
	_, second, _ := q.Hold(t.Context())
	push(q, "a3")
	meanwhile, discarded := q.Take(make([]string, 0, 9)), q.Discard('b')
	q.Release('a')
	q.Release('b')
	if got, want := fmt.Sprint(first, " ", second, meanwhile, discarded, q.Take(make([]string, 0, 9))), "a1 b1[] 2 [a2 a3]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
