package reconcile

import (
	"fmt"

	"github.com/heddle-fabric/heddle/internal/config"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/program"
	"github.com/heddle-fabric/heddle/internal/smp"
)

// FeaturesAlarm is raised while the fabric has features under which our routes could loop or lose packets.
const FeaturesAlarm = "foreign_routing"

// obstacles are the features that keep the settings from letting us route a switch.
func obstacles(settings *config.Settings, found fabric.Features) fabric.Features {
	switch {
	case settings.ForeignRouting == config.IgnoreForeign:
		return 0
	case settings.ForeignRouting == config.TurnOffForeign && found&fabric.OverrideRoutes == fabric.AdaptiveRouting:
		return 0
	}
	return found & fabric.OverrideRoutes
}

func advice(found fabric.Features) string {
	switch {
	case found&fabric.Planes != 0:
		return "heddle does not manage fabrics with several planes; if this one runs with a single plane, set foreign_routing to ignore"
	case found&fabric.PrivateTables != 0:
		return "have NVIDIA's SM turn them off, by a routing_engine such as updn and a SIGHUP"
	case found&fabric.Unread != 0:
		return "restart the switch, or, if adaptive routing and private tables are known to be off, set foreign_routing to ignore"
	}
	return "have NVIDIA's SM turn it off, by a routing_engine such as updn and a SIGHUP, or set foreign_routing to turn_off"
}

func describe(f *fabric.Fabric, switches []fabric.NodeIndex, found fabric.Features) string {
	if len(switches) == 1 {
		return fmt.Sprintf("%s has %v", f.Name(switches[0]), found)
	}
	return fmt.Sprintf("%s and %d more switches have %v", f.Name(switches[0]), len(switches)-1, found)
}

// Obstacle says why a subnet that has been surveyed must not be taken over, or is nil.
func (r *Reconciler) Obstacle() error {
	switches, found := r.f.WithFeatures(fabric.OverrideRoutes)
	if obstacles(r.Board.Settings(), found) == 0 {
		return nil
	}
	return fmt.Errorf("%s, so taking over could loop or lose packets, and heddle will write nothing: %s", describe(r.f, switches, found), advice(found))
}

// leftRunning lists what another manager has turned on that a takeover leaves as it is.
func leftRunning(f *fabric.Fabric, settings *config.Settings) (notes []string) {
	note := func(features fabric.Features, what string) {
		if switches, found := f.WithFeatures(features); found != 0 {
			notes = append(notes, describe(f, switches, found)+": "+what)
		}
	}
	switch settings.ForeignRouting {
	case config.IgnoreForeign:
		note(fabric.OverrideRoutes, "packets need not follow heddle's routes, as foreign_routing is ignore")
	case config.TurnOffForeign:
		note(fabric.AdaptiveRouting, "a takeover turns it off")
	}
	note(fabric.SHARP, "heddle routes the aggregation nodes, but SHARP's own manager is not known to work with it")
	note(fabric.CongestionControl, "its settings stay as they are, and new devices get none")
	return notes
}

// A turnOff ends adaptive routing on the switches that have it, where the settings ask for that.
type turnOff struct {
	Config
	s       *smp.Session
	pending int
	err     error
}

func (t *turnOff) start(switches []fabric.NodeIndex) {
	for _, sw := range switches {
		if t.Board.Settings().ForeignRouting != config.TurnOffForeign || t.s.Withhold != nil || t.s.Fabric.Nodes[sw].Features&fabric.OverrideRoutes != fabric.AdaptiveRouting {
			continue
		}
		t.pending++
		program.StopAdapting(t.s, sw, func(err error) {
			t.pending--
			switch {
			case err == nil:
				t.Log.Info("turned adaptive routing off on "+t.s.Fabric.Name(sw), "event", "adaptive_routing_off", "node", t.s.Fabric.Name(sw))
			case err != smp.ErrStale && t.err == nil:
				t.err = fmt.Errorf("adaptive routing cannot be turned off: %w", err)
				t.Board.Alarm(FeaturesAlarm, t.err)
			}
		})
	}
}

// admit says why a switch that arrives must stay out, or is nil.
func (t *turnOff) admit(found fabric.Features) error {
	if obstacles(t.Board.Settings(), found) == 0 {
		return nil
	}
	return fmt.Errorf("has %v: %s", found&fabric.OverrideRoutes, advice(found))
}
