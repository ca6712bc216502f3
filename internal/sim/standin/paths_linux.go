//go:build linux && (amd64 || arm64)

package standin

import (
	"errors"
	"os"
	"path"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

type pathAction uint8

const (
	openPath pathAction = iota
	openPath2
	statPath
	statxPath
	accessPath
	readLink
	readAttribute
)

// A pathCall is a system call that names a file.
type pathCall struct {
	number   int32
	action   pathAction
	relative bool // the first argument is a directory and the second the path; otherwise the path is first
	operand  int  // which argument holds the flags of an open, or the buffer of a stat
}

var commonPathCalls = []pathCall{
	{number: unix.SYS_OPENAT, action: openPath, relative: true, operand: 2},
	{number: unix.SYS_OPENAT2, action: openPath2, relative: true, operand: 2},
	{number: unix.SYS_NEWFSTATAT, action: statPath, relative: true, operand: 2},
	{number: unix.SYS_STATX, action: statxPath, relative: true, operand: 4},
	{number: unix.SYS_FACCESSAT, action: accessPath, relative: true},
	{number: unix.SYS_FACCESSAT2, action: accessPath, relative: true},
	{number: unix.SYS_READLINKAT, action: readLink, relative: true},
	{number: unix.SYS_GETXATTR, action: readAttribute},
	{number: unix.SYS_LGETXATTR, action: readAttribute},
}

// systemLog is where a manager logs unless it is told otherwise. One that
// rehearses on a production host must not add to the real one's log, or erase it.
var systemLog = "/var/log/opensm.log"

func (s *supervisor) onPath(c *call, how *pathCall) outcome {
	name := s.resolve(c, how)
	if name == systemLog && how.action == openPath && c.args[how.operand]&(unix.O_ACCMODE|unix.O_TRUNC) != unix.O_RDONLY {
		return fail(unix.EROFS)
	}
	if !replaced(name) {
		return outcome{ending: passed}
	}
	s.view.refresh(&s.link)
	found, exists := s.view.tree[name]
	if !exists {
		return fail(unix.ENOENT)
	}
	switch operand := c.args[how.operand]; how.action {
	case openPath:
		return s.open(c, name, found, int(operand))
	case openPath2:
		var flags [1]uint64 // the start of struct open_how
		if !fetch(c, operand, flags[:]) {
			return fail(unix.EFAULT)
		}
		return s.open(c, name, found, int(flags[0]))
	case statPath, statxPath:
		return s.stat(c, name, found, how)
	case readLink:
		return fail(unix.EINVAL)
	case readAttribute:
		return fail(unix.ENODATA)
	}
	return outcome{}
}

// resolve returns the absolute path that a call names, if that can be one of ours.
func (s *supervisor) resolve(c *call, how *pathCall) string {
	directory, address := unix.AT_FDCWD, c.args[0]
	if how.relative {
		directory, address = int(int32(c.args[0])), c.args[1]
	}
	name := c.path(address)
	if name != "" && !path.IsAbs(name) {
		link := c.proc("cwd")
		if directory != unix.AT_FDCWD {
			link = c.descriptor(directory)
		}
		base, _ := os.Readlink(link)
		name = base + "/" + name
	}
	return strings.TrimPrefix(path.Clean(name), s.view.scratch.skeleton())
}

func asErrno(err error) syscall.Errno {
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno
	}
	return unix.EIO
}

func (s *supervisor) open(c *call, name string, found entry, flags int) outcome {
	var fd int
	var err error
	switch {
	case found.kind == directoryEntry:
		name, err = s.view.inSkeleton(name)
		if err == nil {
			fd, err = unix.Open(name, flags&(unix.O_ACCMODE|unix.O_PATH)|unix.O_CLOEXEC, 0)
		}
	case flags&unix.O_DIRECTORY != 0:
		err = unix.ENOTDIR
	case found.kind != attributeEntry:
		return s.openDevice(c, found, flags)
	case flags&unix.O_ACCMODE != unix.O_RDONLY:
		err = unix.EACCES
	default:
		fd, err = fileWith(found.text)
	}
	if err != nil {
		return fail(asErrno(err))
	}
	defer unix.Close(fd)
	return c.install(fd, 0, flags)
}

func fileWith(text string) (int, error) {
	fd, err := unix.MemfdCreate("sysfs", unix.MFD_CLOEXEC)
	if err != nil {
		return 0, err
	}
	_, err = unix.Pwrite(fd, []byte(text), 0)
	if err != nil {
		unix.Close(fd)
	}
	return fd, err
}

func (s *supervisor) openDevice(c *call, found entry, flags int) outcome {
	number := firstDescriptor
	for ; unix.Access(c.descriptor(number), unix.F_OK) == nil; number++ {
		if number == descriptorLimit-1 {
			return fail(unix.EMFILE)
		}
	}
	s.releaseAbandoned()
	port := &s.view.ports[found.port]
	f := &file{
		link: &s.link, view: &s.view, port: found.port, portNumber: port.Number,
		isSM: found.kind == issmEntry, blocking: flags&unix.O_NONBLOCK == 0,
	}
	var theirs int
	var err error
	f.handle, theirs, err = newHandle(flags)
	if err != nil {
		return fail(asErrno(err))
	}
	defer unix.Close(theirs)
	if f.isSM {
		s.view.expire()
		if errno := s.link.ask(request{Op: opHoldIsSM, Port: f.port}).Errno; errno != 0 {
			f.close()
			if errno == unix.EAGAIN && f.blocking {
				return outcome{ending: parked}
			}
			return fail(errno)
		}
	}
	s.files[f.identity] = f
	return c.install(theirs, number, flags)
}

func (s *supervisor) stat(c *call, name string, found entry, how *pathCall) outcome {
	name, err := s.view.inSkeleton(name)
	if err != nil {
		return fail(asErrno(err))
	}
	mode := [...]uint16{
		attributeEntry: unix.S_IFREG | 0o444, directoryEntry: unix.S_IFDIR | 0o755,
		umadEntry: unix.S_IFCHR | 0o666, issmEntry: unix.S_IFCHR | 0o666,
	}[found.kind]
	if how.action == statxPath {
		var status unix.Statx_t
		if err := unix.Statx(unix.AT_FDCWD, name, 0, unix.STATX_BASIC_STATS, &status); err != nil {
			return fail(asErrno(err))
		}
		status.Mode = mode
		return store(c, c.args[how.operand], status)
	}
	var status unix.Stat_t
	if err := unix.Stat(name, &status); err != nil {
		return fail(asErrno(err))
	}
	status.Mode = uint32(mode)
	return store(c, c.args[how.operand], status)
}
