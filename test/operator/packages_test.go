package operator

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/heddle-fabric/heddle/internal/testkit"
)

var installs = flag.Bool("installs", false, "build the packages and go install the last commit, which takes minutes")

func needInstalls(t *testing.T) {
	if !*installs {
		t.Skip("give -installs to run this")
	}
}

func expectWorking(t *testing.T, binary string) {
	m := start(t, exec.Command(binary, "sm", "--simulate", "fattree:54"))
	if status, page := m.ask("status"), fetch(t, m.url("app.js")); !strings.Contains(status, "54 hosts") || !strings.Contains(page, "import") {
		t.Errorf("status: %s\napp.js: %.200s", status, page)
	}
}

func TestPackages(t *testing.T) {
	needInstalls(t)
	dist, root := t.TempDir(), t.TempDir()
	build := exec.Command(filepath.Join(testkit.Root(t), "packaging", "build.sh"), dist)
	build.Env = append(os.Environ(), "VERSION=1.2.3")
	output(t, build)
	built := func(pattern string) string {
		files, _ := filepath.Glob(filepath.Join(dist, pattern))
		if len(files) != 1 {
			t.Fatalf("%s matches %v", pattern, files)
		}
		return files[0]
	}

	output(t, exec.Command(testkit.Need(t, "dpkg-deb"), "--extract", built("*.deb"), root))
	inRPM := output(t, exec.Command(testkit.Need(t, "rpm"), "--query", "--list", "--package", built("*.rpm")))
	for _, file := range []string{
		"/usr/bin/heddle", "/usr/bin/heddle-lnet", "/usr/lib/systemd/system/heddle@.service", "/usr/share/man/man1/heddle-doctor.1.gz",
		"/usr/share/bash-completion/completions/heddle", "/usr/share/heddle/alerts.yml",
	} {
		if _, err := os.Stat(root + file); err != nil || !strings.Contains(inRPM, file) {
			t.Errorf("%s is not in both packages: %v", file, err)
		}
	}
	if version := output(t, exec.Command(root+"/usr/bin/heddle", "version")); !strings.HasPrefix(version, "heddle 1.2.3,") {
		t.Errorf("version: %s", version)
	}
	expectWorking(t, root+"/usr/bin/heddle")
}

func TestGoInstall(t *testing.T) {
	needInstalls(t)
	const module = "github.com/heddle-fabric/heddle"
	bin, repository := t.TempDir(), t.TempDir()
	git := func(args ...string) string { return output(t, exec.Command(testkit.Need(t, "git"), args...)) }
	git("clone", "--quiet", "--bare", testkit.Root(t), repository)
	install := exec.Command("go", "install", module+"/cmd/heddle@"+strings.TrimSpace(git("-C", repository, "rev-parse", "HEAD")))
	install.Dir = bin
	install.Env = append(os.Environ(), "GOBIN="+bin, "GOPRIVATE="+module, "GONOPROXY="+module, "GIT_ALLOW_PROTOCOL=file", "GIT_CONFIG_COUNT=1",
		"GIT_CONFIG_KEY_0=url.file://"+repository+".insteadOf", "GIT_CONFIG_VALUE_0=https://"+module)
	output(t, install)
	expectWorking(t, filepath.Join(bin, "heddle"))
}

func TestSystemdAcceptsTheUnits(t *testing.T) {
	t.Parallel()
	analyze := testkit.Need(t, "systemd-analyze")
	for name, instance := range map[string]string{"heddle.service": "heddle.service", "heddle@.service": "heddle@0x1.service", "heddle-watch.service": "heddle-watch.service"} {
		_, text := shipped(t, "systemd/"+name)
		if !strings.Contains(text, "\nExecReload=/bin/kill -HUP $MAINPID\n") {
			t.Errorf("systemctl cannot reload %s", name)
		}
		unit := testkit.WriteFile(t, instance, strings.NewReplacer("/usr/bin/heddle", testkit.Heddle(t), "/bin/kill", testkit.Heddle(t)).Replace(text))
		if out, err := exec.Command(analyze, "verify", "--man=no", unit).CombinedOutput(); err != nil || strings.Contains(string(out), instance) {
			t.Errorf("%s: %v\n%s", name, err, out)
		}
		output(t, exec.Command(analyze, "security", "--offline=yes", "--threshold=25", unit))
	}
}
