package sim_test

import (
	"fmt"
	"testing"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
)

func TestNamesAreThoseOfTheCommandsAndOfIBSim(t *testing.T) {
	active(t, func(r *rig) {
		r.SetNameMap(map[iba.GUID]string{0x300: "rack-b"})
		r.Setup.Describe(left, "MF0;leaf7:MQM9700/U1")
		for _, hostile := range []string{"0x0000000000000200", "leaf7", "lid=2", "rack-b", "leaf7[1]", "leaf7:1"} {
			r.Setup.Describe(a, hostile)
			if got, err := r.FindPort(hostile); err != nil || got.Node == a {
				t.Errorf("a host that calls itself %q captures that name: %v", hostile, err)
			}
		}
		r.Setup.Describe(a, "odd[1]")
		r.Setup.Describe(b, "gpu1 mlx5_1")
		r.Setup.Describe(c, "gpu1 mlx5_0")
		r.console("Baselid b 40")
		r.Setup.SetGUID(at(left, 0), 0x10000)
		for name, want := range map[string]fabric.PortRef{
			"left": at(left, 0), "left[0]": at(left, 0), "LEAF7:0": at(left, 0), "rack-b": at(right, 0), "65536": at(left, 0), "S-0000000000000300": at(right, 0),
			"a[2]": at(a, 2), "a:2": at(a, 2), "odd[1]": at(a, 1), "gpu1": at(c, 1), "gpu1 mlx5_1:2": at(b, 2), "lid=40": at(b, 1), "0x401": at(b, 1),
			"lid=4": {}, "a[3]": {}, "nobody": {},
		} {
			if got, err := r.FindPort(name); got != want || (err == nil) != want.Valid() {
				t.Errorf("%s is %v, %v; want %v", name, got, err, want)
			}
		}
	})
}

func TestTheConsoleTakesHostsAndLists(t *testing.T) {
	for command, want := range map[string]string{
		"PowerOff gpu1": "Active Down Down", "Unlink gpu[0-1]": "Down Down Down", "Unlink right:[1-2]": "Active Down Down", "PowerOff lid=4": "Active Down Active",
		"Unlink gpu0,nobody": "Active Active Active", "Move gpu1 left[9]": "Active Active Active", "PowerOff twin": "Down Active Active",
	} {
		active(t, func(r *rig) {
			for node, name := range map[fabric.NodeIndex]string{a: "gpu0 mlx5_0", b: "gpu1 mlx5_0", c: "gpu1 mlx5_1"} {
				if command == "PowerOff twin" {
					name = "twin"
				}
				r.Setup.Describe(node, name)
			}
			_, err := r.Console(command)
			state := func(node fabric.NodeIndex) iba.PortState { return r.PortStatus(at(node, 1)).Info.PortState }
			if got := fmt.Sprint(state(a), state(b), state(c)); got != want || (err != nil) != (want == "Active Active Active") {
				t.Errorf("%s leaves the hosts %s, want %s: %v", command, got, want, err)
			}
		})
	}
}
