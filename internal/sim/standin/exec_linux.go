//go:build linux && (amd64 || arm64)

package standin

import (
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"sync/atomic"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/heddle-fabric/heddle/internal/trace"
)

// Exec runs a command as if on a host of the named simulator, with this
// process's standard streams, environment and signals. It returns the command's
// status once its descendants have ended too, since they cannot open any file
// without us. The process should do nothing else, and then call [Exit].
func Exec(simulator, host, program string, argv []string, recorder *trace.Recorder) (syscall.WaitStatus, error) {
	runtime.LockOSThread() // the supervisor masks signals, and wakes fastest on one thread
	defer runtime.UnlockOSThread()
	scratch, err := newScratch()
	if err != nil {
		return 0, err
	}
	defer scratch.remove()
	s := newSupervisor(simulator, host, scratch)
	s.link.recorder = recorder
	if err := s.link.connect(); err != nil {
		return 0, err
	}
	defer s.close()
	// Orphans stay our descendants, whose memory Yama lets us read.
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return 0, fmt.Errorf("adopting orphans: %w", err)
	}
	stop, stopper, err := os.Pipe()
	if err != nil {
		return 0, err
	}
	defer stop.Close()

	family := &family{stop: stopper}
	listener := make(chan int)
	go family.run(program, argv, scratch.environment(), listener)
	if fd, ok := <-listener; ok {
		defer unix.Close(fd)
		s.run(fd, int(stop.Fd()))
	}
	ended := family.ended.Load()
	return ended.status, ended.err
}

// A family is the command and its descendants.
type family struct {
	ended atomic.Pointer[commandEnd] // stored before stop or the listener's channel is closed
	stop  *os.File
}

type commandEnd struct {
	status syscall.WaitStatus
	err    error
}

// run gives up its thread for good: the filter is put on that thread alone, for the command to inherit.
func (f *family) run(program string, argv, environment []string, listener chan<- int) {
	runtime.LockOSThread()
	defer close(listener)
	defer f.stop.Close()
	signals := make(chan os.Signal, 16)
	for _, sig := range []os.Signal{unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGABRT, unix.SIGTERM, unix.SIGUSR1, unix.SIGUSR2, unix.SIGALRM} {
		if !signal.Ignored(sig) { // as under nohup, which the command is to inherit
			signal.Notify(signals, sig)
		}
	}
	fd, err := installFilter()
	if err != nil {
		f.ended.Store(&commandEnd{err: err})
		return
	}
	listener <- fd
	command, err := os.StartProcess(program, argv, &os.ProcAttr{
		Env:   environment,
		Files: []*os.File{os.Stdin, os.Stdout, os.Stderr},
		Sys:   &syscall.SysProcAttr{Pdeathsig: unix.SIGKILL},
	})
	if err != nil {
		f.ended.Store(&commandEnd{err: err})
		return
	}
	go f.forward(signals, command)
	for {
		var status syscall.WaitStatus
		if pid, err := syscall.Wait4(-1, &status, 0, nil); pid == command.Pid {
			f.ended.Store(&commandEnd{status: status})
		} else if err == unix.ECHILD {
			return
		}
	}
}

// forward sends signals to the command or, once that has ended, to the daemons it left.
func (f *family) forward(signals <-chan os.Signal, command *os.Process) {
	for sig := range signals {
		if f.ended.Load() == nil {
			command.Signal(sig)
			continue
		}
		for _, pid := range children() {
			unix.Kill(pid, sig.(syscall.Signal))
		}
	}
}

func children() (pids []int) {
	processes, _ := os.ReadDir("/proc")
	for _, process := range processes {
		var pid int
		var info unix.Siginfo
		// Only a child can be waited for.
		if _, err := fmt.Sscan(process.Name(), &pid); err == nil &&
			unix.Waitid(unix.P_PID, pid, &info, unix.WEXITED|unix.WNOHANG|unix.WNOWAIT, nil) == nil {
			pids = append(pids, pid)
		}
	}
	return pids
}

// Exit ends this process in the way that the command ended.
func Exit(status syscall.WaitStatus) {
	if !status.Signaled() {
		os.Exit(status.ExitStatus())
	}
	runtime.LockOSThread()
	unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0) // a core file of ours would replace the command's
	// os/signal cannot restore the default action, only Go's own handler.
	var defaultAction [4]uint64
	const signalSetSize = 8
	unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(status.Signal()), uintptr(unsafe.Pointer(&defaultAction)), 0, signalSetSize, 0, 0)
	unix.Tgkill(os.Getpid(), unix.Gettid(), status.Signal())
	os.Exit(128 + int(status.Signal()))
}
