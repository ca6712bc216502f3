package sm_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/sim"
	"github.com/heddle-fabric/heddle/internal/sm"
	"github.com/heddle-fabric/heddle/internal/sm/replica"
	"github.com/heddle-fabric/heddle/internal/smtest"
	"github.com/heddle-fabric/heddle/mad"
)

const smKey, saKey iba.Key = 0x51e7a11, 0x5a5a5a5a

func keyed(dir string, level uint8) func(*sm.Config) {
	return func(c *sm.Config) {
		o := c.Settings
		o.Secret, o.MKeyPerPort, o.MKeyProtectionLevel, o.SMKey, o.SAKey, o.CacheDir = []byte("sixteen or more bytes"), true, level, smKey, saKey, dir
	}
}

func portKeys(t *testing.T, s *smtest.Subnet, level uint8) map[iba.Key]bool {
	t.Helper()
	f, _ := s.ReadBack()
	keys := map[iba.Key]bool{}
	for r, p := range f.EndPorts() {
		if p.Info.MKey == 0 || keys[p.Info.MKey] || p.Info.MKeyProtectBits != level {
			t.Fatalf("%s has no key of its own at level %d: %v", f.PortName(r), level, p.Info)
		}
		keys[p.Info.MKey] = true
	}
	return keys
}

// expectInControl has the manager rewrite every port's key.
func expectInControl(t *testing.T, s *smtest.Subnet, m *smtest.Manager, level uint8) {
	t.Helper()
	m.Await("the subnet", func() bool { return m.Status().Up })
	time.Sleep(time.Minute)
	old := portKeys(t, s, level)
	if _, err := m.RotateKeys(t.Context()); err != nil {
		t.Fatal(err)
	}
	for key := range portKeys(t, s, level) {
		if old[key] {
			t.Fatal("a port has kept its key")
		}
		if log := m.Log(); strings.Contains(log, fmt.Sprintf("%x", uint64(key))) || strings.Contains(log, fmt.Sprint(uint64(key))) {
			t.Fatal("a key is in the log")
		}
	}
	s.Check(m)
}

// The state folder is copied as a power loss would leave it: at the very Set,
// with nothing that was still waiting to be written.
func TestCrashAtEveryStepOfARotationLocksNobodyOut(t *testing.T) {
	const endPorts = 8 + 6
	for _, level := range []uint8{1, 2} {
		for step := range 2 * endPorts {
			t.Run(fmt.Sprint("level=", level, "/step=", step), func(t *testing.T) {
				dir, standbyDir, crashed := t.TempDir(), t.TempDir(), t.TempDir()
				synctest.Test(t, func(t *testing.T) {
					s := smtest.New(t, "fattree2:4", sim.Options{})
					s.Excused = []sim.Rule{sim.RuleMKey} // finding a port's key may take a wrong one
					master := s.Up("H-0", priority(9), keyed(dir, level))
					var next *smtest.Manager
					if step >= endPorts {
						next = warmStandby(s, master, "H-7", keyed(standbyDir, level))
					}
					time.Sleep(time.Second)
					left, dead := step%endPorts, make(chan struct{})
					s.OnSet(func(sim.Set) {
						left--
						if left == -1 {
							master.Attachment.Stall(true)
							copyFiles(t, dir, crashed)
							close(dead)
						}
					})
					go master.RotateKeys(t.Context())
					<-dead
					master.Kill()
					s.OnSet(nil)
					if next == nil {
						next = s.Start("H-0", keyed(crashed, level))
					}
					expectInControl(t, s, next, level)
				})
			})
		}
	}
}

func copyFiles(t *testing.T, from, to string) {
	paths, _ := filepath.Glob(filepath.Join(from, "[^.]*"))
	for _, path := range paths {
		content, err := os.ReadFile(path)
		if err := errors.Join(err, os.WriteFile(filepath.Join(to, filepath.Base(path)), content, 0o600)); err != nil {
			t.Error(err)
		}
	}
}

func TestStandbyThatMissedRotationsCatchesUp(t *testing.T) {
	for _, level := range []uint8{1, 2} {
		dir, standbyDir := t.TempDir(), t.TempDir()
		synctest.Test(t, func(t *testing.T) {
			s := smtest.New(t, "fattree2:4", sim.Options{})
			s.Excused = []sim.Rule{sim.RuleMKey}
			master := s.Up("H-0", priority(9), keyed(dir, level))
			for range 7 {
				expectInControl(t, s, master, level)
			}
			standby := warmStandby(s, master, "H-7", keyed(standbyDir, level))
			time.Sleep(time.Minute)
			expectOneMaster(t, s, master, standby)
			standby.Attachment.Stall(true)
			if _, err := master.RotateKeys(t.Context()); err == nil || !strings.Contains(err.Error(), "has not confirmed epoch 8") {
				t.Errorf("with a silent standby, a rotation gave %v", err)
			}
			standby.Attachment.Stall(false)
			master.Kill()
			expectInControl(t, s, standby, level)
		})
		for _, name := range []string{"guid2mkey", "heddle-keys-*"} {
			paths, _ := filepath.Glob(filepath.Join(dir, name))
			if info, err := os.Stat(paths[0]); err != nil || info.Mode().Perm() != 0o600 {
				t.Errorf("%s: %v, %v", name, info, err)
			}
		}
	}
}

