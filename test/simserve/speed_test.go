package simserve_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric/topo"
	"github.com/heddle-fabric/heddle/internal/testkit"
	"github.com/heddle-fabric/heddle/mad"
	"github.com/heddle-fabric/heddle/mad/ibsim"
)

var simulators = []struct {
	name  string
	start func(testing.TB, string) *testkit.Lab
}{
	{"ibsim", testkit.StartIBSim},
	{"heddle", func(t testing.TB, file string) *testkit.Lab {
		return testkit.StartServe(t, file, "--vl15-buffers", "0")
	}},
}

func topologyFile(t testing.TB, shape string) string {
	f, err := topo.Load(shape)
	if err != nil {
		t.Fatal(err)
	}
	var text strings.Builder
	if err := topo.Write(&text, f); err != nil {
		t.Fatal(err)
	}
	return testkit.WriteFile(t, "fabric.topo", text.String())
}

// cpuTime is how long the simulator's threads have run.
func cpuTime(t testing.TB, lab *testkit.Lab) (total time.Duration) {
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", lab.Cmd.Process.Pid))
	for _, path := range threads {
		var ran time.Duration
		text, _ := os.ReadFile(path)
		if _, err := fmt.Sscan(string(text), &ran); err != nil {
			t.Fatalf("%s: %v", path, err)
		}
		total += ran
	}
	return total
}

func BenchmarkStart(b *testing.B) {
	file := topologyFile(b, "fattree3:36,12")
	testkit.Heddle(b)
	for _, s := range simulators {
		b.Run(s.name, func(b *testing.B) {
			for b.Loop() {
				s.start(b, file).Kill()
			}
		})
	}
}

// BenchmarkSMP keeps a window of PortInfo requests in flight to a switch three hops away.
func BenchmarkSMP(b *testing.B) {
	file := topologyFile(b, "fattree:648")
	var smp iba.SMP
	smp.Address(iba.MethodGet, iba.AttrPortInfo, 1, "\x01\x13\x02")
	request := mad.Packet{Address: mad.Address{LID: iba.PermissiveLID}, Data: smp.Append(nil)}
	for _, window := range []int{1, 8, 64} {
		for _, s := range simulators {
			b.Run(fmt.Sprintf("window=%d/%s", window, s.name), func(b *testing.B) {
				lab := s.start(b, file)
				port, err := ibsim.Open(ibsim.Options{Socket: lab.Name, Host: "H-0"})
				if err != nil {
					b.Fatal(err)
				}
				loading := cpuTime(b, lab)
				stream, _ := port.Transports()
				requests := slices.Repeat([]mad.Packet{request}, window)
				b.ResetTimer()
				for answered, room := 0, window; answered < b.N; answered += room {
					stream.Send(requests[:room])
					replies, err := stream.Recv()
					if err != nil || replies[0].Undelivered {
						b.Fatalf("no reply: %v", err)
					}
					room = len(replies)
				}
				b.StopTimer()
				b.ReportMetric(float64(cpuTime(b, lab)-loading)/float64(b.N), "simulator-cpu-ns/op")
				port.Close()
				lab.Kill()
			})
		}
	}
}

// BenchmarkBringUp times a manager on a cold fabric, without the simulator's own start.
func BenchmarkBringUp(b *testing.B) {
	file := topologyFile(b, "fattree3:36,12")
	testkit.Heddle(b)
	for _, s := range simulators {
		b.Run(s.name, func(b *testing.B) {
			for b.Loop() {
				b.StopTimer()
				lab := s.start(b, file)
				b.StartTimer()
				manager := lab.StartSM("")
				manager.WaitFor("SUBNET UP")
				manager.Kill()
				lab.Kill()
			}
		})
	}
}
