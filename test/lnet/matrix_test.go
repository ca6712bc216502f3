package lnet_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/heddle-fabric/heddle/internal/lnettool"
	"github.com/heddle-fabric/heddle/internal/testkit"
)

// startServers serves on 127.0.0.2 and up, in a process for each.
func startServers(t *testing.T, count int, extra ...string) (servers []*testkit.Process, flags []string, tcp string) {
	flags, tcp = privateNetwork(t)
	binary := testkit.Heddle(t)
	for i := range count {
		args := slices.Concat([]string{"lnet", "serve", fmt.Sprintf("127.0.0.%d@%s", 2+i, tcp)}, flags, extra)
		servers = append(servers, testkit.Start(t, exec.Command(binary, args...)))
	}
	for _, p := range servers {
		p.WaitFor("ready")
	}
	return servers, append(flags, "--timeout=1m"), tcp
}

// slowDown keeps a process stopped nearly all of the time.
func slowDown(ctx context.Context, p *testkit.Process) {
	for ctx.Err() == nil {
		p.Signal(syscall.SIGSTOP)
		time.Sleep(20 * time.Millisecond)
		p.Signal(syscall.SIGCONT)
		time.Sleep(100 * time.Microsecond)
	}
}

func TestAMeshOf32ProcessesFindsTheSlowOne(t *testing.T) {
	const nodes, slow = 32, 11
	servers, flags, tcp := startServers(t, nodes)
	var slowing sync.WaitGroup
	defer slowing.Wait()
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	slowing.Go(func() { slowDown(ctx, servers[slow]) })
	line := fmt.Sprintf("lnet selftest write 127.0.0.[2-%d]@%s --mesh --size 4k --concurrency 1 --duration 100ms --json", nodes+1, tcp)
	out, err := exec.Command(testkit.Heddle(t), append(strings.Fields(line), flags...)...).Output()
	var got struct {
		Results []lnettool.Measurement
		lnettool.Verdict
	}
	if err != nil || json.Unmarshal(out, &got) != nil || len(got.Results) != nodes*(nodes-1) || got.Failed != 0 {
		t.Fatalf("%v, with %d results: %.2000s", err, len(got.Results), out)
	}
	t.Logf("%+v", got.Verdict)
	if want := fmt.Sprintf("127.0.0.%d@%s", 2+slow, tcp); len(got.SlowNodes) == 0 || got.SlowNodes[0].NID.String() != want {
		t.Errorf("the slowest is not %s", want)
	}
}

func TestIncastsAndTheirFailures(t *testing.T) {
	_, flags, tcp := startServers(t, 3)
	incast := func(from string) []string {
		return append(strings.Fields(fmt.Sprintf("selftest read 127.0.0.2@%s --from %s@%[1]s --duration 50ms", tcp, from)), flags...)
	}
	run(t, incast("127.0.0.[3-4]"), 0, "round 1 of 1", "Target 1 is 127.0.0.2@", `MiB/s +to 1\n127.0.0.3@tcp\d+ +[\d.]+`, `2 tested, \d slow, 0 failed`)
	run(t, incast("127.0.0.[4-5]"), 1, `127.0.0.5@tcp\d+ +FAILED`, `failed: 127.0.0.5@tcp\d+: .*refused`, "1 failed")
	_, flags, tcp = startServers(t, 2, "--accept-all")
	run(t, incast("127.0.0.3"), 1, "no source when it runs with --accept-all")
}

func TestServeOutlivesAKilledClient(t *testing.T) {
	servers, flags, tcp := startServers(t, 1)
	args := append([]string{"selftest", "write", "127.0.0.2@" + tcp}, flags...)
	first := testkit.Start(t, exec.Command(testkit.Heddle(t), slices.Concat([]string{"lnet"}, args, []string{"--duration=10m"})...))
	servers[0].WaitFor("session began")
	run(t, append(args, "-c", "5"), 0, "5 writes")
	first.Kill()
	run(t, append(args, "-c", "5"), 0, "5 writes")
}