func TestFixedKeyCanBeChangedAndRemoved(t *testing.T) {
	dir := t.TempDir()
	synctest.Test(t, func(t *testing.T) {
		s := smtest.New(t, "fattree2:4", sim.Options{})
		s.Excused = []sim.Rule{sim.RuleMKey}
		for _, key := range []iba.Key{0xaaa, 0xbbb, 0} {
			m := s.Up("", func(c *sm.Config) {
				c.Settings.MKey, c.Settings.MKeyProtectionLevel, c.Settings.MKeyLookup, c.Settings.CacheDir = key, 2, false, dir
			})
			time.Sleep(time.Minute)
			s.Check(m)
			f, _ := s.ReadBack()
			for r, p := range f.EndPorts() {
				if p.Info.MKey != key {
					t.Fatalf("%s holds %#x, want %#x", f.PortName(r), uint64(p.Info.MKey), uint64(key))
				}
			}
			m.Kill()
		}
	})
}

// A host announces a manager, and floods both managers with handovers, traps,
// copies and noise. It knows its own port's M_Key, and none of the others.
func TestHostCannotTakeAKeyedFabric(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := smtest.New(t, "fattree2:6", sim.Options{})
		s.Excused = []sim.Rule{sim.RuleMKey}
		master := s.Up("H-0", priority(9), keyed("", 1))
		standby := warmStandby(s, master, "H-7", keyed("", 1))
		rogue, err := s.AttachAt(s.Port("H-12"), sim.AttachOptions{Driver: sim.Raw, OneStream: true})
		if err != nil || rogue.SetIsSM(true) != nil {
			t.Fatal(err)
		}
		wire, _ := rogue.Transports()
		claim := iba.SMInfo{GUID: rogue.GUID(), SMKey: 1, Priority: 15, State: iba.SMMaster}
		go func() {
			for batch, err := wire.Recv(); err == nil; batch, err = wire.Recv() {
				for _, p := range batch {
					var smp iba.SMP
					var heard iba.SMInfo
					if smp.Decode(p.Data) != nil || !smp.Class.IsSMP() || smp.Attribute != iba.AttrSMInfo {
						continue
					}
					if heard.Decode(smp.Data[:]) == nil && heard.SMKey == smKey {
						t.Error("the host has been shown the SM_Key")
					}
					if !smp.Method.IsResponse() {
						smp.Answer(0)
						claim.Append(smp.Data[:0])
						_ = wire.Send([]mad.Packet{{Address: p.Address, Data: smp.Append(nil)}})
					}
				}
			}
		}()
		defer rogue.Close()
		time.Sleep(time.Second)
		written, before, rng := sets(s), master.Status().SMPs.Sent, rand.NewChaCha8([32]byte{})
		for i := range 20000 {
			smp := iba.SMP{MKey: s.PortStatus(rogue.Ref()).Info.MKey, Header: iba.Header{
				BaseVersion: 1, Class: iba.ClassSMP, ClassVersion: 1, Method: iba.MethodGet + iba.Method(i/8%2), Attribute: iba.AttrSMInfo, Modifier: uint32(i / 16 % 6),
			}}
			to := mad.Address{LID: []*smtest.Manager{master, standby}[i%2].Attachment.LID()}
			claim.Append(smp.Data[:0])
			switch i / 2 % 4 {
			case 1:
				smp.Method, smp.Attribute = iba.MethodTrap, iba.AttrNotice
				smp.SetNotice(&iba.Notice{IsGeneric: true, TrapNumber: []iba.TrapNumber{128, 144, 256}[i%3], IssuerLID: iba.LID(i % 20)})
			case 2:
				rng.Read(smp.Data[:])
				smp.Class, smp.Method, smp.Attribute, to.QP = replica.Class, iba.MethodSet, 0x4844, 1
			}
			if wire.Send([]mad.Packet{{Address: to, Data: smp.Append(nil)}}) != nil {
				t.Fatal("the host cannot send")
			}
			time.Sleep(500 * time.Microsecond)
		}
		s.OnSet(nil)
		if len(*written) > 0 || !master.Status().Up || strings.Count(master.Log()+standby.Log(), "Entering") != 4 {
			t.Errorf("%d Sets; the managers are %v and %v", len(*written), master.Status().State, standby.Status().State)
		}
		if smps, lines := master.Status().SMPs.Sent-before, strings.Count(master.Log(), "\n"); smps > 2000 || lines > 30 {
			t.Errorf("the flood cost %d SMPs and %d log lines", smps, lines)
		}
	})
}

func TestBabblingPortIsDisabledWhereAskedFor(t *testing.T) {
	for _, policy := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			s := smtest.New(t, "fattree2:4", sim.Options{})
			m := s.Up("", func(c *sm.Config) { c.Settings.BabblingPortPolicy = policy })
			for range 300 {
				s.Defects.RaiseTrap(s.Port("leaf2:3"), iba.TrapLinkIntegrity)
				time.Sleep(10 * time.Millisecond)
			}
			s.Check(m)
			if disabled := s.PortStatus(s.Port("leaf2:3")).Info.PhysicalState == iba.PhysicalDisabled; disabled != policy || strings.Count(m.Log(), "trap 129") != 1 {
				t.Errorf("with the policy %v, disabled is %v", policy, disabled)
			}
		})
	}
}
