package administration

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/sa/satest"
	"github.com/heddle-fabric/heddle/internal/sa/state"
	"github.com/heddle-fabric/heddle/internal/testkit"
)

// What hosts register with heddle passes through its dump to OpenSM, and through OpenSM's back.
func TestEachManagerReadsTheOthersDump(t *testing.T) {
	testkit.Need(t, "opensm")
	t.Parallel()
	s := newSite(t)
	key := fmt.Sprint(saKey) // the script's: a request with any other gets no answer
	options := testkit.WriteFile(t, "opensm.conf", "sa_db_dump TRUE\nsweep_interval 1\nsa_key "+key+"\n")
	registered := func() (text string) {
		for _, table := range [][]string{{"-g"}, {"--smkey", key, "-m"}, {"--smkey", key, "-S"}, {"--smkey", key, "IIR"}, {"GIR"}} {
			text += strings.Join(paragraphs(s.lab.ExecOutput("H-4", "saquery", append([]string{"-t", "30000"}, table...)...)), "")
		}
		return text
	}
	var dump, want string
	for i, command := range [][]string{{testkit.Heddle(t), "sm"}, {"opensm"}, {testkit.Heddle(t), "sm"}} {
		command = append(command, "-F", options)
		if dump != "" {
			command = append(command, "-S", dump)
		}
		manager := s.lab.StartManager(s.lab.Exec("H-0", command[0], command[1:]...))
		manager.WaitFor("SUBNET UP")
		if got := registered(); i > 0 && got != want {
			t.Fatalf("%v restores other records: %s", command, difference(strings.Split(want, "\n"), strings.Split(got, "\n")))
		}
		for _, step := range newScript(s, uint64(i), 400) {
			if step.Method == iba.MethodSet {
				step.from.Ask(step.Request)
			}
		}
		// The last change shows when the dump has caught up.
		marker := iba.ServiceRecord{ID: 0xd0e0 + uint64(i), GID: s.hosts[1].GID(), PKey: 0xffff}
		s.hosts[1].Ask(satest.Request{Method: iba.MethodSet, Attribute: iba.AttrServiceRecord, Mask: 7, Record: marker.Append(nil)})
		want, dump = registered(), filepath.Join(manager.Dir, state.DumpName)
		testkit.Eventually(t, "the dump", func() bool {
			text, _ := os.ReadFile(dump)
			return strings.Contains(string(text), fmt.Sprintf("id=0x%016x", marker.ID))
		})
		manager.Stop()
	}
}
