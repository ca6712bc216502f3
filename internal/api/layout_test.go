package api_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
)

// lists writes each finding as its kind and its list.
func (r *rig) lists() string {
	var lines []string
	for _, f := range r.findings() {
		lines = append(lines, f.Kind+": "+strings.Join(f.List, "; "))
	}
	slices.Sort(lines)
	return strings.Join(lines, "\n")
}

func TestWhatAHealthyLookingFabricHides(t *testing.T) {
	run(t, "fattree2:8", func(t *testing.T, r *rig) {
		// Each leaf is one rail of four hosts.
		name := func(adapter int, text string) { r.Setup.Describe(r.Port(fmt.Sprint("H-", adapter)).Node, text) }
		for i := range 32 {
			name(i, fmt.Sprintf("gpu%d mlx5_%d", i/16*4+i%4, i/4%4))
		}
		if got := r.lists(); got != "" {
			t.Fatalf("as it should be: %s", got)
		}
		name(5, "gpu1 mlx5_2")
		name(9, "gpu1 mlx5_1")
		name(16, "MT4129 ConnectX7   Mellanox Technologies")
		name(17, "localhost HCA-1")
		name(30, "gpu7 mlx5_3")
		want := `placeholder_names: leaf4 port 1 has "MT4129 ConnectX7   Mellanox Technologies"; leaf4 port 2 has "localhost HCA-1"
repeated_names: "gpu7 mlx5_3" is on leaf7 port 3 and on leaf7 port 4
wrong_rail: gpu1 mlx5_1 is on leaf2 port 2, where 3 other hosts have mlx5_2; gpu1 mlx5_2 is on leaf1 port 2, where 3 other hosts have mlx5_1`
		if got := r.lists(); got != want {
			t.Errorf("found\n%s", got)
		}
		if export := r.send("GET /api/v1/topology?format=slurm").Body.String(); strings.Contains(export, "localhost") || strings.Contains(export, "MT4129") {
			t.Errorf("for Slurm:\n%s", export)
		}
	})
}

func TestUplinksThatWereNeverSeenAreMissed(t *testing.T) {
	run(t, "fattree2:8", func(t *testing.T, r *rig) {
		r.inject("Unlink leaf2[5]", "Unlink leaf2[6]", "Unlink leaf6[8]")
		watching, _ := r.watch("H-31")
		if got := watching.lists(); !strings.Contains(got, "uneven_uplinks: leaf2 has 2; leaf6 has 3") {
			t.Errorf("the observer finds %s", got)
		}
		if got := r.lists(); strings.Contains(got, "uneven_uplinks") {
			t.Errorf("the manager, which has seen them go, finds %s", got)
		}
	})
}

func TestHostsMissingFromIPoIBAreListed(t *testing.T) {
	run(t, "fattree2:4", func(t *testing.T, r *rig) {
		r.Setup.Describe(r.Port("H-6").Node, "H-5 mlx5_1")
		for host := range 6 {
			if host != 2 {
				r.join(fmt.Sprint("H-", host), "ff12:401b:ffff::ffff:ffff")
			}
		}
		time.Sleep(time.Second)
		watching, _ := r.watch("H-7")
		const want = "ipoib_missing: H-2, in partition 0x7fff; H-7, in partition 0x7fff"
		if managed, watched := r.lists(), watching.lists(); managed != want || watched != want {
			t.Errorf("the manager finds %q, and the observer %q", managed, watched)
		}
	})
}
