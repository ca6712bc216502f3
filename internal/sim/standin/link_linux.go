//go:build linux && (amd64 || arm64)

package standin

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"golang.org/x/sys/unix"

	"github.com/heddle-fabric/heddle/internal/trace"
	"github.com/heddle-fabric/heddle/mad"
	"github.com/heddle-fabric/heddle/mad/umad/abi"
)

// A link is the connection to the server. While it is down, the program sees a
// host whose adapter's driver has been unloaded.
type link struct {
	simulator, host string
	onPacket        func(abi.Header, []byte)
	recorder        *trace.Recorder
	onLoss          func()

	fd       int // -1 while down
	incoming frames
	outgoing []byte
	answer   *answer
}

func (l *link) up() bool { return l.fd >= 0 }

func (l *link) connect() error {
	fd, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	if err := unix.Connect(fd, &unix.SockaddrUnix{Name: socketName(l.simulator)}); err != nil {
		unix.Close(fd)
		return fmt.Errorf("no simulator named %q (%w): start 'heddle sim serve' with the same IBSIM_SOCKNAME", l.simulator, err)
	}
	l.fd = fd
	switch joined := l.ask(request{Op: opJoin, Host: l.host}); {
	case joined.Refusal != "":
		l.drop()
		return errors.New(joined.Refusal)
	case !l.up():
		return fmt.Errorf("the simulator %q has stopped, or is another user's and lacks --any-user", l.simulator)
	}
	return nil
}

func (l *link) drop() {
	if l.up() {
		unix.Close(l.fd)
		l.fd, l.incoming, l.outgoing = -1, frames{}, nil
		l.onLoss()
	}
}

// send only queues, so that what a program writes in a burst leaves together.
func (l *link) send(header *abi.Header, message []byte) {
	if l.up() {
		l.recorder.Record(true, mad.Packet{Address: header.Address, Data: message})
		l.outgoing = appendPacket(l.outgoing, header, message)
	}
}

func (l *link) flush() {
	for rest := l.outgoing; len(rest) > 0 && l.up(); {
		n, err := unix.SendmsgN(l.fd, rest, nil, nil, unix.MSG_NOSIGNAL)
		if err != nil && err != unix.EINTR {
			l.drop()
		}
		rest = rest[max(n, 0):]
	}
	l.outgoing = recycle(l.outgoing)
}

// ask waits for the answer. Packets that come before it are delivered.
func (l *link) ask(r request) answer {
	l.outgoing, l.answer = appendControl(l.outgoing, r), nil
	for l.flush(); l.up(); l.receive() {
		if l.answer != nil {
			return *l.answer
		}
	}
	return answer{Errno: unix.EPIPE}
}

// receive waits for the server to send something.
func (l *link) receive() {
	err := l.incoming.fill(func(room []byte) (int, error) {
		n, err := unix.Read(l.fd, room)
		if err == nil && n == 0 {
			return 0, io.EOF
		}
		return n, err
	})
	for err == nil {
		var kind frameKind
		var body []byte
		kind, body, err = l.incoming.next()
		switch {
		case err != nil:
		case body == nil:
			return
		case kind == packetFrame:
			header, message := splitPacket(body)
			l.recorder.Record(false, mad.Packet{Address: header.Address, Data: message})
			l.onPacket(header, message)
		default:
			err = json.Unmarshal(body, &l.answer)
		}
	}
	if err != unix.EINTR {
		l.drop()
	}
}
