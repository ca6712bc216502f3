package manual

import (
	"cmp"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	mathrand "math/rand/v2"
	"net"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/heddle-fabric/heddle/internal/testkit"
)

// Each line of a page's shell blocks starts with one of run, and is run on a
// simulated fabric, or with one of notRun, which wins.
var (
	run    = []string{"heddle ", "go run ./cmd/heddle ", "SIM_HOST=", "curl http://127.0.0.1:9683/", "ibnetdiscover", "ibdmchk", "saquery", "kill -HUP", "chmod ", "(umask "}
	notRun = []string{
		"sudo ", "apt-get ", "modprobe ", // these change the machine, or call other hosts
		"go test ", "go generate ", "go run ./bench", ".ci/run", "packaging/", "test/kernel/", "HEADERS=", // these are tests and builds themselves
	}
)

func startsWithAny(line string, starts ...string) bool {
	return slices.ContainsFunc(starts, func(start string) bool { return strings.HasPrefix(line, start) })
}

func TestExamplesRun(t *testing.T) {
	t.Parallel()
	pages := readPages(t)
	for _, p := range pages {
		lines := slices.DeleteFunc(p.commands(), func(line string) bool { return startsWithAny(line, notRun...) })
		if len(lines) == 0 {
			continue
		}
		t.Run(p.name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t, pages["docs/partitions.md"].blocks["text"][0])
			for _, line := range lines {
				if !startsWithAny(line, run...) {
					t.Fatalf("%q is neither among the commands that are run nor among those that are not", line)
				}
				s.run(line)
			}
		})
	}
}

func TestSamplePoliciesAreValid(t *testing.T) {
	pages := readPages(t)
	qos := pages["docs/qos.md"].blocks["text"]
	out, err := exec.Command(testkit.Heddle(t), "check", "-F", testkit.WriteFile(t, "options", qos[0]), "-Y", testkit.WriteFile(t, "qos", qos[1]),
		"-P", testkit.WriteFile(t, "partitions", pages["docs/partitions.md"].blocks["text"][0])).CombinedOutput()
	if err != nil || strings.Contains(string(out), "unknown key") {
		t.Errorf("%v\n%s", err, out)
	}
}

// A site is a reader's machine: a host of a small fabric, with the files that the
// pages speak of. Its folder and ports stand in for the system's.
type site struct {
	t       *testing.T
	lab     *testkit.Lab
	dir     string
	private *strings.Replacer
	manager *testkit.Process
	// simulated says that the manager has a fabric of its own, and not the site's.
	simulated bool
}

func newSite(t *testing.T, partitions string) *site {
	const shape = "fattree2:36,4"
	s := &site{t: t, lab: testkit.StartServe(t, shape), dir: t.TempDir()}
	api := freePort(t)
	s.private = strings.NewReplacer(
		"go run ./cmd/heddle ", "heddle ", "/etc/opensm/", s.dir+"/", "/run/", s.dir+"/",
		"127.0.0.1:9683", "127.0.0.1:"+api, " :9683", " 127.0.0.1:"+api, "--port 9988", "--port "+freePort(t), "@tcp", ownNetwork(),
		"heddle lnet serve", "heddle lnet serve --fabric "+s.lab.Name, "heddle lnet ping", "heddle lnet ping --fabric "+s.lab.Name,
		"heddle lnet selftest", "heddle lnet selftest --fabric "+s.lab.Name,
	)
	server := httptest.NewTLSServer(nil)
	server.Close()
	key, _ := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	for name, content := range map[string][]byte{
		"opensm.conf": nil, "partitions.conf": []byte(partitions), "new-partitions.conf": []byte(partitions),
		"sm.crt": pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}),
		"sm.key": pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}),
	} {
		if err := os.WriteFile(filepath.Join(s.dir, name), content, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	s.finish("heddle route " + shape + " --save-topology site.topo")
	return s
}

func freePort(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
}

// ownNetwork stands in for "@tcp". Only one process on a machine can serve a NID, whatever its port.
func ownNetwork() string { return "@tcp" + strconv.Itoa(1+mathrand.IntN(65534)) }

func (s *site) run(line string) {
	line = s.private.Replace(strings.TrimSuffix(line, " &"))
	if program := strings.Fields(line)[0]; !strings.ContainsAny(program, "=(") && program != "heddle" && program != "kill" {
		testkit.Need(s.t, program)
	}
	switch {
	case strings.Contains(line+" ", "heddle sm "):
		s.manage(line)
	case strings.HasPrefix(line, "heddle sim serve"):
		s.start("IBSIM_SOCKNAME=heddle-" + rand.Text() + " " + line).WaitFor("ready\n")
	case strings.HasPrefix(line, "heddle lnet serve"):
		server := s.start(line)
		server.WaitFor("ready\n")
		s.t.Cleanup(func() { server.Stop() })
	default:
		if (s.manager == nil || s.simulated && strings.HasPrefix(line, "heddle watch")) && !startsWithAny(line, "heddle route", "heddle check", "heddle lnet") {
			s.manage("heddle sm")
		}
		if strings.HasSuffix(line, "--follow") {
			s.start(line).WaitFor("SUBNET UP")
		} else if line == "heddle watch" {
			watcher := s.start(line)
			watcher.WaitFor("WATCHING")
			s.t.Cleanup(func() { watcher.Stop() })
		} else {
			s.finish(line)
		}
	}
}

// manage runs a "heddle sm" in place of the last one.
func (s *site) manage(line string) {
	if s.manager != nil {
		s.manager.Stop()
	}
	s.manager = nil
	line = strings.Replace(line, "heddle sm", "heddle sm -F opensm.conf -f sm.log -J opensm.pid", 1)
	if strings.Contains(line, " -c ") || strings.Contains(line, "--dry-run") || strings.Contains(line, "--once") {
		s.finish(line)
		return
	}
	s.simulated = strings.Contains(line, "--simulate")
	if s.simulated {
		line += " --api 127.0.0.1:0"
	}
	manager := s.start(line)
	s.t.Cleanup(func() { manager.Stop() })
	testkit.Eventually(s.t, "a subnet that is up", func() bool { return manager.Exited() || s.command("heddle status").Run() == nil })
	s.manager = manager
	if manager.Exited() {
		s.t.Fatalf("%s has ended", line)
	}
}

// command runs a line under "heddle sim exec", so that it can reach no real adapter.
func (s *site) command(line string) *exec.Cmd {
	heddle := testkit.Heddle(s.t)
	args := []string{testkit.Need(s.t, "bash"), "-c", line}
	if !strings.Contains(line, "heddle sim ") {
		args = append([]string{heddle, "sim", "exec", "--"}, args...)
	}
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir = s.dir
	cmd.Env = append(s.lab.Env(""), "OSM_CACHE_DIR="+s.dir, "OSM_TMP_DIR="+s.dir, "no_proxy=127.0.0.1",
		"PATH="+filepath.Dir(heddle)+":"+cmp.Or(os.Getenv("PATH"), "/usr/bin")+":/usr/sbin")
	return cmd
}

func (s *site) start(line string) *testkit.Process { return testkit.Start(s.t, s.command(line)) }

func (s *site) finish(line string) {
	p := s.start(line)
	// ibdmchk crashes as it exits, on any input.
	if status := p.Wait(); status != 0 && !(strings.HasPrefix(line, "ibdmchk") && strings.Contains(p.Output(), "no credit loops found")) {
		s.t.Fatalf("%s: exit status %d", line, status)
	}
}
