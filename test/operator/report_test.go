package operator

import (
	"archive/zip"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/heddle-fabric/heddle/internal/testkit"
)

func unzip(t *testing.T, path string) (all string) {
	archive, err := zip.OpenReader(path)
	if err != nil {
		t.Fatal(err)
	}
	defer archive.Close()
	for _, file := range archive.File {
		content, err := fs.ReadFile(archive, file.Name)
		if err != nil {
			t.Fatal(err)
		}
		all += file.Name + "\n" + string(content)
	}
	return all
}

func TestAReportHasNoKeysAndNamesOnlyOnRequest(t *testing.T) {
	t.Parallel()
	const key = "1122334455667788"
	options := testkit.WriteFile(t, "opensm.conf", "m_key 0x"+key+"\nsm_key 0x"+key+"\nsa_key 0x"+key+"\nlog_prefix acme\n")
	m, path := simulate(t, "fattree2:4", "-F", options), filepath.Join(t.TempDir(), "report.zip")
	m.ask("inject", "Conduct", "spine1", "0x19", "refuses")
	m.ask("inject", "Unlink", "leaf2[4]")
	m.WaitFor("forwarding tables cannot be written")
	for anonymous, flags := range map[bool][]string{true: nil, false: {"--names"}} {
		m.ask(append([]string{"report", "-o", path}, flags...)...)
		text := unzip(t, path)
		for _, wanted := range []string{"version.txt", "sm_priority 0", "switchguid=", "under_microseconds", "Set(LinearForwardingTable): ", "link_down"} {
			if !strings.Contains(text, wanted) {
				t.Errorf("anonymous %t: it lacks %q", anonymous, wanted)
			}
		}
		for _, name := range []string{"spine1", "leaf2", "H-3", "acme"} {
			if strings.Contains(text, name) == anonymous || strings.Contains(text, key) {
				t.Errorf("anonymous %t: it has a key, or is wrong about %q", anonymous, name)
			}
		}
	}
}

func TestATraceIsTurnedOnInARunningManager(t *testing.T) {
	t.Parallel()
	m := simulate(t, "fattree2:4", "--dump_files_dir", t.TempDir())
	path := askJSON[map[string]any](m, "set", "trace=on")["trace_file"].(string)
	m.ask("resweep", "--heavy")
	m.ask("set", "trace=off")
	before, err := os.Stat(path)
	if err != nil {
		t.Fatal(err)
	}
	m.ask("resweep", "--heavy")
	if after, _ := os.Stat(path); before.Size() < 10_000 || after.Size() != before.Size() || after.Mode().Perm() != 0o600 {
		t.Errorf("it had %d bytes, and has %d with mode %v", before.Size(), after.Size(), after.Mode())
	}
}
