package rehearsal

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"log/slog"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/testkit"
	"github.com/heddle-fabric/heddle/mad"
	"github.com/heddle-fabric/heddle/mad/umad"
)

var onHost = flag.Bool("on-host", false, "this process runs under heddle sim exec")

// restartOnHost runs the calling test again, under "heddle sim exec", with -on-host.
func restartOnHost(t *testing.T, lab *testkit.Lab) *testkit.Process {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	return testkit.Start(t, lab.Exec("H-0", self, "-on-host", "-test.v", "-test.run=^"+t.Name()+"$"))
}

func wantPass(t *testing.T, p *testkit.Process) {
	t.Helper()
	if p.Wait() != 0 || !strings.Contains(p.Output(), "--- PASS") {
		t.Error("the test failed on the host")
	}
}

func open(t *testing.T, options umad.Options) mad.Port {
	t.Helper()
	options.Log = slog.New(slog.NewTextHandler(os.Stdout, nil))
	port, err := umad.Open(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { port.Close() })
	return port
}

func directed(attribute iba.AttributeID, tid uint64, path ...uint8) mad.Packet {
	smp := iba.SMP{
		Header: iba.Header{BaseVersion: 1, Class: iba.ClassDirectedSMP, ClassVersion: 1, Method: iba.MethodGet, HopCount: uint8(len(path)), TID: tid, Attribute: attribute},
		DrSLID: iba.PermissiveLID, DrDLID: iba.PermissiveLID,
	}
	copy(smp.InitialPath[1:], path)
	return mad.Packet{Address: mad.Address{LID: iba.PermissiveLID}, Data: smp.Append(nil)}
}

func receive(t *testing.T, wire mad.Transport, count int) (all []mad.Packet) {
	t.Helper()
	for len(all) < count {
		batch, err := wire.Recv()
		if err != nil {
			t.Fatal(err)
		}
		for _, p := range batch {
			p.Data = bytes.Clone(p.Data)
			all = append(all, p)
		}
	}
	return all
}

func ownPortInfo(t *testing.T, port mad.Port) (info iba.PortInfo) {
	wire, _ := port.Transports()
	wire.Send([]mad.Packet{directed(iba.AttrPortInfo, 1)})
	info.Decode(receive(t, wire, 1)[0].Data[iba.SMPDataOffset:])
	return info
}

func header(p mad.Packet) (h iba.Header) {
	h.Decode(p.Data)
	return h
}

var managerAgents = []mad.Agent{
	{Class: iba.ClassDirectedSMP, Version: 1, Methods: []iba.Method{iba.MethodGet}},
	{Class: iba.ClassSA, Version: 2, Methods: []iba.Method{iba.MethodGetTable}, RMPP: true},
}

func TestTransportBatches(t *testing.T) {
	if !*onHost {
		wantPass(t, restartOnHost(t, testkit.StartServe(t, "fattree:8", "--vl15-buffers=0")))
		return
	}
	const count, refused, lost = 300, 100, 200
	wire, _ := open(t, umad.Options{Timeout: 10 * time.Millisecond}).Transports()
	var batch []mad.Packet
	for tid := range uint64(count) {
		batch = append(batch, directed(iba.AttrNodeInfo, tid))
	}
	batch[refused] = directed(iba.AttrNodeInfo, refused, 2)
	batch[lost] = directed(iba.AttrNodeInfo, lost, 1, 250)
	wire.Send(batch)
	seen := map[uint32]bool{}
	for _, p := range receive(t, wire, count-1) {
		tid := uint32(header(p).TID)
		if seen[tid] || tid == refused || p.Undelivered != (tid == lost) {
			t.Errorf("unexpected packet %d, undelivered %v", tid, p.Undelivered)
		}
		seen[tid] = true
	}
}

