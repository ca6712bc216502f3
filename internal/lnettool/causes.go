package lnettool

import (
	"context"
	"errors"
	"fmt"
	"os"
	"syscall"

	"github.com/heddle-fabric/heddle/lnet"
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

// explain adds what LNet, which refuses in silence, leaves unsaid.
func (n *Network) explain(target lnet.NID, err error) *Failure {
	if op, ok := err.(*lnet.OpError); ok {
		err = op.Err
	}
	f := &Failure{Message: err.Error()}
	neighbour, _ := n.neighbour(target)
	hangUp, _ := errors.AsType[*socklnd.HangUpError](err)
	timedOut := errors.Is(err, context.DeadlineExceeded) || errors.Is(err, os.ErrDeadlineExceeded)
	switch {
	case hangUp != nil:
		f.Causes = hangUp.Causes()
	case errors.Is(err, socklnd.ErrKernelNID):
		f.Causes = []string{"give --source an address that the kernel's LNet does not use, or use lnetctl here"}
	case errors.Is(err, selftest.ErrNoReply):
		f.Causes = []string{
			"lnet_selftest is not loaded there (modprobe lnet_selftest), or the node has stopped",
			"Lustre cannot ping us back, as when we run without root or CAP_NET_BIND_SERVICE",
		}
	case target.Net.Type == lnet.GM:
	case errors.Is(err, syscall.ECONNREFUSED):
		f.Causes = []string{
			fmt.Sprintf("LNet is not running on %v, or has no tcp network there (lnetctl net show)", neighbour.Addr()),
			fmt.Sprintf("its accept_port is not %d, or a firewall rejects that port", n.Port),
		}
	case timedOut || errors.Is(err, syscall.EHOSTUNREACH):
		f.Causes = []string{fmt.Sprintf("%v is down, or a firewall drops TCP port %d", neighbour.Addr(), n.Port)}
		if neighbour != target {
			f.Causes = append(f.Causes,
				fmt.Sprintf("%v is down, or has no route back to %v (lnetctl route show)", target, neighbour.Net),
				fmt.Sprintf("%v is not routing, or has no interface on %v", neighbour, target.Net))
		}
	}
	if err == context.DeadlineExceeded {
		f.Message = "no answer in time"
	}
	return f
}
