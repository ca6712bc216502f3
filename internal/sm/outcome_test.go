package sm_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/plan/partition"
	"github.com/heddle-fabric/heddle/internal/sim"
	"github.com/heddle-fabric/heddle/internal/subnet"
)

func expectUnconfirmed(t *testing.T, err error, place string) {
	t.Helper()
	if !errors.Is(err, subnet.ErrUnconfirmed) || !strings.Contains(fmt.Sprint(err), place) {
		t.Errorf("the outcome is %v, want one that is unconfirmed at %s", err, place)
	}
}

func TestADrainThatASwitchRefusesIsUnconfirmed(t *testing.T) {
	inSlowTree(t, func(t *testing.T, w ward) {
		leaf := w.Port("leaf2-1").Node
		w.Defects.SetConduct(leaf, iba.AttrLFT, sim.Refuses)
		_, err := drain(t, w.m, "leaf2-1:6", false)
		expectUnconfirmed(t, err, "leaf2-1")
		w.Defects.SetConduct(leaf, iba.AttrLFT, sim.Obeys)
		time.Sleep(time.Minute)
		if pairs := pairsThrough(t, w.Subnet, "leaf2-1:6"); pairs > 0 {
			t.Errorf("once it obeys, %d pairs cross the link", pairs)
		}
	})
}

func TestAMembershipIsConfirmedOnlyByTheDevices(t *testing.T) {
	inSlowTree(t, func(t *testing.T, w ward) {
		sick, well := w.Port("H-77:1"), w.Port("H-90:1")
		grant := func(key iba.PKey, port ...iba.GUID) error {
			return w.m.Grant(t.Context(), partition.Grant{PKey: key}, port)
		}
		if err := grant(5, w.Plan.Port(sick).GUID); err != nil {
			t.Fatal(err)
		}
		w.Defects.SetConduct(sick.Node, iba.AttrPKeyTable, sim.Discards)
		expectUnconfirmed(t, w.m.Revoke(t.Context(), 5, []iba.GUID{w.Plan.Port(sick).GUID}), "H-77")
		expectUnconfirmed(t, grant(6, w.Plan.Port(sick).GUID), "H-77")
		// The switch port keeps the sick host out, so its partition may have a new member.
		if err := grant(5, w.Plan.Port(well).GUID); err != nil || !slices.Contains(w.PortStatus(well).PKeys, 5) {
			t.Errorf("a grant to another host gives %v", err)
		}
	})
}

func TestAGrantAroundAHandoverIsTrueOrSaysOtherwise(t *testing.T) {
	for delay := time.Duration(0); delay < 300*time.Millisecond; delay = 2*delay + serviceTime {
		inSlowTree(t, func(t *testing.T, w ward) {
			warmStandby(w.Subnet, w.m, "H-9")
			host := w.Port("H-77:1")
			w.Defects.SetServiceTime(host.Node, 20*time.Millisecond)
			time.AfterFunc(delay, func() { w.m.Stop() })
			err := w.m.Grant(t.Context(), partition.Grant{PKey: 5}, []iba.GUID{w.Plan.Port(host).GUID})
			if held := slices.Contains(w.PortStatus(host).PKeys, 5); err == nil && !held {
				t.Errorf("with a handover after %v, the grant succeeds and the host lacks the key", delay)
			}
			time.Sleep(time.Second)
		})
	}
}
