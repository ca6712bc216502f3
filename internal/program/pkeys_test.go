package program_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/discover"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/plan/partition"
	"github.com/heddle-fabric/heddle/internal/program"
	"github.com/heddle-fabric/heddle/internal/sim"
	"github.com/heddle-fabric/heddle/internal/sm"
	"github.com/heddle-fabric/heddle/internal/smp"
	"github.com/heddle-fabric/heddle/internal/smtest"
	"github.com/heddle-fabric/heddle/internal/textfile"
	"github.com/heddle-fabric/heddle/mad"
)

// survey reads a simulated fabric from a host, as a new master would.
func survey(t *testing.T, s *smtest.Subnet, host string) *smp.Session {
	port, err := s.Attach(host, sm.Agents())
	if err != nil {
		t.Fatal(err)
	}
	mux := mad.NewMux(port)
	client := mad.NewClient(mux, mad.ClientOptions{}, iba.ClassDirectedSMP, iba.ClassSMP)
	ctx, stop := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { mux.Run(ctx) })
	t.Cleanup(func() { stop(); running.Wait() })
	session := smp.NewSession(ctx, client, fabric.New(), new(smp.Paths))
	if _, err := (&discover.Explorer{Session: session}).Look(discover.Scope{Everything: true}); err != nil {
		t.Fatal(err)
	}
	return session
}

func TestFollowingAnotherMasterWidensNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := smtest.New(t, "fattree:8", sim.Options{})
		guid := func(host int) iba.GUID { return s.Plan.Port(s.Port(fmt.Sprint("H-", host, ":1"))).GUID }
		parse := func(text string) *partition.Policy {
			policy, err := partition.Parse(textfile.File{Name: "p", Text: fmt.Sprintf(text, guid(2), guid(3), guid(4))}, partition.Options{EnforceIn: true}, nil)
			if err != nil {
				t.Fatal(err)
			}
			return policy
		}
		s.Up("", func(cfg *sm.Config) { cfg.Settings.Partitions = parse("red=1: %v=full, %v; blue=2, indx0: %v;") }).Stop()
		session := survey(t, s, "H-1")
		apply := func(w *program.PKeys, policy *partition.Policy, grants []partition.Grant, withheld string, want map[int][]iba.PKey) {
			t.Helper()
			plan, err := w.Apply(session, nil, policy, grants)
			if err != nil {
				t.Fatal(err)
			}
			for host, keys := range want {
				held := slices.DeleteFunc(s.PortStatus(s.Plan.ByPortGUID(guid(host))).PKeys, func(key iba.PKey) bool { return key == 0 })
				if planned := plan.Keys(session.Fabric.ByPortGUID(guid(host))); !slices.Equal(held, keys) || len(planned) != len(keys) {
					t.Errorf("host %d holds %v and the plan has %v, want %v", host, held, planned, keys)
				}
			}
			if got := w.Withheld(); (got == nil) != (withheld == "") || !strings.Contains(fmt.Sprint(got), withheld) {
				t.Errorf("withheld: %v, want %q", got, withheld)
			}
		}
		apply(&program.PKeys{NoWidening: true}, partition.Open(partition.Options{EnforceIn: true}), nil, "kept as they were found",
			map[int][]iba.PKey{1: {0xffff}, 2: {0x7fff, 0x8001}, 4: {0x0002, 0x7fff}, 5: {0x7fff}})

		keys, wider := &program.PKeys{NoWidening: true}, parse("red=1, defmember=full: %v, %v, %v;")
		apply(keys, wider, []partition.Grant{{PKey: 9, GUID: guid(5)}}, "2 ports more",
			map[int][]iba.PKey{2: {0x7fff, 0x8001}, 3: {0x7fff, 0x0001}, 4: {0x7fff}, 5: {0x7fff, 9}})
		saved := *wider
		saved.Saved = time.Now()
		apply(keys, &saved, nil, "", map[int][]iba.PKey{3: {0x7fff, 0x8001}, 4: {0x7fff, 0x8001}})
	})
}
