package health_test

import (
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/health"
	"github.com/heddle-fabric/heddle/internal/sim"
	"github.com/heddle-fabric/heddle/internal/smtest"
)

// indexBits are all that a request may have set after its vendor key, written
// out from the register descriptions and not from the layouts that are under test.
var indexBits = map[uint32][]byte{
	0x5031: {0, 0, 0, 0, 0x00, 0xff, 0xc0, 0x00, 0x20, 0, 0, 0xff}, // port, pnat; µW, page
	0x5008: {0, 0, 0, 0, 0x00, 0xff, 0xc0, 0x3f},                   // port, pnat, group
	0x900a: {0, 0, 0, 0, 0, 0, 0x0f, 0xff},                         // sensor
	0x9003: {0, 0, 0, 0, 0x0f},                                     // tachometer
	0x9001: {}, 0x9007: {}, 0x9009: {}, 0x9021: {},
}

func TestOnlyGetsThatClearNothingAreSent(t *testing.T) {
	onFabric(t, small, sim.Options{}, func(t *testing.T, r *rig) {
		heard := r.overhear()
		r.watch()
		r.readings(1)
		r.console(`BitErrors "leaf0"[5] 1e-4`)
		r.console(`Fade "leaf1"[5] tx 3`)
		r.console(`Swap "leaf2"[5]`)
		r.readings(2)
		asked := map[uint32]bool{}
		for _, q := range *heard {
			var allowed []byte
			switch known := false; {
			case q.Class == 0x04 && q.Attribute == 0x1f:
				allowed = append(make([]byte, 33), 0xff) // PortSelect
			case q.Class == 0x0a && q.Attribute == 0x17:
			default:
				allowed, known = indexBits[q.Modifier]
				if q.Class != 0x0a || q.Attribute != 0x51 || !known {
					t.Fatalf("asked for %v", q.Header)
				}
				asked[q.Modifier] = true
			}
			for i := range allowed {
				q.body[i] &^= allowed[i]
			}
			if q.Method != 0x01 || slices.Max(q.body) != 0 {
				t.Fatalf("%v has these bits set: %x", q.Header, q.body)
			}
		}
		equal(t, "registers asked for", len(asked), len(indexBits))
	})
}

func TestADeviceHasOneRequestAtATime(t *testing.T) {
	// With one buffer, a device drops a request that comes while it serves another.
	onFabric(t, small, sim.Options{VL15Buffers: 1}, func(t *testing.T, r *rig) {
		wait(time.Second)
		r.console(`Slow "leaf1" 300ms`)
		r.console(`Slow "H-2" 900ms`)
		lost := r.Network.Stats().Lost
		r.watch()
		r.readings(2)
		equal(t, "requests lost", r.Network.Stats().Lost, lost)
		equal(t, "the slow switch", r.device("leaf1").Status, "ok")
	})
}

func TestWhatNeverChangesIsReadOncePerLinkUp(t *testing.T) {
	watching(t, func(t *testing.T, r *rig) {
		count := func(heard *[]question, register iba.Register, page byte) (n int) {
			for _, q := range *heard {
				if q.Modifier == uint32(register) && q.body[11] == page {
					n++
				}
			}
			return n
		}
		heard := r.overhear()
		r.console(`Swap "leaf1"[1] copper`)
		wait(time.Minute)
		equal(t, "reasons asked after one link came back", count(heard, iba.RegisterPDDR, iba.PageLinkDownInfo), 2)
		equal(t, "the new cable", r.end("H-4:1").Module.Type, "copper")
		heard = r.overhear()
		r.readings(1)
		equal(t, "labels, reasons and lists asked again", count(heard, iba.RegisterMSGI, 0)+count(heard, iba.RegisterMTCAP, 0)+
			count(heard, iba.RegisterMFCR, 0)+count(heard, iba.RegisterPDDR, iba.PageLinkDownInfo), 0)
		equal(t, "modules asked, of 48 with two of copper", count(heard, iba.RegisterPDDR, iba.PageModuleInfo), 46)
	})
}

func TestNothingIsSentWhileTheManagerIsBusyOrReadingIsOff(t *testing.T) {
	watching(t, func(t *testing.T, r *rig) {
		heard := r.overhear()
		r.busy.Store(true)
		wait(2 * interval)
		equal(t, "requests while busy", len(*heard), 0)
		r.busy.Store(false)
		wait(time.Minute)
		equal(t, "requests afterwards", len(*heard) > 0, true)

		r.stop()
		r.options.Interval, heard = 0, r.overhear()
		r.watch()
		wait(2 * interval)
		equal(t, "Refresh", errors.Is(r.Refresh(t.Context()), health.ErrOff), true)
		equal(t, "requests while off", len(*heard), 0)
	})
}

