package logging

import (
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/heddle-fabric/heddle/iba"
)

func open(t *testing.T, options Options) (*Log, *slog.Logger) {
	t.Helper()
	l, err := Open(options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(l.Close)
	return l, slog.New(l.Handler())
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestLinesAndFlags(t *testing.T) {
	path := filepath.Join(t.TempDir(), "log")
	var console strings.Builder
	l, log := open(t, Options{Path: path, Console: &console})
	l.Tune("rail0", 0)
	log.With("node", "a\nb").Info("link \x1b[2Jdown\nforged", "event", "link")
	log.Debug("hidden")
	l.SetFlags(Errors)
	log.Info("hidden")
	log.Info("SUBNET UP")
	log.Error("broken")
	l.Flush()
	stamp := regexp.MustCompile(`(?m)^[A-Z][a-z]{2} \d\d \d\d:\d\d:\d\d \d{6} \[[0-9A-F]{4,}\] `)
	want := "0x02 -> rail0: link \\x1b[2Jdown\\nforged node=\"a\\nb\"\n0x80 -> rail0: SUBNET UP\n0x01 -> ERR 0000: rail0: broken\n"
	if got := stamp.ReplaceAllString(read(t, path), ""); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
	if got := console.String(); got != "rail0: SUBNET UP\nERR 0000: rail0: broken\n" {
		t.Errorf("the console has %q", got)
	}
}

func TestJSONHidesKeys(t *testing.T) {
	var out strings.Builder
	l, log := open(t, Options{Path: "stdout", Stdout: &out, JSON: true})
	log.Info("hello", "key", iba.Key(12345))
	l.Flush()
	var line struct{ Msg, Key string }
	if err := json.Unmarshal([]byte(out.String()), &line); err != nil || line.Msg != "hello" || line.Key != "(secret)" {
		t.Errorf("%s: %v", &out, err)
	}
}

func TestRotationAndReopeningLoseNothing(t *testing.T) {
	path := filepath.Join(t.TempDir(), "log")
	l, log := open(t, Options{Path: path})
	l.Tune("", 1)
	const lines = 1500
	for range lines {
		log.Info(strings.Repeat("x", 1000))
	}
	l.Flush()
	older, newer := read(t, path+".1"), read(t, path)
	if len(older) > megabyte || strings.Count(older+newer, "\n") != lines {
		t.Errorf("%d and %d bytes hold %d lines", len(older), len(newer), strings.Count(older+newer, "\n"))
	}
	if err := os.Rename(path, path+".old"); err != nil {
		t.Fatal(err)
	}
	l.Reopen()
	log.Info("fresh")
	l.Flush()
	if strings.Count(read(t, path), "\n") != 1 {
		t.Errorf("the reopened log has %d bytes", len(read(t, path)))
	}
}

func TestAStuckLogDropsAndCountsLinesButNoMilestone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reader, writer := io.Pipe()
		l, log := open(t, Options{Path: "stdout", Stdout: writer})
		const lines = 3 * queueLength
		for range lines {
			log.Info("routine")
		}
		log.Info("SUBNET UP")
		var out strings.Builder
		go io.Copy(&out, reader)
		synctest.Wait()
		writer.Close()
		kept, notice := strings.Count(out.String(), "routine"), fmt.Sprint(l.Dropped(), " lines were dropped")
		if kept+int(l.Dropped()) != lines || kept > queueLength || !strings.Contains(out.String(), "SUBNET UP") || !strings.Contains(out.String(), notice) {
			t.Errorf("%d lines were kept and %d dropped, and the log ends with %q", kept, l.Dropped(), out.String()[out.Len()-200:])
		}
	})
}

func TestSyslogGetsMilestones(t *testing.T) {
	t.Chdir(t.TempDir()) // a socket's path is short
	server, err := net.ListenPacket("unixgram", "syslog")
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	_, log := open(t, Options{Path: "log", Syslog: true, syslogSocket: "syslog"})
	log.Info("routine")
	log.Info("Entering MASTER state")
	server.SetReadDeadline(time.Now().Add(time.Minute))
	buf := make([]byte, 500)
	n, _, err := server.ReadFrom(buf)
	if got := string(buf[:n]); err != nil || !strings.HasPrefix(got, "<30>") || !strings.HasSuffix(got, "Entering MASTER state\n") {
		t.Errorf("syslog got %q, %v", got, err)
	}
}
