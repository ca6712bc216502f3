package socklnd

import (
	"errors"
	"net/netip"
	"runtime"
	"testing"

	"golang.org/x/sys/unix"
)

// withoutPrivilege takes the capabilities from the test's thread, which then
// ends with the test.
func withoutPrivilege(t *testing.T) {
	runtime.LockOSThread()
	var none [2]unix.CapUserData
	if err := unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &none[0]); err != nil {
		t.Skip("cannot drop capabilities: ", err)
	}
}

func TestNoIPv6CallFromAnUnprivilegedPort(t *testing.T) {
	needIPv6(t)
	n := newNet(t, "::1")
	_, d := n.node(1, Config{})
	withoutPrivilege(t)
	sock, err := d.connect(t.Context(), d.Addr())
	if err == nil { // this system lets anyone have the low ports
		defer sock.Close()
		if from := localAddr(sock); from.Port() > highestPrivileged {
			t.Errorf("called from %v", from)
		}
	} else if !errors.Is(err, ErrUnprivilegedIPv6) {
		t.Errorf("got %v, want ErrUnprivilegedIPv6", err)
	}
}

func TestIPv4CallsWithOrWithoutPrivilege(t *testing.T) {
	_, d := newNet(t, "127.0.0.1").node(1, Config{})
	call := func() netip.AddrPort {
		sock, err := d.connect(t.Context(), d.Addr())
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { sock.Close() })
		return localAddr(sock)
	}
	if from := call(); unix.Geteuid() == 0 && (from.Port() < lowestPort || from.Port() > highestPrivileged) {
		t.Errorf("root called from %v", from)
	}
	withoutPrivilege(t)
	call()
}
