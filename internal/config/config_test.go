package config

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/spf13/pflag"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/plan/qos"
	"github.com/heddle-fabric/heddle/internal/testkit"
	"github.com/heddle-fabric/heddle/internal/textfile"
)

// A site is a working folder with "debian" and "redhat" as the system's folders.
type site struct{ *testing.T }

func newSite(t *testing.T, pathsAndTexts ...string) site {
	t.Chdir(t.TempDir())
	t.Setenv("OSM_CACHE_DIR", "cache")
	t.Setenv("OSM_TMP_DIR", "")
	s := site{t}
	for pair := range slices.Chunk(pathsAndTexts, 2) {
		s.write(pair[0], pair[1])
	}
	return s
}

func (s site) write(path, text string) {
	s.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644)); err != nil {
		s.Fatal(err)
	}
}

func source(args string) (*Source, error) {
	src, set := &Source{Dirs: []string{"debian", "redhat"}}, pflag.NewFlagSet("sm", pflag.ContinueOnError)
	set.SetOutput(io.Discard)
	src.Register(set)
	if err := set.Parse(strings.Fields(args)); err != nil {
		return nil, src.ExplainFlagError(err)
	}
	return src, nil
}

func load(args string, previous *Settings) (*Settings, error) {
	src, err := source(args)
	if err != nil {
		return nil, err
	}
	return src.Load(previous)
}

func (s site) load(args string, previous *Settings) *Settings {
	s.Helper()
	settings, err := load(args, previous)
	if err != nil {
		s.Fatalf("%s: %v", args, err)
	}
	return settings
}

func (s site) refuses(args string, previous *Settings, want string) {
	s.Helper()
	if _, err := load(args, previous); err == nil || !strings.Contains(err.Error(), want) {
		s.Errorf("%s: got %v, want %s", args, err, want)
	}
}

func TestFlagsAreGetoptLong(t *testing.T) {
	s := newSite(t)
	got := s.load("-orx -vv -d0 -l2 --prio=7 --sweep 0x10 -g 2c9000010 --subnet_p fec0000000000001 -k ab -ye --port_shifting --log-file x -t 50 -Zin --dimn /dev/null --no_p", nil)
	want := Default()
	want.Once, want.ReassignLIDs, want.HonorGUID2LID, want.LogFlags, want.IgnoreOtherSM = true, true, true, 0x0f, true
	want.LMC, want.Priority, want.SweepInterval, want.GUID, want.SubnetPrefix, want.SMKey = 2, 7, 16*time.Second, 0x2c9000010, 0xfec0000000000001, 0xab
	want.ExitOnFatal, want.AccumLogFile, want.LogFile, want.TransactionTimeout = false, false, "x", 50*time.Millisecond
	want.PartEnforce, want.NoPartitionEnforcement, want.PortOrderFile, want.CacheDir = "in", true, "/dev/null", "cache"
	if diff := cmp.Diff(want, got.Options, cmpopts.IgnoreUnexported(Options{})); diff != "" {
		t.Error(diff)
	}
	if !slices.Equal(got.Summary.Moot, []string{"port_shifting"}) {
		t.Errorf("summary: %+v", got.Summary)
	}
	s.refuses("--log 1", nil, "--log is ambiguous: --log_file, --log_limit")
	s.refuses("--routing_enigne x", nil, "did you mean --routing_engine?")
	s.refuses("-l 8", nil, "8 is not between 0 and 7")
	s.refuses("--qos=false", nil, "takes no value")
}

func TestPrecedenceAndWhatCountsAsSet(t *testing.T) {
	s := newSite(t, "redhat/opensm.conf", "\ufeffSM_Priority\t3 # note\r\nlmc 1\r\nmax_wire_smps 4\r\ntransaction_timeout 300\r\ntransaction_retries 9\r\nlog_prefix \"a b\"\r\nqos true")
	o := s.load("-l 2 --retries 3", nil)
	if o.Priority != 3 || o.LMC != 2 || o.LogPrefix != "a b" || !o.QoS.Enabled {
		t.Errorf("priority %d, LMC %d, prefix %q, QoS %v", o.Priority, o.LMC, o.LogPrefix, o.QoS.Enabled)
	}
	if o.IsSet(&o.MaxWireSMPs) || !o.IsSet(&o.TransactionTimeout) || !o.IsSet(&o.TransactionRetries) {
		t.Error("only a flag, or a value other than the default, counts as set")
	}
	s.write("debian/opensm.conf", "sm_priority 5")
	if s.load("", nil).Priority != 5 {
		t.Error("the first folder's file was not read")
	}
	if o := s.load("--simulate fattree:8", nil); o.Priority != 0 || o.LogFile != "stdout" || o.DumpDir != "" {
		t.Errorf("a simulation has priority %d, log %s and dump folder %q", o.Priority, o.LogFile, o.DumpDir)
	}
}

