package umad

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/mad"
	"github.com/heddle-fabric/heddle/mad/umad/abi"
)

// A device is one open of a umad file, with the agents of one queue pair.
type device struct {
	file *os.File
	conn syscall.RawConn
	// agents[0] has no class, and sends what no other agent is for.
	agents []abi.Registration2
}

func openDevice(local LocalPort, qp int, agents []mad.Agent) (*device, error) {
	file, err := openFile("umad", local)
	if err != nil {
		return nil, err
	}
	d := &device{file: file}
	d.conn, err = file.SyscallConn()
	if err == nil {
		err = d.registerAll(local, qp, agents)
	}
	if err != nil {
		d.close()
		return nil, err
	}
	return d, nil
}

func (d *device) close() error { return d.file.Close() }

func (d *device) registerAll(local LocalPort, qp int, agents []mad.Agent) error {
	if err := d.register(abi.Registration2{QP: uint32(qp)}); err != nil {
		return fmt.Errorf("using QP%d of %v: %w", qp, local, err)
	}
	for _, agent := range agents {
		if agent.Class.IsSMP() != (qp == qpSMP) {
			continue
		}
		r := abi.Registration2{QP: uint32(qp), Class: agent.Class, ClassVersion: agent.Version, OUI: agent.OUI}
		if agent.RMPP {
			r.RMPPVersion = iba.RMPPVersion
		}
		for _, method := range agent.Methods {
			r.Claim(method)
		}
		err := d.register(r)
		// The kernel has no error of its own for a method that is taken.
		if errors.Is(err, unix.EINVAL) && len(agent.Methods) > 0 && (agent.Class.IsSMP() || agent.Class == iba.ClassSA) {
			return takenError(local)
		} else if err != nil {
			return fmt.Errorf("registering management class 0x%02x on %v: %w", uint8(agent.Class), local, err)
		}
	}
	return nil
}

func (d *device) register(r abi.Registration2) error {
	var errno syscall.Errno
	if err := d.conn.Control(func(fd uintptr) {
		_, _, errno = unix.Syscall(unix.SYS_IOCTL, fd, abi.RegisterAgent2, uintptr(unsafe.Pointer(&r)))
	}); err != nil {
		return err
	}
	if errno != 0 {
		return errno
	}
	d.agents = append(d.agents, r)
	return nil
}

// agentFor prefers the agent of the MAD's own version: the kernel gives the
// ACKs of an RMPP response to the agent that received the request.
func (d *device) agentFor(h *iba.Header) *abi.Registration2 {
	best := &d.agents[0]
	for i := range d.agents {
		if agent := &d.agents[i]; agent.Class == h.Class {
			best = agent
			if agent.ClassVersion == h.ClassVersion {
				break
			}
		}
	}
	return best
}

func openIsSM(local LocalPort) (*os.File, error) {
	file, err := openFile("issm", local)
	if errors.Is(err, unix.EAGAIN) {
		return nil, takenError(local)
	}
	return file, err
}

func openFile(kind string, local LocalPort) (*os.File, error) {
	name := devicePath(kind, local)
	file, err := os.OpenFile(name, os.O_RDWR|unix.O_NONBLOCK, 0)
	if err != nil {
		return nil, explainOpen(name, err)
	}
	return file, nil
}

func devicePath(kind string, local LocalPort) string {
	return fmt.Sprintf("%s/%s%d", abi.DeviceDir, kind, local.index)
}

func explainOpen(name string, err error) error {
	switch {
	case errors.Is(err, fs.ErrPermission):
		return fmt.Errorf("%w: run as root, or let this user read and write %s with a udev rule", err, name)
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("%w: in a container, pass the host's %s in; otherwise run 'udevadm trigger'", err, abi.DeviceDir)
	}
	return err
}

func takenError(local LocalPort) error {
	return fmt.Errorf("another subnet manager runs on %v: stop it ('fuser -v %s' names it), or choose another port with -g",
		local, devicePath("umad", local))
}
