package ibsim_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/heddle-fabric/heddle/internal/testkit"
)

type starter func(lab *testkit.Lab, host string, args ...string) *testkit.Process

// A site's own timers, short enough for a test. Both managers read them.
const quickPolling = "sminfo_polling_timeout 400\npolling_retry_number 4\nsweep_interval 1\n"

func addresses(t *testing.T, lab *testkit.Lab) string {
	t.Helper()
	lids := map[string]uint16{}
	for _, p := range discover(t, lab).EndPorts() {
		lids[p.GUID.String()] = uint16(p.Info.LID)
	}
	return fmt.Sprint(lids)
}

func expectMaster(t *testing.T, lab *testkit.Lab, priority int, lids string) {
	t.Helper()
	if info := lab.Run("H-1", "sminfo"); !strings.Contains(info, fmt.Sprintf("priority %d state 3 SMINFO_MASTER", priority)) {
		t.Errorf("a host finds %s", info)
	}
	if now := addresses(t, lab); now != lids {
		t.Errorf("the LIDs changed from %s to %s", lids, now)
	}
}

func TestHandoverByPriorityAndByDeath(t *testing.T) {
	heddle, opensm := (*testkit.Lab).StartSM, (*testkit.Lab).StartOpenSM
	for name, pair := range map[string][2]starter{
		"heddle to OpenSM and back": {heddle, opensm},
		"OpenSM to heddle and back": {opensm, heddle},
		"heddle to heddle and back": {heddle, heddle},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			testkit.Need(t, "opensm")
			lab, options := startIBSim(t, "fattree2:4"), testkit.WriteFile(t, "opensm.conf", quickPolling)
			low := pair[0](lab, "H-0", "-F", options, "-p", "2")
			low.WaitFor("SUBNET UP")
			lids := addresses(t, lab)

			high := pair[1](lab, "H-5", "-F", options, "-p", "9")
			high.WaitFor("SUBNET UP")
			low.WaitFor("Entering STANDBY state")
			expectMaster(t, lab, 9, lids)

			ups := strings.Count(low.Log(), "SUBNET UP")
			high.Kill()
			low.WaitForCount("SUBNET UP", ups+1)
			expectMaster(t, lab, 2, lids)
		})
	}
}

// With OpenSM's own timers, only a handover can be this quick.
func TestCleanStopHandsOverToOpenSM(t *testing.T) {
	t.Parallel()
	testkit.Need(t, "opensm")
	lab := startIBSim(t, "fattree2:4")
	master := lab.StartSM("H-0", "-p", "9")
	master.WaitFor("SUBNET UP")
	lids := addresses(t, lab)
	standby := lab.StartOpenSM("H-5", "-p", "2")
	standby.WaitFor("Entering STANDBY state")
	master.WaitFor("is STANDBY")
	if status := master.Stop(); status != 0 || !strings.Contains(master.Log(), "handing over to the manager on H-5") {
		t.Errorf("exit status %d after:\n%s", status, master.Log())
	}
	standby.WaitFor("SUBNET UP")
	expectMaster(t, lab, 2, lids)
}

func TestOnceBesideAMasterWritesNothing(t *testing.T) {
	t.Parallel()
	testkit.Need(t, "opensm")
	lab := startIBSim(t, "fattree2:4")
	lab.StartOpenSM("H-0", "-p", "9").WaitFor("SUBNET UP")
	second := lab.StartSM("H-5", "--once")
	if status := second.Wait(); status != 1 || !strings.Contains(second.Log(), "writing nothing: the manager on H-0 port 1 is MASTER") {
		t.Errorf("exit status %d after:\n%s", status, second.Log())
	}
}