func TestAMistakeThatWouldDropProtectionStopsTheStart(t *testing.T) {
	for text, want := range map[string]string{
		"guid 0xport":                 "o:1:6: guid:",
		"sa_check_sgid_spoofing no":   "neither TRUE nor FALSE",
		"m_key=5":                     "write a blank between a key and its value",
		"vs_key_enable=2":             "write a blank between a key and its value",
		"transport wire":              "is not one of umad, ibsim",
		"part_enforce all":            "is not one of both, in, out, off",
		"sm_key 0xsecret":             "sm_key: the value is not a number",
		"partition_config_file":       "has no value",
		"partition_conf_file x":       `unknown key "partition_conf_file"; did you mean partition_config_file?`,
		"m_key_per_port TRUE":         "m_key_per_port needs key_secret_file",
		"allowed_sm_guids 0x1,two":    "o:1:18: allowed_sm_guids:",
		"vs_key_enable 2":             "vs_key_enable asks for protection",
		"cc_key_enable 2":             "cc_key_enable asks for protection",
		"tenants_policy_enabled TRUE": "tenants_policy_enabled asks for protection",
	} {
		newSite(t, "o", text).refuses("-F o", nil, want)
	}
}

func TestSummary(t *testing.T) {
	s := newSite(t, "o", "sweep_intreval 5\nrouting_engine ar_updn,ftre,no_fallback\nsingle_thread TRUE\nconsole local\nsharp_enabled 2\nvirt_enabled 1\ncongestion_control FALSE\n")
	got := s.load("-F o", nil)
	want := []string{
		"Not supported, and ignored: the console (use heddle's commands): console; SHARP: sharp_enabled",
		"Accepted, with no meaning here: single_thread",
		"ar_updn gets the static engine updn",
		`there is no routing engine "ftre"; did you mean ftree?`,
		Unmanaged,
		`o:1: unknown key "sweep_intreval"; did you mean sweep_interval?`,
	}
	if diff := cmp.Diff(want, got.Summary.Lines(false)); diff != "" {
		t.Error(diff)
	}
	if !slices.Equal(got.Routing.Engines, []string{"updn", "ftre"}) || !got.Routing.NoFallback {
		t.Errorf("routing: %+v", got.Routing)
	}
}

func TestTemplateReadsBack(t *testing.T) {
	s := newSite(t, "o", "sa_key 0x77\nqos_ca_vlarb_high 0:4, 1:9\nqos_sl2vl 0,1,15\nqos_high_limit 0\nsweep_interval 3\nhbf_seed 5\n")
	first := s.load("-F o -A --api localhost:1 -n 9", nil)
	s.write("o", first.Template())
	second := s.load("-F o", nil)
	if diff := cmp.Diff(first.Options, second.Options, cmpopts.IgnoreUnexported(Options{})); diff != "" || second.Template() != first.Template() {
		t.Errorf("the template changes when it is read back: %s", diff)
	}
	if strings.Contains(first.Redacted(), "077\n") || !first.HasSecrets() {
		t.Error("the SA key is not hidden")
	}
}

func TestQoSClassesBeatTheGeneralValue(t *testing.T) {
	tables := newSite(t, "o", "qos TRUE\nqos_high_limit 6\nqos_sl2vl 1,2\nqos_ca_high_limit 0\nqos_swe_sl2vl 3").load("-F o", nil).QoS.Tables
	ca, external := tables[qos.Adapter], tables[qos.SwitchExternal]
	if ca.HighLimit != 0 || external.HighLimit != 6 || ca.SLtoVL.VL != [16]iba.VL{1, 2} || external.SLtoVL.VL != [16]iba.VL{3} {
		t.Errorf("adapters have %+v, and switches %+v", ca, external)
	}
}

func TestNeverFailsOpen(t *testing.T) {
	const tenants = "a=1: 0x2=full;"
	s := newSite(t, "bad", "a=1: 0x2=ful;")
	if s.load("-P /etc/rdma/partitions.conf -Y missing -R minhop -a missing --torus_config missing", nil).Partitions.Isolates() {
		t.Error("a site without files has partitions")
	}
	for _, args := range []string{"-F missing", "-P missing", "-P missing/etc/opensm/partitions.conf"} {
		s.refuses(args, nil, "missing")
	}
	s.refuses("-P bad", nil, "bad:1:10: unknown membership")
	s.refuses("-P .", nil, "is a folder")

	s.write("redhat/partitions.conf", tenants)
	running := s.load("", nil)
	if again := s.load("", running); running.Stale() || again.Partitions != running.Partitions || again.QoS != running.QoS {
		t.Error("a reload of unchanged files gives new policies")
	}
	os.Remove("redhat/partitions.conf")
	s.refuses("", running, "redhat/partitions.conf: no such file")
	if !running.Stale() {
		t.Error("the loss of the file is not noticed")
	}
	if err := os.Symlink("nowhere", "redhat/partitions.conf"); err != nil {
		t.Fatal(err)
	}
	s.refuses("", nil, "no such file")
	os.Remove("redhat/partitions.conf")

	s.write("p", tenants)
	s.write("o", "partition_config_file p")
	running = s.load("-F o", nil)
	s.write("o", "")
	s.refuses("-F o", running, "o has become empty")
	s.write("o", "lmc\u00a00")
	s.refuses("-F o", running, "now no partition file is named")
	s.write("cache/"+PartitionRecord, string(running.Record()))
	s.refuses("", nil, "shows that the subnet is partitioned")
}

