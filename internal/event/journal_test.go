package event

import (
	"log/slog"
	"strings"
	"testing"
)

func TestEventsAreKeptWhenTheLogIsQuiet(t *testing.T) {
	var text strings.Builder
	journal := NewJournal()
	log := slog.New(journal.Handler(slog.NewTextHandler(&text, &slog.HandlerOptions{Level: slog.LevelError})))
	_, more := journal.After(0)

	log.Error("no event")
	log.With("node", "leaf\x1b[2J").Warn("link lost", "event", "link_down", "port", 7)

	events, _ := journal.After(0)
	if len(events) != 1 {
		t.Fatalf("kept %v, want one event", events)
	}
	if e := events[0]; e.Kind != "link_down" || e.Level != "warning" || e.Details["port"] != "7" || e.Details["node"] != `leaf\x1b[2J` {
		t.Errorf("kept %+v", e)
	}
	if got := text.String(); !strings.Contains(got, "no event") || strings.Contains(got, "link lost") {
		t.Errorf("the log holds %q, want the error alone", got)
	}
	select {
	case <-more:
	default:
		t.Error("a waiting reader was not woken")
	}
}

func TestAfter(t *testing.T) {
	journal := NewJournal()
	const total = capacity + 10
	for range total {
		journal.add(Event{})
	}
	for after, first := range map[uint64]uint64{0: 11, 10: 11, 500: 501, total - 1: total, total + 1: 11} {
		events, _ := journal.After(after)
		if events[0].Seq != first || events[len(events)-1].Seq != total || len(events) != int(total-first+1) {
			t.Errorf("After(%d) gives %d events from %d on, want those from %d on", after, len(events), events[0].Seq, first)
		}
	}
}
