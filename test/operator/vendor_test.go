package operator

import (
	"strings"
	"testing"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric/topo"
	"github.com/heddle-fabric/heddle/internal/testkit"
)

// ibsim takes device IDs from its file, and answers none of NVIDIA's attributes.
func TestNVIDIAsDevicesComeUpOnIBSim(t *testing.T) {
	t.Parallel()
	f, err := topo.Load("fattree2:4")
	if err != nil {
		t.Fatal(err)
	}
	for i := range f.Present() {
		n := f.Edit(i)
		n.Info.VendorID, n.Info.DeviceID = iba.VendorNVIDIA, map[bool]uint16{true: 0xd2f2, false: 0x1021}[n.IsSwitch()]
	}
	var text strings.Builder
	if err := topo.Write(&text, f); err != nil {
		t.Fatal(err)
	}
	lab := testkit.StartIBSim(t, testkit.WriteFile(t, "fabric.topo", text.String()))
	awaitUp(t, lab.StartSM(""))
	if links := lab.Run("", "iblinkinfo"); strings.Count(links, "Active/") != 32 {
		t.Errorf("16 links should be Active at both ends:\n%s", links)
	}
}
