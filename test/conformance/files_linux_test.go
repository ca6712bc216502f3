package conformance

import (
	"fmt"
	"os"
	"regexp"
	"runtime"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/mad/umad/abi"
)

func localAttribute(t *testing.T, id iba.AttributeID, into interface{ Decode([]byte) error }) {
	t.Helper()
	d := openAgent(t, iba.ClassDirectedSMP)
	d.send(directed(id, 1))
	into.Decode(d.receive().data[iba.SMPDataOffset:])
}

func testSysfs(t *testing.T) {
	var node iba.NodeInfo
	var port iba.PortInfo
	var description iba.NodeDescription
	localAttribute(t, iba.AttrNodeInfo, &node)
	localAttribute(t, iba.AttrPortInfo, &port)
	localAttribute(t, iba.AttrNodeDescription, &description)
	grouped := func(g iba.GUID) string {
		return regexp.MustCompile(`....`).ReplaceAllString(g.String()[2:], ":$0")[1:]
	}
	for name, text := range map[string]string{
		"node_type":              "1: CA",
		"node_guid":              grouped(node.NodeGUID),
		"sys_image_guid":         grouped(node.SystemImageGUID),
		"node_desc":              description.Text(),
		"ports/1/lid":            fmt.Sprintf("%#x", uint16(port.LID)),
		"ports/1/sm_lid":         fmt.Sprintf("%#x", uint16(port.MasterSMLID)),
		"ports/1/cap_mask":       fmt.Sprintf("0x%08x", uint32(port.CapabilityMask)),
		"ports/1/lid_mask_count": "0",
		"ports/1/sm_sl":          "0",
		"ports/1/state":          "4: ACTIVE",
		"ports/1/phys_state":     "5: LinkUp",
		"ports/1/link_layer":     "InfiniBand",
		"ports/1/pkeys/0":        "0xffff",
		"ports/1/gids/0":         "fe80:0000:0000:0000:" + grouped(node.PortGUID),
	} {
		want(t, name, attribute(t, adapterDir(t)+"/"+name), text)
	}
	want(t, "abi_version", attribute(t, abi.ClassDir+"/abi_version"), "5")
	want(t, "issm0's port", attribute(t, abi.ClassDir+"/issm0/port"), "1")
	keys, err := os.ReadDir(adapterDir(t) + "/ports/1/pkeys")
	wantErr(t, "listing P_Keys", err, nil)
	want(t, "P_Keys", len(keys), int(node.PartitionCap))

	var status unix.Stat_t
	wantErr(t, "stat", unix.Stat(abi.DeviceDir+"/umad0", &status), nil)
	want(t, "file type", status.Mode&unix.S_IFMT, unix.S_IFCHR)
	wantErr(t, "stat of a missing port", unix.Stat(adapterDir(t)+"/ports/2", &status), unix.ENOENT)
	_, err = unix.Open(adapterDir(t)+"/ports/1/lid", unix.O_WRONLY, 0)
	wantErr(t, "opening an attribute to write", err, unix.EACCES)
}

func testIsSM(t *testing.T) {
	const name = abi.DeviceDir + "/issm0"
	check := func(held bool) {
		t.Helper()
		var port iba.PortInfo
		localAttribute(t, iba.AttrPortInfo, &port)
		want(t, "IsSM in PortInfo", port.CapabilityMask.Has(iba.CapIsSM), held)
		want(t, "IsSM in sysfs", iba.Capabilities(portNumber(t, "cap_mask")).Has(iba.CapIsSM), held)
	}
	check(false)
	first, err := unix.Open(name, unix.O_RDWR, 0)
	wantErr(t, "first open", err, nil)
	check(true)
	_, err = unix.Open(name, unix.O_RDWR|unix.O_NONBLOCK, 0)
	wantErr(t, "second open", err, unix.EAGAIN)
	_, err = unix.Read(first, make([]byte, slot))
	wantErr(t, "read", err, unix.EINVAL)

	opened := make(chan *os.File)
	go func() {
		second, err := os.OpenFile(name, os.O_RDWR, 0)
		wantErr(t, "waiting open", err, nil)
		opened <- second
	}()
	select {
	case <-opened:
		t.Fatal("issm0 has two holders")
	case <-time.After(100 * time.Millisecond):
	}
	unix.Close(first)
	second := <-opened
	check(true)
	second.Close()
	check(false)
}

