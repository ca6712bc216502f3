package campaign

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"time"
)

// diaryLines bounds a diary, so that a month's does not grow.
const diaryLines = 1500

// A diary is the latest events and the managers' logs, on one time line.
type diary struct {
	began time.Time
	mu    sync.Mutex
	lines []diaryLine
	// masters are those that last said so, and rivalry is when there were last two.
	masters map[string]bool
	rivalry time.Time
}

type diaryLine struct {
	at        time.Duration
	who, text string
}

func newDiary() *diary { return &diary{began: time.Now(), masters: map[string]bool{}} }

func (d *diary) logger(who string) *slog.Logger { return slog.New(diarist{d, who}) }

func (d *diary) String() string {
	d.mu.Lock()
	defer d.mu.Unlock()
	var text strings.Builder
	for _, line := range d.lines {
		fmt.Fprintf(&text, "%12.6f %-5s %s\n", line.at.Seconds(), line.who, line.text)
	}
	return text.String()
}

// A diarist is a slog.Handler that keeps messages without their attributes.
type diarist struct {
	*diary
	who string
}

func (diarist) Enabled(context.Context, slog.Level) bool { return true }
func (d diarist) WithAttrs([]slog.Attr) slog.Handler     { return d }
func (d diarist) WithGroup(string) slog.Handler          { return d }

func (d diarist) Handle(_ context.Context, r slog.Record) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.lines = append(d.lines[max(len(d.lines)+1-diaryLines, 0):], diaryLine{r.Time.Sub(d.began), d.who, r.Message})
	if r.Message == "Entering MASTER state" {
		d.masters[d.who] = true
	}
	if len(d.masters) > 1 {
		d.rivalry = r.Time
	}
	if r.Message == "Entering STANDBY state" || r.Message == "Entering DISCOVERING state" {
		delete(d.masters, d.who)
	}
	return nil
}

func (d *diary) depose(who string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	delete(d.masters, who)
}

// hadRivalsSince reports whether two managers have been master at once.
func (d *diary) hadRivalsSince(then time.Time) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.rivalry.After(then)
}
