package shm

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"runtime"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/heddle-fabric/heddle/lnet"
	"github.com/heddle-fabric/heddle/lnet/drivertest"
	"github.com/heddle-fabric/heddle/lnet/msgport"
	"github.com/heddle-fabric/heddle/lnet/wire"
)

const childFabric = "HEDDLE_TEST_SHM_FABRIC"

var one, two = lnet.MustParseNID("1@gm"), lnet.MustParseNID("2@gm")

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func newFabric() string { return fmt.Sprint("test-", rand.Uint64()) }

func driver(fabric string, nid lnet.NID) *msgport.Driver {
	return must(msgport.New(must(Open(fabric, nid)), msgport.Config{}))
}

func content() []byte { return drivertest.Random(rand.New(rand.NewPCG(1, 1)), lnet.MaxPayload) }

// TestMain doubles as another process, which offers content from its arena and its heap.
func TestMain(m *testing.M) {
	fabric := os.Getenv(childFabric)
	if fabric == "" {
		os.Exit(m.Run())
	}
	port := must(Open(fabric, two))
	node := must(lnet.Open(lnet.Config{Drivers: []lnet.Driver{must(msgport.New(port, msgport.Config{}))}}))
	memory := must(port.Alloc(lnet.MaxPayload))
	copy(memory, content())
	must(node.Attach(lnet.Match{Portal: 1}, lnet.Descriptor{Data: lnet.Scatter{memory[:1000], content()[1000:500_000], memory[500_000:]}, Get: true}))
	fmt.Println("ready")
	must(io.ReadAll(os.Stdin))
}

func TestConformance(t *testing.T) {
	drivertest.Run(t, func(*testing.T) (client, server lnet.Driver) {
		fabric := newFabric()
		return driver(fabric, one), driver(fabric, two)
	})
}

func TestAProcessKilledMidTransferAndRestarted(t *testing.T) {
	fabric, want := newFabric(), content()
	client := driver(fabric, one)
	node := must(lnet.Open(lnet.Config{Drivers: []lnet.Driver{client}}))
	defer node.Close()
	for life := range 3 {
		child := exec.Command(os.Args[0])
		child.Env = append(os.Environ(), childFabric+"="+fabric)
		defer must(child.StdinPipe()).Close()
		out := must(child.StdoutPipe())
		if err := child.Start(); err != nil {
			t.Fatal(err)
		}
		must(bufio.NewReader(out).ReadString('\n'))
		patience := time.Minute
		for transfers := 0; ; transfers++ {
			if transfers == 5 {
				patience = 500 * time.Millisecond
				time.AfterFunc(time.Duration(life)*300*time.Microsecond, func() { child.Process.Kill() })
			}
			got := make([]byte, len(want))
			ctx, cancel := context.WithTimeout(t.Context(), patience)
			_, err := node.Get(ctx, lnet.Request{To: two.Lustre(), Portal: 1, Data: lnet.Scatter{got}})
			cancel()
			if err != nil && transfers >= 5 {
				break
			} else if err != nil || !bytes.Equal(got, want) {
				t.Fatalf("life %d, transfer %d: wrong bytes, or %v", life, transfers, err)
			}
		}
		child.Wait()
		for deadline := time.Now().Add(time.Minute); client.TokensInUse() > 0; time.Sleep(time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatal("the dead process still holds a token")
			}
		}
	}
}

func TestRegionsAreChecked(t *testing.T) {
	self := process(os.Getpid())
	for _, reachable := range []bool{false, true} {
		a, got := must(newArena()), make([]byte, 4)
		defer a.close()
		if reachable && self.read(addressOf(got), got) != nil {
			t.Skip("process_vm_readv is not allowed here")
		}
		stale := must(a.register([]byte("old"), reachable))
		a.Deregister(stale)
		region := must(a.register([]byte("abcdef"), reachable)) // in the same entry
		a.Deregister(stale)
		if err := readRegion(a.memory, self, region, 2, got); err != nil || string(got) != "cdef" {
			t.Errorf("read %q, %v", got, err)
		}
		for name, err := range map[string]error{
			"a stale region":    readRegion(a.memory, self, stale, 0, got[:1]),
			"region zero":       readRegion(a.memory, self, 0, 0, nil),
			"past the end":      readRegion(a.memory, self, region, 3, got),
			"a negative offset": readRegion(a.memory, self, region, -1, got),
		} {
			if err == nil {
				t.Errorf("%s was read", name)
			}
		}
	}
}

func TestAReaderNeverWaitsForAStalledCopy(t *testing.T) {
	segment, fd, _ := newSegment(ringSize)
	defer unix.Close(fd)
	offerProbe(segment)
	const nobody process = 0
	for _, reader := range []process{process(os.Getpid()), nobody} {
		p := must(Open(newFabric(), one))
		defer p.Close()
		p.outbound[two] = &link{ring: segment}
		reader.probe(segment)
		region := must(p.Register(two, content()))
		runtime.GC()
		copied := view[regionTable](p.memory)[0].filled.Load() > 0
		if allowed := reader.read(addressOf(segment), make([]byte, 1)) == nil; copied == allowed {
			t.Errorf("process %d: copied first: %t", reader, copied)
		}
		for _, via := range []process{reader, nobody} { // before the copy is made, and after
			got := make([]byte, lnet.MaxPayload-7)
			if err := readRegion(p.memory, via, region, 7, got); err != nil || !bytes.Equal(got, content()[7:]) {
				t.Errorf("process %d, as %d: wrong bytes, or %v", reader, via, err)
			}
			p.fill()
		}
	}
}

func TestStagingMemoryIsReused(t *testing.T) {
	a := must(newArena())
	defer a.close()
	before := a.top
	for range 100 {
		a.Deregister(must(a.register(make([]byte, 5000), false)))
	}
	if grown := a.top - before; grown != 8192 || len(a.entries) != 1 {
		t.Errorf("the arena grew by %d bytes and %d entries", grown, len(a.entries))
	}
}

func TestANIDHasOnePort(t *testing.T) {
	fabric := newFabric()
	defer must(Open(fabric, one)).Close()
	if _, err := Open(fabric, one); err == nil {
		t.Error("a second port took the same NID")
	}
}

func FuzzGreeting(f *testing.F) {
	c := wire.Encoder(nil)
	(&greeting{one}).layout(&c)
	f.Add(c.Bytes())
	f.Fuzz(func(t *testing.T, text []byte) {
		var g greeting
		c := wire.Decoder(text)
		g.layout(&c)
		if c.Err() == nil && len(c.Bytes()) != 28 {
			t.Errorf("took %d bytes for a greeting", len(c.Bytes()))
		}
	})
}
