package lnet_test

import (
	"bufio"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"os/exec"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/heddle-fabric/heddle/internal/testkit"
)

// start runs a command until the test ends, and returns its first line.
func start(t *testing.T, args ...string) string {
	cmd := exec.Command(testkit.Heddle(t), append([]string{"lnet"}, args...)...)
	cmd.Stderr = t.Output()
	out := must(cmd.StdoutPipe())
	must(0, cmd.Start())
	t.Cleanup(func() {
		cmd.Process.Signal(syscall.SIGTERM)
		if err := cmd.Wait(); err != nil {
			t.Errorf("%v: %v", args, err)
		}
	})
	return must(bufio.NewReader(out).ReadString('\n'))
}

// run checks a command's exit status, and that its output matches each pattern.
func run(t *testing.T, args []string, status int, patterns ...string) {
	t.Helper()
	cmd := exec.Command(testkit.Heddle(t), append([]string{"lnet"}, args...)...)
	out, _ := cmd.CombinedOutput()
	missing := slices.DeleteFunc(patterns, func(p string) bool { return regexp.MustCompile(p).Match(out) })
	if cmd.ProcessState.ExitCode() != status || len(missing) > 0 {
		t.Errorf("%v: %v, want %d and %q in:\n%s", args, cmd.ProcessState, status, missing, out)
	}
}

// privateNetwork returns flags and a network that no other test run shares.
func privateNetwork(t *testing.T) (flags []string, tcp string) {
	if runtime.GOOS != "linux" {
		t.Skip("needs shared-memory ports, and more than one loopback address")
	}
	free := must(net.Listen("tcp", ":0")) // free on every loopback address
	port := fmt.Sprint(free.Addr().(*net.TCPAddr).Port)
	free.Close()
	return []string{"--port", port, "--fabric", "test-" + port}, fmt.Sprint("tcp", 1+rand.IntN(60000))
}

// startServer serves on two loopback addresses and shared memory.
func startServer(t *testing.T) (flags []string, tcp string) {
	flags, tcp = privateNetwork(t)
	if line := start(t, append([]string{"serve", "127.0.0.[1-2]@" + tcp, "1@gm"}, flags...)...); line != "ready\n" {
		t.Fatalf("serve printed %q", line)
	}
	return flags, tcp
}