func testRegistration(t *testing.T) {
	d := open(t)
	for name, spoil := range map[string]func(*abi.Registration2){
		"QP 2":                  func(r *abi.Registration2) { r.QP = 2 },
		"general class on QP0":  func(r *abi.Registration2) { r.QP = 0 },
		"SMPs on QP1":           func(r *abi.Registration2) { r.Class = iba.ClassSMP },
		"class 0x50":            func(r *abi.Registration2) { r.Class = 0x50 },
		"version 0x83":          func(r *abi.Registration2) { r.ClassVersion = 0x83 },
		"RMPP in a plain class": func(r *abi.Registration2) { r.RMPPVersion = 1 },
		"RMPP version 2":        func(r *abi.Registration2) { r.Class, r.RMPPVersion = vendorClass, 2 },
		"no OUI":                func(r *abi.Registration2) { r.Class, r.OUI = vendorClass, 0 },
		"long OUI":              func(r *abi.Registration2) { r.OUI = 1 << 24 },
		"user RMPP, no class":   func(r *abi.Registration2) { r.Class, r.Flags = 0, abi.UserRMPP },
	} {
		r := registration(plainClass)
		spoil(&r)
		wantErr(t, name, ioctl(d, abi.RegisterAgent2, &r), unix.EINVAL)
	}
	r := registration(plainClass)
	r.Flags = 0x10
	wantErr(t, "unknown flag", ioctl(d, abi.RegisterAgent2, &r), unix.EINVAL)
	want(t, "known flags", r.Flags, abi.UserRMPP)
	wantErr(t, "unknown ioctl", ioctl(d, 0x1b7f, &r), unix.ENOTTY)

	for id := range uint32(32) {
		want(t, "agent ID", d.register(registration(plainClass)), id)
	}
	r.Flags = 0
	wantErr(t, "agent 33", ioctl(d, abi.RegisterAgent2, &r), unix.ENOMEM)
	wantErr(t, "late ENABLE_PKEY", ioctl(d, abi.EnablePKey, &r), unix.EINVAL)
	wantErr(t, "unregistering", ioctl(d, abi.UnregisterAgent, new(uint32(7))), nil)
	wantErr(t, "unregistering again", ioctl(d, abi.UnregisterAgent, new(uint32(7))), unix.EINVAL)
	wantErr(t, "unregistering 32", ioctl(d, abi.UnregisterAgent, new(uint32(32))), unix.EINVAL)
	want(t, "reused ID", d.register(registration(plainClass)), 7)
}

func testClaims(t *testing.T) {
	owner, other := openAgent(t, vendorClass, iba.MethodGet, iba.MethodSet), open(t)
	r := registration(vendorClass, iba.MethodSet)
	wantErr(t, "second claim", ioctl(other, abi.RegisterAgent2, &r), unix.EINVAL)
	version2, foreign := r, r
	version2.ClassVersion, foreign.OUI = 2, testOUI+1
	other.register(version2)
	other.register(foreign)
	other.register(registration(vendorClass, iba.MethodSend))

	copied, err := unix.Dup(owner.fd)
	wantErr(t, "dup", err, nil)
	owner.close()
	wantErr(t, "claim while a copy is open", ioctl(other, abi.RegisterAgent2, &r), unix.EINVAL)
	unix.Close(copied)
	wantErr(t, "claim after the last close", ioctl(other, abi.RegisterAgent2, &r), nil)
}

func testShortHeader(t *testing.T) {
	for _, size := range []int{abi.ShortHeaderSize, abi.HeaderSize} {
		d := open(t)
		if size == abi.HeaderSize {
			wantErr(t, "ENABLE_PKEY", ioctl(d, abi.EnablePKey, new(0)), nil)
		}
		old := abi.Registration{ID: 9, Class: iba.ClassDirectedSMP, ClassVersion: 1}
		wantErr(t, "REGISTER_AGENT", ioctl(d, abi.RegisterAgent, &old), nil)
		want(t, "agent ID", old.ID, 0)
		d.register(registration(plainClass)) // too late to choose the header
		request := directed(iba.AttrNodeInfo, 1, 1)
		_, err := unix.Write(d.fd, append(request.bytes()[:size], request.data...))
		wantErr(t, "write", err, nil)
		d.await()
		buffer := make([]byte, 2*slot)
		n, _ := unix.Read(d.fd, buffer)
		want(t, "read", n, size+iba.MADSize)
		want(t, "length", int(parse(buffer).Length), n)
		want(t, "method", message{data: buffer[size:]}.common().Method, iba.MethodGetResp)
	}
}

