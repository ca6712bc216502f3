package cli

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

// askMock runs a command against a manager that the test plays.
func askMock(t *testing.T, answer http.HandlerFunc, args ...string) (out string, status int) {
	manager := httptest.NewServer(answer)
	defer manager.Close()
	var printed strings.Builder
	root := rootCommand(args...)
	root.SetOut(&printed)
	status = execute(root, append(args, "--manager", manager.URL))
	return printed.String(), status
}

func TestFollowingTakesLongEventsAndNoBrokenOne(t *testing.T) {
	for name, stream := range map[string]string{
		"long":   fmt.Sprintf("data: {\"message\":%q}\n\ndata: {\"message\":\"the last\"}\n\n", strings.Repeat("x", 1<<17)),
		"broken": "data: {\"message\":\"the last\"}\n\ndata: {\"mess",
	} {
		out, status := askMock(t, func(w http.ResponseWriter, r *http.Request) {
			if strings.HasSuffix(r.URL.Path, "/stream") {
				io.WriteString(w, stream)
			} else {
				io.WriteString(w, "{}")
			}
		}, "events", "--follow")
		if !strings.HasSuffix(out, "the last\n") || status != int(exitUnreachable) {
			t.Errorf("%s: printed %.80q with status %d, want every whole event and %d", name, out, status, exitUnreachable)
		}
	}
}

func TestSettingsShowLargeCountsInFull(t *testing.T) {
	out, _ := askMock(t, func(w http.ResponseWriter, _ *http.Request) { io.WriteString(w, `{"trace_dropped":1234567}`) }, "set")
	if want := "trace_dropped  1234567\n"; out != want {
		t.Errorf("got %q, want %q", out, want)
	}
}
