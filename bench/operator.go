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

// The first few questions make the manager poll every port.
const pollingQuestions = 3

// questions name their ports in braces. Those that start with a slash go to the API.
var questions = []question{
	{"counters poll", "ibqueryerrors"},
	{"counters --errors", "ibqueryerrors"},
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
	{"/metrics", "ibqueryerrors"},
	{"/api/v1/status", "sminfo"},
	{"/api/v1/graph", "ibnetdiscover"},
	{"/api/v1/topology", "ibnetdiscover"},
}

// measureOperator puts the questions to a fabric on ibsim that heddle manages, whichever side asks.
func measureOperator(t *trial) {
	lab, socket, asking := testkit.StartIBSim(t, t.topologyFile()), filepath.Join(t.TempDir(), "api.sock"), t.side
	t.side = heddle
	m := t.bringUp(lab, launch{flags: []string{"--api", "127.0.0.1:0", "--api-socket", socket}})
	t.side = asking
	m.WaitFor("http://")
	url := regexp.MustCompile(`http://[0-9.:]+`).FindString(m.Log())

	near, far := 1, len(t.hosts)-1
	guid := func(host int) string { return fmt.Sprintf("%#x", uint64(t.fabric.Port(t.hosts[host]).GUID)) }
	ports := strings.NewReplacer("{near}", t.hostName(near), "{far}", t.hostName(far)+":1", "{nearGUID}", guid(near), "{farGUID}", guid(far))
	words := func(command string) []string { return strings.Fields(ports.Replace(command)) }
	diagnosed := map[string]float64{}
	for i, q := range questions {
		name := strings.NewReplacer("{near}", "HOST", "{far}", "HOST").Replace(q.command)
		ask := func() float64 {
			return t.complete(exec.Command(testkit.Heddle(t), append(words(q.command), "--manager", socket)...))
		}
		switch {
		case t.side == heddle && strings.HasPrefix(q.command, "/"):
			t.record(name, seconds, typically(func() float64 { return t.fetch(url + q.command) }))
		case t.side == heddle && i < pollingQuestions:
			took := ask()
			t.record(name, seconds, took)
			// The manager lets the fabric rest after a poll, and that wait would count against the next.
			time.Sleep(briefLull + time.Duration(2*took*float64(time.Second)))
		case t.side == heddle:
			t.record(name, seconds, typically(ask))
		case q.diagnostic != "":
			args := words(q.diagnostic)
			if diagnosed[q.diagnostic] == 0 {
				diagnosed[q.diagnostic] = typically(func() float64 { return t.complete(t.stockCommand(lab, t.hostName(near), args[0], args[1:]...)) })
			}
			t.peerName = args[0]
			t.record(name, seconds, diagnosed[q.diagnostic])
		}
	}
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

func (t *trial) fetch(url string) float64 {
	began := time.Now()
	response, err := http.Get(url)
	t.check(err)
	_, err = io.Copy(io.Discard, response.Body)
	t.check(cmp.Or(err, response.Body.Close()))
	if response.StatusCode != http.StatusOK {
		t.Fatalf("%s: %s", url, response.Status)
	}
	return time.Since(began).Seconds()
}