func TestTransportCarriesTables(t *testing.T) {
	if !*onHost {
		s := serve(t, "fattree:8")
		s.first = s.last
		s.startOpenSM()
		wantPass(t, restartOnHost(t, s.Lab))
		return
	}
	port := open(t, umad.Options{Agents: managerAgents, Timeout: testkit.Patience})
	_, wire := port.Transports()
	self := mad.Address{LID: ownPortInfo(t, port).LID, QP: 1, SL: 2, HasGRH: true, GRH: mad.GRH{GID: iba.MakeGID(iba.DefaultSubnetPrefix, port.GUID())}}
	for tid, size := range []int{0, 8, 200, 208, 5 << 20} {
		h := iba.SAHeader{Header: iba.Header{BaseVersion: 1, Class: iba.ClassSA, ClassVersion: 2, Method: iba.MethodGetTable, TID: uint64(tid)}}
		wire.Send([]mad.Packet{{Address: self, Data: h.Append(nil)}})
		request, records := receive(t, wire, 1)[0], bytes.Repeat([]byte("a record"), size/8)
		h.Header = header(request)
		h.Method, h.RMPP.Flags = iba.MethodGetTableResp, iba.RMPPActive
		wire.Send([]mad.Packet{{Address: request.Address, Data: append(h.Append(nil), records...)}})
		if got := receive(t, wire, 1)[0]; !bytes.Equal(got.Data[iba.SAHeaderSize:], records) || got.SL != self.SL || !got.HasGRH {
			t.Errorf("a table of %d bytes came as %d from %+v", size, len(got.Data)-iba.SAHeaderSize, got.Address)
		}
	}
}

func TestTransportNamesARival(t *testing.T) {
	if !*onHost {
		wantPass(t, restartOnHost(t, testkit.StartServe(t, "fattree:8")))
		return
	}
	first := open(t, umad.Options{Agents: managerAgents})
	_, err := umad.Open(t.Context(), umad.Options{Agents: managerAgents})
	for _, err := range []error{err, errors.Join(first.SetIsSM(true), open(t, umad.Options{}).SetIsSM(true))} {
		if err == nil || !strings.Contains(err.Error(), "another subnet manager runs on sim0 port 1") {
			t.Errorf("got %v", err)
		}
	}
	wire, _ := first.Transports()
	time.AfterFunc(10*time.Millisecond, func() { first.Close() })
	if _, err := wire.Recv(); err != mad.ErrClosed || wire.Send(nil) != mad.ErrClosed {
		t.Errorf("after Close: %v", err)
	}
	testkit.Eventually(t, "free port", func() bool {
		next, err := umad.Open(t.Context(), umad.Options{Agents: managerAgents})
		return err == nil && errors.Join(next.SetIsSM(true), next.Close()) == nil
	})
}

func TestTransportWaitsForALink(t *testing.T) {
	if !*onHost {
		lab := testkit.StartServe(t, "fattree:8")
		lab.Console(`Unlink "H-0"[1]`)
		testkit.Eventually(t, "link down", func() bool {
			return lab.ExecOutput("H-0", "cat", "/sys/class/infiniband/sim0/ports/1/state") == "1: DOWN\n"
		})
		p := restartOnHost(t, lab)
		p.WaitFor("waiting for a link")
		lab.Console(`ReLink "H-0"[1]`)
		wantPass(t, p)
		return
	}
	brief, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	if _, err := umad.Open(brief, umad.Options{}); err != context.DeadlineExceeded {
		t.Errorf("got %v without a link", err)
	}
	if state := ownPortInfo(t, open(t, umad.Options{})).PortState; state != iba.PortInit {
		t.Errorf("opened a port that is %v", state)
	}
}

// To a program, a simulator that is restarted is a driver that is reloaded.
func TestTransportSurvivesAReload(t *testing.T) {
	if !*onHost {
		lab := testkit.StartServe(t, "fattree:8")
		p := restartOnHost(t, lab)
		p.WaitFor("announced")
		lab.Kill()
		p.WaitFor("waiting for its driver")
		again := exec.Command(testkit.Heddle(t), "sim", "serve", "fattree:8")
		again.Env = lab.Env("")
		testkit.Start(t, again)
		p.WaitFor("port 1 again")
		p.Stdin.Close()
		wantPass(t, p)
		return
	}
	port := open(t, umad.Options{Agents: managerAgents})
	if err := port.SetIsSM(true); err != nil {
		t.Fatal(err)
	}
	smp, general := port.Transports()
	go general.Recv()
	go func() {
		os.Stdout.WriteString("announced\n")
		os.Stdin.Read(make([]byte, 1))
		smp.Send([]mad.Packet{directed(iba.AttrSMInfo, 1)})
	}()
	if got := header(receive(t, smp, 1)[0]); got.Method != iba.MethodGet || got.Attribute != iba.AttrSMInfo {
		t.Errorf("got %v, want the request that our agent serves", &got)
	}
	if !ownPortInfo(t, port).CapabilityMask.Has(iba.CapIsSM) {
		t.Error("the port no longer announces a manager")
	}
}
