package sm

import (
	"context"

	"github.com/heddle-fabric/heddle/internal/sa/group"
	"github.com/heddle-fabric/heddle/internal/sm/core"
)

// RenewGroups gives multicast groups what the policy now says, and asks their members to join again.
// Unless it is forced, it refuses if some member could not follow. Its outcomes are those of [Commands].
func (m *Manager) RenewGroups(ctx context.Context, force bool) (renewal group.Renewal, err error) {
	if !m.Status().Up {
		return renewal, errNotUp
	}
	renewal, err = m.sa.RenewGroups(force)
	if err != nil || len(renewal.Ports) == 0 {
		return renewal, err
	}
	return renewal, unconfirmed(m.loop.call(ctx, func(done func(error)) core.Event { return core.Rejoin{Ports: renewal.Ports, Done: done} }))
}
