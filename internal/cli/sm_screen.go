package cli

import (
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/inspect"
	"github.com/heddle-fabric/heddle/internal/subnet"
)

// progressInterval is how often the progress line is redrawn. Quicker work shows none.
const progressInterval = 100 * time.Millisecond

// A screen shares the standard streams between messages and a line of progress.
type screen struct {
	stdout, stderr io.Writer

	mu      sync.Mutex
	drawn   time.Time
	stage   string
	showing bool
}

func newScreen(stdout, stderr io.Writer) *screen {
	return &screen{stdout: stdout, stderr: stderr, drawn: time.Now()}
}

// A screenStream takes the progress line away before it writes.
type screenStream struct {
	*screen
	to io.Writer
}

func (s screenStream) Write(text []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.showing {
		fmt.Fprint(s.stderr, "\r\x1b[K")
	}
	s.showing = false
	return s.to.Write(text)
}

func (s *screen) out() io.Writer    { return screenStream{s, s.stdout} }
func (s *screen) errors() io.Writer { return screenStream{s, s.stderr} }
func (s *screen) endProgress()      { s.errors().Write(nil) }

// progress returns nil unless standard error is a terminal.
func (s *screen) progress() func(stage string, done, total int) {
	if file, ok := s.stderr.(*os.File); !ok || !term.IsTerminal(int(file.Fd())) {
		return nil
	}
	return func(stage string, done, total int) {
		s.mu.Lock()
		defer s.mu.Unlock()
		if time.Since(s.drawn) < progressInterval && (!s.showing || stage == s.stage) {
			return
		}
		s.drawn, s.stage, s.showing = time.Now(), stage, true
		if total == 0 {
			fmt.Fprintf(s.stderr, "\r\x1b[K%s: %d nodes", stage, done)
		} else {
			fmt.Fprintf(s.stderr, "\r\x1b[K[%-*s] %s", 5*total, strings.Repeat("=", 5*done), stage)
		}
	}
}

// A fabricSummary is printed when the subnet has come up.
type fabricSummary struct {
	Hosts      int            `json:"hosts"`
	Switches   int            `json:"switches"`
	Links      map[string]int `json:"links"`
	TopLID     iba.LID        `json:"top_lid"`
	Engine     string         `json:"engine"`
	Partitions int            `json:"partitions"`
	SMPs       uint64         `json:"smps"`
	Seconds    float64        `json:"seconds"`
	Findings   []string       `json:"findings"`
}

func (s *screen) summarize(snapshot *subnet.Snapshot, status subnet.Status, asJSON bool) {
	f := snapshot.Fabric
	summary := fabricSummary{
		Links: map[string]int{}, TopLID: f.TopLID(), Engine: snapshot.Routing.Engine, Partitions: len(snapshot.Partitions.Partitions()),
		SMPs: status.SMPs.Sent, Seconds: status.BringUp.Seconds(), Findings: []string{},
	}
	type kind struct {
		iba.Width
		iba.Speed
	}
	ends := map[kind]int{}
	for i, n := range f.Present() {
		if n.IsSwitch() {
			summary.Switches++
		}
		for num := range n.Ports {
			if p := &n.Ports[num]; p.Peer.Node > i || p.Peer.Node == i && int(p.Peer.Num) > num {
				ends[kind{p.Width, p.Speed}]++
			}
		}
	}
	summary.Hosts = inspect.CountHosts(f)
	for k, count := range ends {
		summary.Links[fmt.Sprint(k.Width, " ", k.Speed)] = count
	}
	for _, found := range snapshot.Findings {
		summary.Findings = append(summary.Findings, found.Text)
	}
	// A report that cannot be printed is no reason to stop managing the fabric.
	if asJSON {
		printJSON(s.out(), summary)
	} else if snapshot.Settings.LogFormat != "json" {
		io.WriteString(s.out(), summary.String())
	}
}

func (s fabricSummary) String() string {
	var links []string
	for _, kind := range slices.Sorted(maps.Keys(s.Links)) {
		links = append(links, fmt.Sprintf("%d at %s", s.Links[kind], kind))
	}
	text := fmt.Sprintf("  hosts       %d\n  switches    %d\n  links       %s\n  LIDs        up to %d\n  routing     %s\n  partitions  %d\n  bring-up    %.3f s, %d SMPs\n",
		s.Hosts, s.Switches, strings.Join(links, ", "), s.TopLID, s.Engine, s.Partitions, s.Seconds, s.SMPs)
	if len(s.Findings) > 0 {
		text += "  findings    " + someOf(s.Findings, 5, "\n              ") + "\n"
	}
	return text
}