func TestOtherVendorsAreAskedOnlyForTheStandardCounters(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := load(t, small)
		f.Edit(f.ByNodeGUID(f.Nodes[6].Info.NodeGUID)).Info.VendorID = 0x001175
		r := &rig{Subnet: smtest.Of(t, f, sim.Options{}), t: t, options: health.DefaultOptions}
		r.manage()
		replies := r.countReplies("H-5")
		r.console(`BitErrors "H-5"[1] 1.5e-4`)
		r.watch()
		r.readings(2)
		equal(t, "vendor requests", replies.Load(), 0)
		equal(t, "why", r.end("H-5:1").Unknown, "the device is not NVIDIA's")
		contains(t, r.wantFindings("ber_high at H-5:1")[0].Evidence, "blocks could not be corrected")
	})
}

func TestADifficultDeviceIsLeftAloneAndUnknown(t *testing.T) {
	for _, c := range []struct {
		console, why string
		mostAsked    int // in six hours, where a willing switch gets 1,000
	}{
		{`Registers "leaf1" busy`, "the device is busy", 25},
		{`Registers "leaf1" ignores`, "the device does not answer", 35},
		{`Registers "leaf1" refuses`, "the device refuses", 45},
		{`Registers "leaf1" lacks`, "the device does not have it", 37},
		{`VSKey "leaf1" 5`, "the device does not answer", 25},
	} {
		t.Run(c.console, func(t *testing.T) {
			watching(t, func(t *testing.T, r *rig) {
				r.readings(1)
				heard := r.overhear()
				r.readings(1)
				usual, replies := len(*heard), r.countReplies("leaf1")
				r.readings(1)
				others := usual - int(replies.Load())
				r.console("%s", c.console)
				heard = r.overhear()
				r.readings(36)
				if asked := len(*heard) - 36*others; asked > c.mostAsked || asked < 5 {
					t.Errorf("it was asked %d times", asked)
				}
				if e := r.end("leaf1:6"); e.Module != nil || e.BitErrors != nil || e.Unknown != c.why {
					t.Errorf("its port shows %+v", e)
				}
				equal(t, "its status", r.device("leaf1").Status, "unknown")
				r.wantFindings()

				r.console(`Registers "leaf1" answers`)
				r.console(`VSKey "leaf1" 0`)
				r.console(`Firmware "leaf1" 31.2014.1000`)
				r.readings(25)
				equal(t, "once it is willing", r.end("leaf1:6").Unknown+r.device("leaf1").Status, "ok")
			})
		})
	}
}

func TestOneBadModuleDoesNotHideItsNeighbours(t *testing.T) {
	watching(t, func(t *testing.T, r *rig) {
		r.Defects.SetTamper(r.Port("leaf1").Node, func(h iba.Header, reply []byte) bool {
			if h.Class == iba.ClassNVIDIA && h.Modifier == uint32(iba.RegisterPDDR) && reply[37] == 2 {
				copy(reply[44+0x3c:], "\x1b[2J\xff")
			}
			return true
		})
		r.readings(1)
		equal(t, "the bad one", r.end("leaf1:2").Unknown, "the device's answer makes no sense")
		equal(t, "the next", r.end("leaf1:3").Unknown, "")
	})
}

func TestGarbledRepliesAccuseNoCable(t *testing.T) {
	watching(t, func(t *testing.T, r *rig) {
		replies, random := 0, rand.New(rand.NewPCG(1, 1))
		r.Defects.SetTamper(r.Port("leaf1").Node, func(h iba.Header, reply []byte) bool {
			replies++
			for i := 0; i < 4 && replies%11 == 0 && h.Class == iba.ClassNVIDIA; i++ {
				reply[44+random.IntN(160)] = byte(random.Uint32())
			}
			return true
		})
		for range 60 {
			r.readings(1)
			for _, found := range r.Findings(r.fabric()) {
				if found.Port.Num != 0 {
					t.Fatalf("%+v", found)
				}
			}
			for port := '1'; port <= '8'; port++ {
				name := "leaf1:" + string(port)
				if m := r.end(name).Module; m != nil && (m.SerialNumber != r.serial(name) || m.Vendor != "Simulated" || m.Earlier != nil) {
					t.Fatalf("%s has %+v", name, m)
				}
			}
		}
	})
}

func TestVendorKeysComeFromTheCacheFile(t *testing.T) {
	onFabric(t, small, sim.Options{}, func(t *testing.T, r *rig) {
		r.console(`VSKey "leaf1" 0x1122334455667788`)
		r.console(`VSKey "H-2" 0xabcdef`)
		guid := func(name string) string { return r.Plan.Port(r.Plan.EndPort(r.Port(name))).GUID.String() }
		r.options.KeyFile = filepath.Join(t.TempDir(), health.KeyFileName)
		text := guid("leaf1") + " 0x1122334455667788\n\n0x1 0xsecret\n" + guid("H-2:1") + " 0x0000000000abcdef\n"
		if err := os.WriteFile(r.options.KeyFile, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		r.watch()
		r.readings(2)
		equal(t, "the statuses", r.device("leaf1").Status+r.device("H-2").Status, "okok")
		equal(t, "complaints", strings.Count(r.log.String(), "guid2vskey:3: want a port GUID"), 1)
		equal(t, "the log has the bad line's text", strings.Contains(r.log.String(), "secret"), false)
	})
}
