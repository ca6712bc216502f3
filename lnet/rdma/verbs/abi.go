//go:build linux && (amd64 || arm64)

package verbs

import "unsafe"

// These mirror rdma-core's structures, as far as they are used. The layouts are
// part of its ABI, and a test compares them with its headers.

type cmID struct {
	verbs       *deviceContext
	_           [2]uintptr
	qp          uintptr
	source      [128]byte // a sockaddr_storage
	destination [128]byte
}

type cmEvent struct {
	id     *cmID
	_      uintptr
	kind   eventKind
	status int32
	param  connParam
}

type connParam struct {
	data                               *byte
	dataLen                            uint8
	responderResources, initiatorDepth uint8
	flowControl, retries, rnrRetries   uint8
	_                                  uint8
	_                                  uint32
}

// deviceContext holds the provider's functions that the headers call inline.
type deviceContext struct {
	_                  [12]uintptr
	pollCQ, notifyCQ   function
	_                  [12]uintptr
	postSend, postRecv function
}

type eventChannel struct{ fd int32 }

type completionChannel struct {
	_  uintptr
	fd int32
}

type qpAttributes struct {
	_                    uintptr
	sendCQ, recvCQ       uintptr
	_                    uintptr
	sends, receives      uint32
	sendSGEs, recvSGEs   uint32
	_                    uint32
	transport, signalAll uint32
}

type memoryRegion struct {
	_                   [4]uintptr
	_                   uint32
	localKey, remoteKey uint32
}

type sge struct {
	addr        uint64
	length, key uint32
}

type sendRequest struct {
	id            uint64
	next          *sendRequest
	list          *sge
	count         int32
	opcode, flags uint32
	_             uint32
	remoteAddr    uint64
	remoteKey     uint32
	_             [76]byte
}

type receiveRequest struct {
	id    uint64
	_     uintptr
	list  *sge
	count int32
}

type completion struct {
	id     uint64
	status uint32
	_      [2]uint32
	length uint32
	_      [24]byte
}

type eventKind uint32

const (
	addressResolved eventKind = 0
	addressError    eventKind = 1
	routeResolved   eventKind = 2
	routeError      eventKind = 3
	connectRequest  eventKind = 4
	unreachable     eventKind = 7
	rejected        eventKind = 8
	established     eventKind = 9
	disconnected    eventKind = 10
	deviceRemoved   eventKind = 11
)

const (
	portSpaceTCP       = 0x106
	optionReuseAddress = 1
	reliableConnection = 2
	opWrite, opSend    = 0, 2
	signalled          = 2
	localWrite         = 1
	remoteWrite        = 2
	statusFlushed      = 5
)

func addressOf(memory []byte) uint64 {
	return uint64(uintptr(unsafe.Pointer(unsafe.SliceData(memory))))
}