func TestCommandsAgainstServe(t *testing.T) {
	flags, tcp := startServer(t)
	heddle := func(line string, status int, patterns ...string) {
		t.Helper()
		run(t, slices.Concat(strings.Fields(strings.ReplaceAll(line, "@NET", "@"+tcp)), flags, []string{"--timeout=1m"}), status, patterns...)
	}
	heddle("ping 127.0.0.1@NET 1@gm -c 3", 0, `1@gm +up +min .* 127.0.0.2@tcp\d+ 1@gm\n`, "2 of 2 answered")
	heddle("ping 127.0.0.[2-3]@NET", 1, `127.0.0.3@tcp\d+ +failed: .*refused\n +- LNet is not running`, "1 of 2 answered")
	heddle("ping 127.0.0.1@tcp65535 --json", 1, `"up": false`, `"likely_causes": \[[^\]]*not one of its NIDs`)
	heddle("ping 7@gm", 1, "no process of this user has the port 7@gm")
	heddle("ping 127.0.0.9@o2ib", 1, "through an LNet router, with --via", "heddle-lnet: no such file.* go install")
	heddle("ping 127.0.0.9@o2ib --via 127.0.0.1@NET", 1, "failed: connection closed")
	heddle("discover 127.0.0.[1-2]@NET", 0, `^127.0.0.1@tcp\d+  multi-rail: false  router: false\n(.*up, answered\n){2} +1@gm +up\n$`)
	heddle("selftest ping 127.0.0.1@NET -c 50", 0, "50 pings in", `p99\.9`)
	heddle("selftest write 127.0.0.2@NET -c 20 --conns 3", 0, "20 writes of 1048576 bytes, check full", "MiB/s")
	heddle("selftest read 1@gm -c 20 --size 64K --check simple --json", 0, `"bytes": 1310720,`, `"p50": [1-9]`)
	heddle("selftest read 127.0.0.3@NET --json", 1, `^\{[^@]*"nid": "127.0.0.3@(?s:.*)"likely_causes"(?s:.*)\n\}\nheddle lnet selftest: [^{]*$`)
	heddle("selftest read 127.0.0.1@NET --size 1001", 2, "a multiple of 8")
	heddle("selftest sing 127.0.0.1@NET", 2, "want ping, read or write")
	heddle("ping 127.0.0.[9-1]@NET", 2, `"9-1" is not`)
	heddle("ping 127.0.0.1@NET --via 1@gni", 2, "on a tcp or o2ib network")
	heddle("ping localhost@NET:127.0.0.2@NET:/scratch", 0, `^127.0.0.1@tcp\d+ +up`, "2 of 2 answered")
	export := testkit.WriteFile(t, "lnet.yaml", "peer:\n- primary nid: 127.0.0.2@"+tcp+"\n  peer ni:\n  - nid: 1@gm\n")
	heddle("ping 127.0.0.1@NET --import "+export, 0, "3 of 3 answered")
	heddle("ping", 2, "no NID given")
	heddle("ping 127.0.0.9@o2ib --via 127.0.0.[2-3]@NET", 1, `via 127.0.0.2@tcp\d+ +failed: connection closed`, `via 127.0.0.3@tcp\d+ +failed: .*refused`)
	heddle("selftest read 127.0.0.[1-3]@NET 1@gm -c 9", 1, `(?m)^127.0.0.2@tcp\d+ +[\d.]+ +9 `, `127.0.0.3@tcp\d+ .*FAILED`, `4 tested, \d slow, 1 failed`)
	heddle("selftest read 127.0.0.[1-2]@NET --mesh", 1, "are one node")
	heddle("selftest read 127.0.0.1@NET --mesh", 2, "another node")
	run(t, append([]string{"serve", "127.0.0.1@" + tcp}, flags...), 1, "in use by another process")
	run(t, []string{"serve", "0.0.0.0@tcp"}, 1, "not the NID of one interface")
	run(t, append([]string{"serve", "127.0.0.*"}, flags...), 1, "over the limit of 199")
	run(t, []string{"serve"}, 2)
}

func TestPingResultsCanBeScraped(t *testing.T) {
	flags, tcp := startServer(t)
	line := start(t, append([]string{"ping", "127.0.0.[2-3]@" + tcp, "--timeout=1m", "--metrics", "127.0.0.1:0"}, flags...)...)
	for range 3 {
		response := must(http.Get(strings.Fields(line)[1]))
		page := strings.ReplaceAll(string(must(io.ReadAll(response.Body))), tcp, "tcp")
		response.Body.Close()
		for _, want := range []string{
			`heddle_lnet_up{nid="127.0.0.2@tcp"} 1`, `heddle_lnet_up{nid="127.0.0.3@tcp"} 0`,
			`heddle_lnet_ping_seconds{nid="127.0.0.2@tcp"} `, `heddle_lnet_interface_up{interface="1@gm",nid="127.0.0.2@tcp"} 1`,
		} {
			if !strings.Contains(page, want) {
				t.Errorf("no %s in:\n%s", want, page)
			}
		}
	}
}

func TestDecodeCommand(t *testing.T) {
	run(t, []string{"decode", testkit.WriteFile(t, "notes.txt", "these notes are no capture at all")}, 1, "notes.txt: not a pcap or pcapng file")
	path := func(name string) string { return testkit.Shared(t, "lnet/captures/"+name+".pcap") }
	run(t, []string{"decode", path("wrong-net")}, 0, "closed without a hello; most likely 192.0.2.2@tcp1 is not one of its NIDs")
	run(t, []string{"decode", "-v", path("lst-brw")}, 0, "bulk request: write 65536 bytes, check full", `\+4 +direction +write\n`, "unexplained: 0\n$")
	run(t, []string{"decode", "--json", path("ipv6-discover")}, 0, `"summary":"REPLY [^"]*2001:db8::2@tcp up`, `"explained_bytes":1748`)
	cut := readCapture(t, "ping")
	run(t, []string{"decode", testkit.WriteFile(t, "cut.pcap", string(cut[:len(cut)-9]))}, 1, "REPLY", "after packet 29: the file is cut off")
}
