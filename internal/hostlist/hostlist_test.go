package hostlist

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/heddle-fabric/heddle/internal/testkit"
)

var lists = map[string]string{
	"cn[01-03],gpu7":       "cn01 cn02 cn03 gpu7",
	"cn[8-10,3,007-008]":   "cn8 cn9 cn10 cn3 cn007 cn008",
	"r[1-2]n[09-10]":       "r1n09 r1n10 r2n09 r2n10",
	"b a,,a\tc[1]":         "b a a c1",
	"[98-100]":             "98 99 100",
	"0x0002c9030000000d,x": "0x0002c9030000000d x",
}

func TestParse(t *testing.T) {
	for list, want := range lists {
		if names, err := Parse(list); err != nil || strings.Join(names, " ") != want {
			t.Errorf("%q: got %q, %v", list, names, err)
		}
	}
	if names, err := Parse("cn[1, 2]-ib\r\n"); err != nil || !slices.Equal(names, []string{"cn1-ib", "cn2-ib"}) {
		t.Errorf("with a suffix: got %q, %v", names, err)
	}
}

func TestRefusals(t *testing.T) {
	for list, want := range map[string]string{
		"a,cn[1-3":                     `column 5: "[" is not closed`,
		"cn1]":                         `column 4: "]" closes nothing`,
		"cn[1,x\x1b]":                  `column 6: "x\x1b" is not a number`,
		"cn[]":                         "not a number",
		"cn[1-2[3]]":                   "not a number",
		"cn[5-1]":                      "counts down",
		"cn[0-999999999999999999]":     "limit of 65536 names",
		"a[1-300]b[1-300]":             "limit of 65536 names",
		"a[1-65536],b":                 "column 12: past the limit of 65536 names",
		strings.Repeat("[1]", 256):     "limit of 255 bytes",
		strings.Repeat(",", MaxText+1): "limit of 4 MiB",
	} {
		if _, err := Parse(list); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.30q: got %v, want %q", list, err, want)
		}
	}
}

func TestCompress(t *testing.T) {
	for names, want := range map[string]string{
		"cn01 cn02 cn03 cn07 gpu7": "cn[01-03,07],gpu7",
		"n9 n10 n011 n012 n2":      "n[9-10,011-012,2]",
		"a a b1 b1":                "a,a,b[1,1]",
		"":                         "",
	} {
		if got := Compress(strings.Fields(names)); got != want {
			t.Errorf("%q: got %q, want %q", names, got, want)
		}
	}
}

var someNames = rapid.SliceOfN(rapid.StringMatching(`(a|b-|r1n)(0?[0189]|1[01]|099|100)?`), 1, 20)

func TestCompressedListsExpandToTheSame(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		names := someNames.Draw(t, "names")
		if got, err := Parse(Compress(names)); err != nil || !slices.Equal(got, names) {
			t.Fatalf("%s expands to %q, %v", Compress(names), got, err)
		}
	})
}

func TestAgreesWithSlurm(t *testing.T) {
	scontrol := testkit.Need(t, "scontrol")
	conf := testkit.WriteFile(t, "slurm.conf", "ClusterName=test\nSlurmctldHost=localhost\n")
	expand := func(list string) string {
		cmd := exec.Command(scontrol, "show", "hostnames", list)
		cmd.Env = append(os.Environ(), "SLURM_CONF="+conf)
		out, err := cmd.CombinedOutput()
		if err != nil {
			return fmt.Sprint(string(out), err)
		}
		return strings.Join(strings.Fields(string(out)), " ")
	}
	for list, want := range lists {
		if got := expand(list); got != want {
			t.Errorf("Slurm expands %q to %s", list, got)
		}
	}
	for seed := range 20 {
		names := someNames.Example(seed)
		if got := expand(Compress(names)); got != strings.Join(names, " ") {
			t.Errorf("Slurm expands %s to %s, not %s", Compress(names), got, names)
		}
	}
}

func FuzzParse(f *testing.F) {
	for list := range lists {
		f.Add(list)
	}
	f.Fuzz(func(t *testing.T, list string) {
		names, err := Parse(list)
		if err != nil || len(Compress(names)) > MaxText {
			return
		}
		if again, err := Parse(Compress(names)); err != nil || !slices.Equal(again, names) {
			t.Errorf("%q is compressed to %q, which gives %v", list, Compress(names), err)
		}
	})
}