func TestAReloadKeepsWhatNeedsARestart(t *testing.T) {
	s := newSite(t, "o", "lmc 1")
	running := s.load("-F o", nil)
	s.write("o", "lmc 2\nsweep_interval 1")
	if got := s.load("-F o", running); got.LMC != 1 || got.SweepInterval != time.Second || !slices.Equal(got.Summary.NeedRestart, []string{"lmc"}) {
		t.Errorf("LMC %d, interval %v, summary %+v", got.LMC, got.SweepInterval, got.Summary)
	}
}

func TestDigestsFollowMeaning(t *testing.T) {
	const policy = "qos-ulps\ndefault: 0\nany, source-port-guid 0x5 : 1\nend-qos-ulps"
	s := newSite(t, "a", "red=1: 0x2=full, 0x3;", "b", "# ours\nRed = 0x8001 :\n 2=full\n 3 ;", "c", "red=1: 0x2=full, 0x4;",
		"q", policy, "r", strings.ReplaceAll(policy, "0x5", " 5"), "s", strings.ReplaceAll(policy, "0x5", "6"))
	base := s.load("-P a -Q -Y q", nil).PolicyDigests()
	for args, differing := range map[string]string{
		"-P b -Q -Y r -k 5": "", "-P c -Q -Y q": "partitions", "-P a -Q -Y s": "qos", "-P a -Q -Y q -R updn": "routing", "-P a -Q -Y q -l 1": "lmc",
	} {
		for area, digest := range s.load(args, nil).PolicyDigests() {
			if (digest != base[area]) != (area == differing) {
				t.Errorf("%s: %s is %s, and was %s", args, area, digest, base[area])
			}
		}
	}
}

func TestNamesAndPrefixRoutes(t *testing.T) {
	s := newSite(t, "n", "GUID and name\r\n# names\r\n0X1A\t\"leaf #1\" # note\r\n\r\n0x2 spine one\r\n0x3 \"a\" rack B2, U40 # top\r\n0x4 \"b\" \"#7\"\r\n", "debian/prefix-routes.conf", "Our routers\nFEC0000000000001 0X5\n* *")
	got := s.load("--node-name-map n", nil)
	if !reflect.DeepEqual(got.NodeNames, map[iba.GUID]string{0x1a: "leaf #1", 2: "spine one", 3: "a", 4: "b"}) || !slices.Equal(got.PrefixRoutes, []PrefixRoute{{0xfec0000000000001, 5}, {}}) {
		t.Errorf("names %v, routes %v", got.NodeNames, got.PrefixRoutes)
	}
	if want := map[iba.GUID]string{3: "rack B2, U40", 4: "#7"}; !reflect.DeepEqual(got.NodePositions, want) {
		t.Errorf("positions %v", got.NodePositions)
	}
	s.write("n", `0x1 "cut of`)
	s.refuses("--node-name-map n", got, "n:1: the name has no closing quote")
}

func TestEveryKeyOfANVIDIASiteIsKnown(t *testing.T) {
	file, err := textfile.Read(testkit.Shared(t, "samples/configs/nvidia-site-opensm.conf"), textfile.DefaultLimit)
	if err != nil {
		t.Fatal(err)
	}
	o := Default()
	if err := o.readFile(file); err != nil || len(o.unknown) > 0 {
		t.Errorf("%v; unknown: %v", err, o.unknown)
	}
}

func FuzzFiles(f *testing.F) {
	f.Add("lmc 1\nqos_vlarb_low 0:1,1:2\nqos_high_limit -1\nlog_prefix 'x' # y\nar_mode 3\ncc_ca_cong_setting_ccti_min 0 1\n")
	f.Add("0x1 \"name\"\n")
	f.Add("* 0x5\n")
	f.Fuzz(func(t *testing.T, text string) {
		file, o := textfile.File{Text: text}, Default()
		_, _, namesErr := parseNodeNames(file)
		_, routesErr := parsePrefixRoutes(file)
		optionsErr := o.readFile(file)
		for _, err := range []error{namesErr, routesErr, optionsErr} {
			if _, placed := errors.AsType[*textfile.Error](err); err != nil && !placed {
				t.Fatalf("no place in %v", err)
			}
		}
		if again := Default(); optionsErr == nil {
			if err := again.readFile(textfile.File{Text: o.Template()}); err != nil && len(o.foreign) < 100 {
				t.Fatalf("the template cannot be read: %v", err)
			}
		}
	})
}
