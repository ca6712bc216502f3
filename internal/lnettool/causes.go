package lnettool

import (
	"context"
	"errors"
	"fmt"
	"os"
	"syscall"

	"github.com/heddle-fabric/heddle/lnet"
	"github.com/heddle-fabric/heddle/lnet/o2iblnd"
	"github.com/heddle-fabric/heddle/lnet/rdma"
	"github.com/heddle-fabric/heddle/lnet/selftest"
	"github.com/heddle-fabric/heddle/lnet/socklnd"
)

// Failure is why a node could not be reached, with the likely causes.
type Failure struct {
	Message string   `json:"message"`
	Causes  []string `json:"likely_causes,omitempty"`
}

func (f *Failure) Error() string {
	text := f.Message
	for _, cause := range f.Causes {
		text += "\n    - " + cause
	}
	return text
}

// explain adds what LNet, which refuses in silence, leaves unsaid. It is nil for no error.
func (n *Network) explain(t Target, err error) *Failure {
	if err == nil {
		return nil
	} else if op, ok := err.(*lnet.OpError); ok {
		err = op.Err
	}
	f := &Failure{Message: err.Error()}
	neighbour := n.Neighbour(t)
	timedOut := errors.Is(err, context.DeadlineExceeded) || errors.Is(err, os.ErrDeadlineExceeded)
	switch {
	case errors.Is(err, socklnd.ErrKernelNID):
		f.Causes = []string{"give --source an address that the kernel's LNet does not use, or use lnetctl here"}
	case errors.Is(err, selftest.Unsupported):
		f.Causes = []string{"heddle lnet serve is no source when it runs with --accept-all"}
	case errors.Is(err, selftest.ErrNoReply):
		f.Causes = []string{"lnet_selftest is not loaded there (modprobe lnet_selftest), or the node has stopped"}
		if neighbour.Net.Type == lnet.TCP {
			f.Causes = append(f.Causes, "Lustre cannot ping us back, as when we run without root or CAP_NET_BIND_SERVICE")
		}
	case neighbour.Net.Type == lnet.TCP:
		f.Causes = n.tcpCauses(neighbour, err, timedOut)
	case neighbour.Net.Type == lnet.O2IB:
		f.Causes = n.rdmaCauses(neighbour, err, timedOut)
	}
	if neighbour != t.NID && timedOut {
		f.Causes = append(f.Causes,
			fmt.Sprintf("%v is down, or has no route back to %v (lnetctl route show)", t.NID, neighbour.Net),
			fmt.Sprintf("%v is not routing, or has no interface on %v", neighbour, t.NID.Net))
	}
	if err == context.DeadlineExceeded {
		f.Message = "no answer in time"
	}
	return f
}

func (n *Network) tcpCauses(neighbour lnet.NID, err error, timedOut bool) []string {
	switch hangUp, _ := errors.AsType[*socklnd.HangUpError](err); {
	case hangUp != nil:
		return hangUp.Causes()
	case errors.Is(err, syscall.ECONNREFUSED):
		return []string{
			fmt.Sprintf("LNet is not running on %v, or has no tcp network there (lnetctl net show)", neighbour.Addr()),
			fmt.Sprintf("its accept_port is not %d, or a firewall rejects that port", n.Port),
		}
	case timedOut || errors.Is(err, syscall.EHOSTUNREACH):
		return []string{fmt.Sprintf("%v is down, or a firewall drops TCP port %d", neighbour.Addr(), n.Port)}
	}
	return nil
}

func (n *Network) rdmaCauses(neighbour lnet.NID, err error, timedOut bool) []string {
	rejection, _ := errors.AsType[*rdma.Rejection](err)
	switch refusal, _ := errors.AsType[*o2iblnd.Refusal](err); {
	case errors.Is(err, errNoRDMA):
		return []string{"a host without InfiniBand reaches o2ib through an LNet router, with --via ROUTER@tcp"}
	case errors.Is(err, o2iblnd.ErrTaken), errors.Is(err, lnet.ErrSelf):
		return []string{"on o2ib an address serves one process at a time: give --source another address of the interface"}
	case rejection != nil && (rejection.Reason == rdma.NoListener || rejection.Reason == rdma.ByConsumer):
		return []string{
			fmt.Sprintf("LNet is not running on %v, or has no o2ib network there (lnetctl net show)", neighbour.Addr()),
			fmt.Sprintf("its ko2iblnd has a service other than %d", n.Service),
		}
	case refusal != nil && refusal.Why == o2iblnd.Fatal:
		return []string{
			fmt.Sprintf("%v is not one of its NIDs: check the network's number", neighbour),
			"it takes only privileged ports, and we run without root or CAP_NET_BIND_SERVICE",
		}
	case timedOut || errors.Is(err, rdma.ErrUnreachable):
		return []string{fmt.Sprintf("%v is down, its port is not Active, or it shares no partition with this host", neighbour.Addr())}
	}
	return nil
}
