package main

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/heddle-fabric/heddle/internal/testkit"
)

// A question is something that an operator asks of heddle, and of the
// diagnostic that does the same job, if there is one.
type question struct{ command, diagnostic string }

// queryErrors asks the SA for no SLs. ibsim's library garbles the end of such a table, on which the tool may crash.
const queryErrors = "ibqueryerrors --skip-sl"

// The first few questions make the manager poll every port.
const pollingQuestions = 3

// questions name their ports in braces. Those that start with a slash go to the API.
var questions = []question{
	{"counters poll", queryErrors},
	{"counters --errors", queryErrors},
	{"doctor", ""},
	{"counters {far}", "perfquery -G {farGUID} 1"},
	{"status", "sminfo"},
	{"nodes", "ibnetdiscover -l"},
	{"ports", "iblinkinfo"},
	{"ports {far}", "smpquery -G portinfo {farGUID}"},
	{"path {near} {far}", "ibtracert -G {nearGUID} {farGUID}"},
	{"topology", "ibnetdiscover"},
	{"groups", "saquery -g"},
	{"balance", ""},
	{"partitions", ""},
	{"events", ""},
	{"config", ""},
	{"drain", ""},
	{"resweep", ""},
	{"/metrics", queryErrors},
	{"/api/v1/status", "sminfo"},
	{"/api/v1/graph", "ibnetdiscover"},
	{"/api/v1/topology", "ibnetdiscover"},
}

// An operator asks about a fabric that heddle manages.
type operator struct {
	t           testkit.T
	lab         rig
	host        string // where the diagnostics run
	socket, url string
	ports       *strings.Replacer
	diagnosed   map[string]float64 // seconds, by command line
}

// measureOperator measures both sides in heddle's trial, which saves a second bring-up.
func measureOperator(t *trial) {
	if t.side != heddle {
		return
	}
	o := operator{t: t, lab: startRig(t), host: t.hostName(1), socket: filepath.Join(t.TempDir(), "api.sock"), diagnosed: map[string]float64{}}
	m := o.lab.bringUp(launch{side: heddle, flags: []string{"--api", "127.0.0.1:0", "--api-socket", o.socket}})
	m.WaitFor("http://")
	o.url = regexp.MustCompile(`http://[0-9.:]+`).FindString(m.Log())
	near, far := 1, len(t.hosts)-1
	guid := func(host int) string { return fmt.Sprintf("%#x", uint64(t.fabric.Port(t.hosts[host]).GUID)) }
	o.ports = strings.NewReplacer("{near}", t.hostName(near), "{far}", t.hostName(far)+":1", "{nearGUID}", guid(near), "{farGUID}", guid(far))

	for _, q := range questions[:pollingQuestions] {
		took := o.ask(q)
		t.record(q.name(), seconds, took)
		// The manager lets the fabric rest after a poll, and that wait would count against the next.
		time.Sleep(briefLull + time.Duration(2*took*float64(time.Second)))
	}
	for _, q := range questions[pollingQuestions:] {
		t.record(q.name(), seconds, typically(func() float64 { return o.ask(q) }))
	}
	for _, q := range questions {
		if t.hasPeer && q.diagnostic != "" {
			m.awaitRest(0) // a poll by the clock would slow the diagnostic
			t.peerName = strings.Fields(q.diagnostic)[0]
			t.recordFor(peer, q.name(), seconds, o.diagnose(q))
		}
	}
}

func (q question) name() string {
	return strings.NewReplacer("{near}", "HOST", "{far}", "HOST").Replace(q.command)
}

func (o *operator) ask(q question) (seconds float64) {
	if strings.HasPrefix(q.command, "/") {
		return fetch(o.t, o.url+q.command)
	}
	return complete(o.t, exec.Command(testkit.Heddle(o.t), append(strings.Fields(o.ports.Replace(q.command)), "--manager", o.socket)...))
}

func (o *operator) diagnose(q question) (seconds float64) {
	if args := strings.Fields(o.ports.Replace(q.diagnostic)); o.diagnosed[q.diagnostic] == 0 {
		o.diagnosed[q.diagnostic] = typically(func() float64 { return complete(o.t, o.lab.stockCommand(o.host, args[0], args[1:]...)) })
	}
	return o.diagnosed[q.diagnostic]
}

// typically is the median of as many tries as fit in a moment.
func typically(try func() (seconds float64)) float64 {
	var times []float64
	for began := time.Now(); len(times) == 0 || len(times) < 9 && time.Since(began) < 60*time.Millisecond; {
		times = append(times, try())
	}
	slices.Sort(times)
	return times[len(times)/2]
}

func fetch(t testkit.T, url string) float64 {
	began := time.Now()
	response, err := http.Get(url)
	check(t, err)
	_, err = io.Copy(io.Discard, response.Body)
	check(t, cmp.Or(err, response.Body.Close()))
	if response.StatusCode != http.StatusOK {
		t.Fatalf("%s: %s", url, response.Status)
	}
	return time.Since(began).Seconds()
}
