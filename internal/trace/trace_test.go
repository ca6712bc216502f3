package trace_test

import (
	"bytes"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/trace"
	"github.com/heddle-fabric/heddle/mad"
)

func smp(tid uint64) mad.Packet {
	var s iba.SMP
	s.Address(iba.MethodGet, iba.AttrNodeInfo, 0, "")
	s.TID = tid
	return mad.Packet{Data: s.Append(nil)}
}

func TestATraceKeepsTheLatestWithinItsSize(t *testing.T) {
	const size, last = 1 << 20, 0x5a5a5a5a00003fff
	var r trace.Recorder
	path := filepath.Join(t.TempDir(), "trace")
	if err := r.Start(path, size, func(err error) { t.Error(err) }); err != nil {
		t.Fatal(err)
	}
	for tid := uint64(last - 0x3fff); tid <= last; tid++ {
		r.Record(true, smp(tid))
	}
	if err := r.Stop(); err != nil {
		t.Fatal(err)
	}
	older, _ := os.ReadFile(path + ".1")
	newer, _ := os.ReadFile(path)
	if total := len(older) + len(newer); total > size || total < size/2-1000 || !bytes.Contains(newer, smp(last).Data) {
		t.Errorf("the files have %d and %d bytes", len(older), len(newer))
	}
}

func TestNobodyWaitsForAStuckDisk(t *testing.T) {
	path := filepath.Join(t.TempDir(), "pipe")
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		t.Fatal(err)
	}
	reader, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		t.Fatal(err)
	}
	var r trace.Recorder
	failed := make(chan error, 1)
	if err := r.Start(path, 1<<40, func(err error) { failed <- err }); err != nil {
		t.Fatal(err)
	}
	for tid := range uint64(150_000) {
		r.Record(false, smp(tid))
	}
	reader.Close()
	if err := <-failed; r.Dropped() == 0 || r.Path() != "" {
		t.Errorf("after %v, %d were dropped, and it records in %q", err, r.Dropped(), r.Path())
	}
}

func FuzzRecord(f *testing.F) {
	table := iba.SAHeader{Header: iba.Header{Class: iba.ClassSA, Attribute: iba.AttrServiceRecord}, RMPP: iba.RMPPHeader{Flags: iba.RMPPActive}, AttributeOffset: 22}
	f.Add(smp(1).Data)
	f.Add(append(table.Append(nil), make([]byte, 700)...))
	var r trace.Recorder
	if err := r.Start(filepath.Join(f.TempDir(), "trace"), 1<<20, func(err error) { panic(err) }); err != nil {
		f.Fatal(err)
	}
	defer r.Stop()
	f.Fuzz(func(t *testing.T, data []byte) {
		before := bytes.Clone(data)
		r.Record(false, mad.Packet{Data: data})
		if !bytes.Equal(data, before) {
			t.Error("the packet was changed")
		}
	})
}

func TestAPipeIsNotRenamed(t *testing.T) {
	path := filepath.Join(t.TempDir(), "pipe")
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		t.Fatal(err)
	}
	read := make(chan []byte)
	go func() {
		all, _ := os.ReadFile(path)
		read <- all
	}()
	var r trace.Recorder
	if err := r.Start(path, 4096, func(err error) { t.Error(err) }); err != nil {
		t.Fatal(err)
	}
	for tid := range uint64(100) {
		r.Record(true, smp(tid))
	}
	if err := r.Stop(); err != nil {
		t.Fatal(err)
	}
	if info, _ := os.Stat(path); info.Mode().Type() != os.ModeNamedPipe || !bytes.Contains(<-read, smp(99).Data) {
		t.Errorf("the file is %v, or its reader lacks the last message", info.Mode())
	}
}
