package campaign

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/sim"
)

const (
	// stillness is how long no Set must be seen after a fabric was found right.
	stillness = 250 * time.Millisecond
	// patience covers an M_Key lease, the sweeps that find a lost trap, and a host's longest backoff.
	patience = 2 * time.Minute
)

// settle waits for the fabric to be right, and then has it swept.
func (w *world) settle() {
	w.await()
	w.net.Defects.SetUnreliability(0, 0, 0)
	if w.loss > 0 {
		w.await() // what loss has just broken may not have shown yet
	}
	w.note("quiet point")
	if err := w.sweepFurther(); err != nil {
		w.t.Fatal(err)
	}
	if err := w.judgeConduct(); err != nil {
		w.t.Fatal(err)
	}
	for _, p := range w.parts {
		w.office.ledger.share(p.present)
		if w.cloud != nil {
			w.cloud.ledger.share(p.present)
		}
	}
	w.disturbed.Store(false)
	w.divided.Store(len(w.parts) != 1 || w.parts[0].present != w.running())
	w.net.Defects.SetUnreliability(w.loss, 0, 0)
}

func (w *world) await() {
	for began := time.Now(); ; {
		w.sleep(max(stillness, time.Since(began)/3))
		last, err := w.lastSet.Load(), w.judge()
		w.sleep(0)
		if err == nil {
			w.sleep(stillness)
			if w.lastSet.Load() == last || len(w.sick) > 0 {
				return
			}
			err = fmt.Errorf("the writing never ends: %s", w.describe(w.lastSet.Load()))
		}
		if w.t.Failed() || time.Since(began) > patience {
			w.t.Fatal(err)
		}
		w.confirmWithheld()
	}
}

func (w *world) describe(set *sim.Set) string {
	return fmt.Sprintf("%s %#x at %s: %x", set.Attribute.SMName(), set.Modifier, w.name(set.Port), set.Data)
}

func (w *world) sweepFurther() error {
	if len(w.sick) > 0 { // they are written to for ever
		return nil
	}
	last := w.lastSet.Load()
	for _, p := range w.parts {
		ctx, cancel := context.WithTimeout(context.Background(), patience)
		p.master.Resweep(true)
		err := p.master.Sync(ctx)
		cancel()
		w.sleep(0)
		if err != nil {
			return fmt.Errorf("a further sweep does not end: %w", err)
		}
	}
	if now := w.lastSet.Load(); now != last {
		return fmt.Errorf("a further sweep writes %s", w.describe(now))
	}
	// Routes are evened out a little later. Other writes may be due by now for other reasons.
	blocks := w.routeBlocks.Load()
	w.sleep(stillness)
	if w.routeBlocks.Load() != blocks {
		return errors.New("a further sweep moves routes")
	}
	return nil
}

// judgeConduct reports what the managers did wrong on the way to a quiet point.
func (w *world) judgeConduct() error {
	if loop := w.loop.Load(); loop != nil {
		return *loop
	}
	violations := w.net.Violations()
	defer clear(w.unlike)
	violations, w.judged = violations[w.judged:], len(violations)
	for _, v := range violations {
		if !w.excuses(v) {
			return fmt.Errorf("a rule was broken: %v", v)
		}
	}
	w.judgedAt = time.Now()
	return nil
}

// checkForJunk catches a cold switch that was let in with its old table, which an audit would mend unnoticed.
func (w *world) checkForJunk() {
	for _, v := range w.net.Violations() {
		if v.Rule == sim.RuleLinearFDBTop {
			w.t.Fatalf("junk in use: %v", v)
		}
	}
}

func (w *world) excuses(v sim.Violation) bool {
	switch {
	case v.Rule == sim.RuleMKey:
		return w.protection > 0 // trying is the only way to learn which key a port holds
	case v.Rule == sim.RulePortStateChange && w.diary.hadRivalsSince(w.judgedAt):
		return true
	case v.Rule == sim.RuleLifetime || w.calm:
		return false
	}
	return w.unlike[v.Port.Node] || w.unlike[w.cabling.Load().Port(v.Port).Peer.Node]
}

// findLoop looks for a forwarding loop, over Active links, through the switch that has just taken a Set.
func (w *world) findLoop(set *sim.Set) error {
	from, to := iba.LID(1), iba.LID((len(w.switches)+len(w.ports)+1)<<3)
	switch set.Attribute {
	case iba.AttrLFT:
		from = iba.LID(set.Modifier * iba.LFTBlockSize)
		to = from + iba.LFTBlockSize
	case iba.AttrSwitchInfo, iba.AttrPortInfo:
	default:
		return nil
	}
	f := w.cabling.Load()
	inactive := func(r fabric.PortRef) bool { return w.net.PortStatus(r).Info.PortState != iba.PortActive }
	var exits []fabric.PortRef
	for lid := from; lid < to; lid++ {
		exits = exits[:0]
		for sw := set.Port.Node; f.Nodes[sw].IsSwitch() && len(exits) < len(w.switches); {
			exit := fabric.PortRef{Node: sw, Num: w.net.Exit(sw, lid)}
			if int(exit.Num) >= len(f.Nodes[sw].Ports) {
				break
			}
			exits, sw = append(exits, exit), f.Port(exit).Peer.Node
			if sw != set.Port.Node {
				continue
			}
			if !slices.ContainsFunc(exits, inactive) {
				return fmt.Errorf("a forwarding loop of %d switches for LID %d, after %s %d at %s", len(exits), lid, set.Attribute.SMName(), set.Modifier, w.name(set.Port))
			}
			break
		}
	}
	return nil
}
