package conformance

import (
	"flag"
	"os"
	"strings"
	"testing"

	"github.com/heddle-fabric/heddle/internal/testkit"
)

var devicePath = flag.String("umad0", "", "the path of the umad0 to test: port 1 of an adapter, Active, cabled to a switch and free of subnet managers")

func TestInterface(t *testing.T) {
	if *devicePath == "" {
		t.Skip("TestStandIn and test/kernel/run call this test")
	}
	t.Run("sysfs", testSysfs)
	t.Run("issm", testIsSM)
	t.Run("registration", testRegistration)
	t.Run("claims", testClaims)
	t.Run("short header", testShortHeader)
	t.Run("bad writes", testBadWrites)
	t.Run("reads", testReads)
	t.Run("blocking read", testBlockingRead)
	t.Run("vectors", testVectors)
	t.Run("transaction IDs", testTransactionIDs)
	t.Run("timeouts", testTimeouts)
	t.Run("unwanted responses", testUnwantedResponses)
	t.Run("unclaimed requests", testUnclaimed)
	t.Run("addresses", testAddresses)
	t.Run("directed routes", testDirectedRoutes)
	t.Run("zero hops", testZeroHops)
	t.Run("RMPP sizes", testRMPPSizes)
	t.Run("RMPP short buffer", testRMPPShortBuffer)
	t.Run("RMPP inactive", testRMPPInactive)
	t.Run("user RMPP receives", testUserRMPPReceives)
	t.Run("user RMPP sends", testUserRMPPSends)
}

func TestStandIn(t *testing.T) {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	lab := testkit.StartServe(t, "fattree:8")
	manager := lab.StartManager(lab.Exec("H-1", testkit.Heddle(t), "sm"))
	manager.WaitFor("SUBNET UP")
	manager.Stop()
	out, err := lab.Exec("H-0", self, "-umad0=/dev/infiniband/umad0", "-test.run=^TestInterface$", "-test.v").CombinedOutput()
	if err != nil || !strings.Contains(string(out), "--- PASS: TestInterface ") {
		t.Errorf("%v\n%s", err, out)
	}
}
