package umad

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/heddle-fabric/heddle/iba"
)

// host builds a sysfs. The position of a port is the N of its umadN.
func host(ports ...LocalPort) fstest.MapFS {
	files := fstest.MapFS{}
	set := func(name, format string, args ...any) {
		files["sys/class/"+name] = &fstest.MapFile{Data: fmt.Appendf(nil, format+"\n", args...)}
	}
	set("infiniband_mad/abi_version", "5")
	for i, p := range ports {
		for _, kind := range []string{"umad", "issm"} {
			set(fmt.Sprintf("infiniband_mad/%s%d/ibdev", kind, i), "%s", p.Adapter)
			set(fmt.Sprintf("infiniband_mad/%s%d/port", kind, i), "%d", p.Number)
		}
		dir := fmt.Sprintf("infiniband/%s/ports/%d/", p.Adapter, p.Number)
		set(dir+"state", "%d: %s", p.State, strings.ToUpper(p.State.String()))
		set(dir+"gids/0", "fe80:0000:0000:0000:0000:0000:0000:%04x", uint64(p.GUID))
		set(dir+"cap_mask", "%s", map[bool]string{false: "0xa651e848", true: "0xa651ec48"}[p.NoSM])
		set(dir+"link_layer", "%s", map[bool]string{false: "InfiniBand", true: "Ethernet"}[p.Ethernet])
	}
	return files
}

func TestFindChoosesAPort(t *testing.T) {
	ethernet := LocalPort{Adapter: "mlx5_0", Number: 1, GUID: 0xe, State: iba.PortActive, Ethernet: true}
	virtual := LocalPort{Adapter: "mlx5_1", Number: 1, GUID: 0xf, State: iba.PortActive, NoSM: true}
	down := LocalPort{Adapter: "mlx5_2", Number: 1, GUID: 0xa, State: iba.PortDown}
	linked := LocalPort{Adapter: "mlx5_2", Number: 2, GUID: 0xb, State: iba.PortInit}
	active := LocalPort{Adapter: "mlx5_3", Number: 1, GUID: 0xc, State: iba.PortActive}
	plane := LocalPort{Adapter: "smi0", Number: 1, GUID: virtual.GUID, State: iba.PortActive}
	switchPort := LocalPort{Adapter: "is4_0", GUID: 0xd, State: iba.PortActive}
	for name, c := range map[string]struct {
		ports        []LocalPort
		guid         iba.GUID
		smp, general int
	}{
		"the first with a link, by name": {[]LocalPort{active, linked, down, virtual, ethernet}, 0, 1, 1},
		"one to wait for":                {[]LocalPort{ethernet, virtual, down}, 0, 2, 2},
		"by GUID, even if down":          {[]LocalPort{active, down}, down.GUID, 1, 1},
		"QP0 and QP1 apart":              {[]LocalPort{virtual, plane}, 0, 1, 0},
		"a switch":                       {[]LocalPort{switchPort}, 0, 0, 0},
	} {
		found, err := sysfs{host(c.ports...)}.find(c.guid)
		if err != nil || found.smp.index != c.smp || found.general.index != c.general {
			t.Errorf("%s: got umad%d and umad%d (%v), want umad%d and umad%d", name, found.smp.index, found.general.index, err, c.smp, c.general)
		}
	}
}

func TestFindPassesOverAnAdapterThatIsGoingAway(t *testing.T) {
	files := host(LocalPort{Adapter: "a", Number: 1, GUID: 1, State: iba.PortActive}, LocalPort{Adapter: "b", Number: 1, GUID: 2, State: iba.PortActive})
	delete(files, "sys/class/infiniband/a/ports/1/state")
	if found, err := (sysfs{files}).find(0); err != nil || found.smp.GUID != 2 {
		t.Errorf("got %v, %v, want adapter b", found.smp, err)
	}
}

func TestFindNamesTheFix(t *testing.T) {
	ethernet := LocalPort{Adapter: "mlx5_0", Number: 1, GUID: 0xe, Ethernet: true}
	virtual := LocalPort{Adapter: "mlx5_1", Number: 1, GUID: 0xf, NoSM: true}
	usable := LocalPort{Adapter: "mlx5_2", Number: 1, GUID: 0xa, State: iba.PortActive}
	for _, c := range []struct {
		files fstest.MapFS
		guid  iba.GUID
		want  string
	}{
		{fstest.MapFS{}, 0, "modprobe ib_umad"},
		{host(), 0, "load its driver"},
		{host(ethernet), 0, "0x000000000000000e  mlx5_0 port 1  Ethernet"},
		{host(virtual, usable), virtual.GUID, "mlx5_1 port 1  may not run a subnet manager"},
		{host(usable), 0x99, "0x000000000000000a  mlx5_2 port 1  Active"},
	} {
		if _, err := (sysfs{c.files}).find(c.guid); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want an error with %q", err, c.want)
		}
	}
}