func testBadWrites(t *testing.T) {
	d := openAgent(t, plainClass)
	rmppAgent := d.register(registration(vendorClass))
	for name, c := range map[string]struct {
		class iba.Class
		agent uint32
		size  int
		want  error
	}{
		"no RMPP header":               {plainClass, 0, 35, unix.EINVAL},
		"just the headers":             {plainClass, 0, 36, nil},
		"half a vendor header":         {vendorClass, rmppAgent, 38, unix.EINVAL},
		"too long":                     {plainClass, 0, 257, unix.EINVAL},
		"too long, RMPP not active":    {vendorClass, rmppAgent, 257, unix.EINVAL},
		"agent 32":                     {plainClass, 32, 256, unix.EINVAL},
		"no such agent":                {plainClass, 5, 256, unix.EIO},
		"another class":                {vendorClass, 0, 256, nil},
		"plain class by an RMPP agent": {plainClass, rmppAgent, 256, unix.EINVAL},
	} {
		m := get(t, c.class, 1)
		m.Agent, m.data = c.agent, append(m.data, 0)[:c.size]
		wantErr(t, name, d.write(m), c.want)
	}
}

func testReads(t *testing.T) {
	d := openAgent(t, iba.ClassDirectedSMP)
	read := func(size int) error {
		_, err := unix.Read(d.fd, make([]byte, size))
		return err
	}
	want(t, "idle poll", d.events(unix.POLLIN|unix.POLLOUT, 0), unix.POLLOUT)
	wantErr(t, "idle read", read(slot), unix.EAGAIN)
	wantErr(t, "idle read of half a header", read(32), unix.EINVAL)
	d.send(directed(iba.AttrNodeInfo, 1, 1))
	d.await()
	wantErr(t, "read of less than a MAD", read(slot-1), unix.EINVAL)
	want(t, "poll", d.events(unix.POLLIN|unix.POLLOUT, 0), unix.POLLIN|unix.POLLOUT)
	wantErr(t, "read", read(slot), nil)
	want(t, "poll once it is read", d.events(unix.POLLIN, 0), 0)
}

func testBlockingRead(t *testing.T) {
	d := openAgent(t, iba.ClassDirectedSMP)
	wantErr(t, "clearing O_NONBLOCK", unix.SetNonblock(d.fd, false), nil)
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	reader := unix.Gettid()
	go func() {
		time.Sleep(30 * time.Millisecond)
		unix.Tgkill(os.Getpid(), reader, unix.SIGURG) // Go's handler has the read restarted
		time.Sleep(70 * time.Millisecond)
		d.write(directed(iba.AttrNodeInfo, 1, 1))
	}()
	n, err := unix.Read(d.fd, make([]byte, 2*slot))
	wantErr(t, "read", err, nil)
	want(t, "size", n, slot)
}

func testVectors(t *testing.T) {
	server, client := openAgent(t, plainClass, iba.MethodGet), openAgent(t, plainClass)
	request := func(tid uint64) []byte { return get(t, plainClass, tid).bytes() }
	n, err := unix.Writev(client.fd, [][]byte{request(1), request(2), request(3), request(4), request(1), request(5)})
	wantErr(t, "writev with a duplicate", err, nil)
	want(t, "bytes before the duplicate", n, 4*slot)
	_, err = unix.Writev(client.fd, [][]byte{request(6)[:abi.HeaderSize], request(6)[abi.HeaderSize:]})
	wantErr(t, "writev of one message in two parts", err, unix.EINVAL)
	settle(t)

	buffers := [][]byte{make([]byte, slot), make([]byte, slot+1), make([]byte, slot)}
	n, _ = unix.Readv(server.fd, buffers)
	want(t, "readv up to a buffer with room left", n, 2*slot)
	want(t, "second message", uint32(parse(buffers[1]).common().TID), 2)
	buffers[1] = buffers[1][:slot]
	n, _ = unix.Readv(server.fd, buffers)
	want(t, "readv of the rest", n, 2*slot)
	want(t, "last message", uint32(parse(buffers[1]).common().TID), 4)
	_, err = unix.Readv(server.fd, buffers)
	wantErr(t, "readv of nothing", err, unix.EAGAIN)
}
