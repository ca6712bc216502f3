package conformance

import (
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/mad"
	"github.com/heddle-fabric/heddle/mad/umad/abi"
)

func testTransactionIDs(t *testing.T) {
	const tid = 0xffffffff_00000007
	server, client := openAgent(t, plainClass, iba.MethodGet), openAgent(t, plainClass)
	request := get(t, plainClass, tid)
	client.send(request)
	wantErr(t, "the same ID again", client.write(request), unix.EINVAL)
	request.Agent = client.register(registration(plainClass))
	client.send(request)

	first, second := server.receive(), server.receive()
	a, b := first.common().TID, second.common().TID
	if uint32(a) != 7 || uint32(b) != 7 || a == b || (a|b)>>56 != 0 {
		t.Errorf("two agents sent ID %#x as %#x and %#x", uint64(tid), a, b)
	}
	server.send(second.response())
	response := client.receive()
	want(t, "agent", response.Agent, request.Agent)
	want(t, "ID of the response", response.common().TID, b)
}

func testTimeouts(t *testing.T) {
	server, client := openAgent(t, plainClass, iba.MethodGet), openAgent(t, plainClass)
	request := get(t, plainClass, 9)
	request.TimeoutMS, request.Retries = 40, 2
	start := time.Now()
	client.send(request)
	returned := client.receive()
	if took := time.Since(start); took < 100*time.Millisecond {
		t.Errorf("three tries of 40 ms took %v", took)
	}
	request.Status = abi.TimedOut
	want(t, "header", returned.Header, request.Header)
	want(t, "bytes of the MAD", len(returned.data), iba.HeaderSize)
	var last message
	for range 3 {
		last = server.receive()
		want(t, "a try", last.common(), returned.common())
	}
	server.sync()
	server.send(last.response())
	client.sync() // too late

	client.send(request)
	wantErr(t, "unregistering", ioctl(client, abi.UnregisterAgent, new(uint32(0))), nil)
	time.Sleep(150 * time.Millisecond)
	client.sync() // its timeouts went with the agent
}

func testUnwantedResponses(t *testing.T) {
	server, client := openAgent(t, plainClass, iba.MethodGet), openAgent(t, plainClass)
	unawaited := get(t, plainClass, 1)
	unawaited.TimeoutMS = 0
	client.send(unawaited)
	request := server.receive()
	server.send(request.response())
	client.sync()

	client.send(get(t, plainClass, 2))
	response := server.receive().response()
	server.send(response.withCommon(func(h *iba.Header) { h.TID++ }))
	server.send(response.withCommon(func(h *iba.Header) { h.Class++ }))
	client.sync()
	global := response
	global.HasGRH, global.GRH = true, mad.GRH{GID: ownGID(t), HopLimit: 1}
	server.send(global)
	client.sync()

	server.send(response)
	want(t, "method", client.receive().common().Method, iba.MethodGetResp)
	client.sync()
	server.send(response)
	client.sync()
}

func testUnclaimed(t *testing.T) {
	openAgent(t, plainClass, iba.MethodGet)
	client := openAgent(t, plainClass)
	for i, change := range []func(*iba.Header){
		func(h *iba.Header) { h.Method = iba.MethodSet },
		func(h *iba.Header) { h.ClassVersion = 2 },
	} {
		client.send(get(t, plainClass, uint64(i)).withCommon(change))
		refusal := client.receive().common()
		want(t, "method", refusal.Method, iba.MethodGetResp)
		want(t, "status", refusal.Status, iba.StatusUnsupportedAttribute)
	}
	client.send(get(t, plainClass, 3).withCommon(func(h *iba.Header) { h.Method = iba.MethodReport }))
	client.send(get(t, plainClass, 4).withCommon(func(h *iba.Header) { h.Method, h.BaseVersion = iba.MethodSet, 2 }))
	client.sync()
}

