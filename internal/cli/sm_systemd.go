package cli

import (
	"cmp"
	"context"
	"sync/atomic"
	"time"

	systemd "github.com/coreos/go-systemd/v22/daemon"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/sm"
)

// readyPatience is how long a manager without a link or a subnet holds up the boot. The units' start timeout is 90 s.
const readyPatience = 30 * time.Second

// A notifier keeps systemd informed from before the port is open, since its link may be down for hours.
type notifier struct{ manager atomic.Pointer[sm.Manager] }

func notifySystemd(state string) (heard bool) {
	heard, _ = systemd.SdNotify(false, state)
	return heard
}

// run says when the manager has found its role, and then for as long as its loop answers, that it lives.
func (n *notifier) run(ctx context.Context) {
	if !notifySystemd("STATUS=starting") {
		return
	}
	defer notifySystemd(systemd.SdNotifyStopping)
	watchdog, _ := systemd.SdWatchdogEnabled(false)
	pace := 20 * time.Millisecond
	for started, ready := time.Now(), false; ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(pace):
		}
		manager, status, settled := n.manager.Load(), "waiting for a link", time.Since(started) > readyPatience
		if manager != nil {
			s := manager.Status()
			status, settled = s.State.String(), settled || s.Up || s.State == iba.SMStandby || s.State == iba.SMNotActive
		}
		switch {
		case !ready && settled:
			ready, pace = true, cmp.Or(min(watchdog/4, readyPatience), readyPatience)
			notifySystemd(systemd.SdNotifyReady + "\nSTATUS=" + status)
		case ready && (manager == nil || manager.Ping(ctx) == nil):
			notifySystemd(systemd.SdNotifyWatchdog + "\nSTATUS=" + status)
		}
	}
}
