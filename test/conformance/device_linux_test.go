package conformance

import (
	"bytes"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/testkit"
	"github.com/heddle-fabric/heddle/mad"
	"github.com/heddle-fabric/heddle/mad/umad/abi"
)

const (
	slot = abi.HeaderSize + iba.MADSize
	// Two classes that nothing else uses: one without RMPP, and one with.
	plainClass  iba.Class = 0x0e
	vendorClass iba.Class = 0x3e
	testOUI               = 0x001405
	longTimeout           = 60_000
)

// A device is an open umad0.
type device struct {
	t  *testing.T
	fd int
}

func open(t *testing.T) *device {
	t.Helper()
	fd, err := unix.Open(*devicePath, unix.O_RDWR|unix.O_NONBLOCK, 0)
	if err != nil {
		t.Fatal(err)
	}
	d := &device{t, fd}
	t.Cleanup(d.close)
	return d
}

func (d *device) close() {
	unix.Close(d.fd)
	d.fd = -1
}

func ioctl[T any](d *device, command uintptr, argument *T) error {
	if _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(d.fd), command, uintptr(unsafe.Pointer(argument))); errno != 0 {
		return errno
	}
	return nil
}

// registration is right for the class, with the kernel's RMPP where it has any.
func registration(class iba.Class, methods ...iba.Method) abi.Registration2 {
	r := abi.Registration2{QP: 1, Class: class, ClassVersion: 1, OUI: testOUI}
	if class.IsSMP() {
		r.QP = 0
	}
	if abi.HasRMPP(class) {
		r.RMPPVersion = iba.RMPPVersion
	}
	for _, method := range methods {
		r.Claim(method)
	}
	return r
}

func (d *device) register(r abi.Registration2) uint32 {
	d.t.Helper()
	if err := ioctl(d, abi.RegisterAgent2, &r); err != nil {
		d.t.Fatalf("registering %+v: %v", r, err)
	}
	return r.ID
}

// openAgent returns a device whose agent 0 is of that class.
func openAgent(t *testing.T, class iba.Class, methods ...iba.Method) *device {
	t.Helper()
	d := open(t)
	d.register(registration(class, methods...))
	return d
}

// A message is what one read or write moves.
type message struct {
	abi.Header
	data []byte
}

func parse(raw []byte) message {
	return message{abi.DecodeHeader((*[abi.HeaderSize]byte)(raw)), raw[abi.HeaderSize:]}
}

func (m message) bytes() []byte { return append(m.Header.Append(nil), m.data...) }

func (m message) common() (h iba.Header) {
	h.Decode(m.data)
	return h
}

func (m message) rmpp() (h iba.RMPPHeader) {
	h.Decode(m.data[iba.HeaderSize:])
	return h
}

func (m message) withRMPP(h iba.RMPPHeader) message {
	m.data = bytes.Clone(m.data)
	h.Append(m.data[:iba.HeaderSize])
	return m
}

func (m message) withCommon(change func(*iba.Header)) message {
	h := m.common()
	change(&h)
	m.data = bytes.Clone(m.data)
	h.Append(m.data[:0])
	return m
}

// response answers a request with its own data.
func (m message) response() message {
	m.Header = abi.Header{Agent: m.Agent, Address: m.Address}
	return m.withCommon(func(h *iba.Header) {
		h.Method = h.Method.Response()
		if h.Class == iba.ClassDirectedSMP {
			h.Status |= iba.StatusReturning
		}
	})
}

// get is a request to our own port, by way of its LID.
func get(t *testing.T, class iba.Class, tid uint64) message {
	h := iba.Vendor2Header{Header: iba.Header{BaseVersion: 1, Class: class, ClassVersion: 1, Method: iba.MethodGet, TID: tid, Attribute: 0x77}, OUI: testOUI}
	data := append(h.Append(nil), make([]byte, iba.MADSize-iba.Vendor2HeaderSize)...)
	return message{abi.Header{TimeoutMS: longTimeout, Address: mad.Address{LID: iba.LID(portNumber(t, "lid")), QP: 1}}, data}
}

func directed(attribute iba.AttributeID, tid uint64, path ...uint8) message {
	smp := iba.SMP{
		Header: iba.Header{BaseVersion: 1, Class: iba.ClassDirectedSMP, ClassVersion: 1, Method: iba.MethodGet, HopCount: uint8(len(path)), TID: tid, Attribute: attribute},
		DrSLID: iba.PermissiveLID, DrDLID: iba.PermissiveLID,
	}
	copy(smp.InitialPath[1:], path)
	return message{abi.Header{TimeoutMS: longTimeout, Address: mad.Address{LID: iba.PermissiveLID}}, smp.Append(nil)}
}

func (d *device) write(m message) error {
	_, err := unix.Write(d.fd, m.bytes())
	return err
}

func (d *device) send(m message) {
	d.t.Helper()
	if n, err := unix.Write(d.fd, m.bytes()); err != nil || n != len(m.bytes()) {
		d.t.Fatalf("writing %d bytes: %d, %v", len(m.bytes()), n, err)
	}
}

func (d *device) events(wanted int16, timeout time.Duration) int16 {
	fds := []unix.PollFd{{Fd: int32(d.fd), Events: wanted}}
	for {
		if _, err := unix.Poll(fds, int(timeout.Milliseconds())); err != unix.EINTR {
			return fds[0].Revents
		}
	}
}

func (d *device) await() {
	d.t.Helper()
	if d.events(unix.POLLIN, testkit.Patience/4) != unix.POLLIN {
		d.t.Fatal("nothing to read")
	}
}

func (d *device) receive() message {
	d.t.Helper()
	d.await()
	buffer := make([]byte, 4<<20)
	n, err := unix.Read(d.fd, buffer)
	if err != nil {
		d.t.Fatal(err)
	}
	return parse(buffer[:n])
}

// sync returns once what the device has sent to our own port has been dealt
// with, and fails if anything was queued for it by then.
func (d *device) sync() {
	d.t.Helper()
	settle(d.t)
	want(d.t, "readiness", d.events(unix.POLLIN, 0), 0)
}

// settle follows earlier packets around the loop: a port answers in order.
func settle(t *testing.T) {
	t.Helper()
	const unclaimedClass = 0x0d
	probe := openAgent(t, unclaimedClass)
	defer probe.close()
	for tid := range uint64(2) {
		probe.send(get(t, unclaimedClass, tid))
		probe.receive()
	}
}

func attribute(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	return strings.TrimSuffix(string(text), "\n")
}

func adapterDir(t *testing.T) string {
	return abi.AdapterDir + "/" + attribute(t, abi.ClassDir+"/umad0/ibdev")
}

func portNumber(t *testing.T, name string) uint64 {
	t.Helper()
	number, err := strconv.ParseUint(attribute(t, adapterDir(t)+"/ports/1/"+name), 0, 64)
	if err != nil {
		t.Fatal(err)
	}
	return number
}

func want[T comparable](t *testing.T, what string, got, wanted T) {
	t.Helper()
	if got != wanted {
		t.Errorf("%s: got %+v, want %+v", what, got, wanted)
	}
}

func wantErr(t *testing.T, what string, got, wanted error) {
	t.Helper()
	want(t, what, got, wanted)
}