func ownGID(t *testing.T) (gid iba.GID) {
	t.Helper()
	wantErr(t, "GID", gid.UnmarshalText([]byte(attribute(t, adapterDir(t)+"/ports/1/gids/0"))), nil)
	return gid
}

func testAddresses(t *testing.T) {
	server, client := openAgent(t, plainClass, iba.MethodGet), openAgent(t, plainClass)
	local, global := get(t, plainClass, 1), get(t, plainClass, 2)
	local.SL = 3
	global.HasGRH, global.GRH = true, mad.GRH{GID: ownGID(t), FlowLabel: 0x12345, TrafficClass: 0x20, HopLimit: 5}
	for _, request := range []message{local, global} {
		client.send(request)
		if request.HasGRH {
			request.GRH.HopLimit = 255 // the address is made ready for the reply
		}
		arrived := server.receive()
		want(t, "request's header", arrived.Header, abi.Header{Length: slot, Address: request.Address})
		server.send(arrived.response())
		want(t, "response's header", client.receive().Header, arrived.Header)
	}
	global.GRH.GIDIndex = 200
	if client.write(global) == nil {
		t.Error("a MAD was sent from a GID that the port does not have")
	}
}

func testDirectedRoutes(t *testing.T) {
	client := openAgent(t, iba.ClassDirectedSMP)
	client.send(directed(iba.AttrNodeInfo, 1, 1))
	response := client.receive()
	want(t, "address", response.Address, mad.Address{LID: iba.PermissiveLID})
	want(t, "status", response.common().Status, iba.StatusReturning)
	want(t, "hop pointer", response.common().HopPointer, 0)
	var neighbour iba.NodeInfo
	neighbour.Decode(response.data[iba.SMPDataOffset:])

	wantErr(t, "leaving by another port", client.write(directed(iba.AttrNodeInfo, 2, 2)), unix.EINVAL)
	for name, change := range map[string]func(*iba.Header){
		"64 hops":              func(h *iba.Header) { h.HopCount = 64 },
		"pointer on the way":   func(h *iba.Header) { h.HopPointer = 1 },
		"pointer past the end": func(h *iba.Header) { h.HopPointer = 4 },
	} {
		wantErr(t, name, client.write(directed(iba.AttrNodeInfo, 2, 1, 1).withCommon(change)), unix.EINVAL)
	}

	// Out to the switch and back in, as one manager asks another.
	loop := []uint8{1, neighbour.LocalPortNum}
	client.send(directed(iba.AttrSMInfo, 3, loop...))
	want(t, "status without a manager", client.receive().common().Status, iba.StatusReturning|iba.StatusUnsupportedAttribute)
	manager := openAgent(t, iba.ClassDirectedSMP, iba.MethodGet)
	client.send(directed(iba.AttrSMInfo, 4, loop...))
	request := manager.receive()
	var smp iba.SMP
	smp.Decode(request.data)
	want(t, "hop pointer on arrival", smp.HopPointer, 3)
	want(t, "return path", [2]uint8(smp.ReturnPath[1:]), [2]uint8{neighbour.LocalPortNum, 1})
	manager.send(request.response())
	want(t, "status", client.receive().common().Status, iba.StatusReturning)
}

func testZeroHops(t *testing.T) {
	client := openAgent(t, iba.ClassDirectedSMP)
	unawaited := directed(iba.AttrNodeInfo, 1)
	unawaited.TimeoutMS = 0
	client.send(unawaited)
	want(t, "status", client.receive().common().Status, iba.StatusReturning)

	untaken := directed(iba.AttrSMInfo, 2)
	untaken.TimeoutMS = 10
	client.send(untaken)
	time.Sleep(50 * time.Millisecond)
	client.sync()

	manager := openAgent(t, iba.ClassDirectedSMP, iba.MethodGet)
	client.send(directed(iba.AttrSMInfo, 3))
	manager.send(manager.receive().response())
	want(t, "ID of the manager's answer", uint32(client.receive().common().TID), 3)
}
