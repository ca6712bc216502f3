package watch_test

import (
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/inspect"
	"github.com/heddle-fabric/heddle/internal/sa/path"
	"github.com/heddle-fabric/heddle/internal/sa/query"
	"github.com/heddle-fabric/heddle/internal/sm"
	"github.com/heddle-fabric/heddle/internal/watch"
	"github.com/heddle-fabric/heddle/mad"
)

const ring = "torus:5,5,1,2"

func onLanes(engine string) func(*sm.Config) {
	return func(c *sm.Config) {
		withoutAudit(c)
		c.Settings.Routing.Engines, c.Settings.Routing.QoS, c.Settings.Routing.Lanes = []string{engine}, true, 8
		c.Settings.QoSEnabled, c.Settings.QoS.Enabled = true, true
	}
}

// showLanes has every switch answer with an edit of each SL2VL table.
func (r *rig) showLanes(edit func(*iba.SLtoVL)) {
	for sw := range r.Plan.Switches() {
		r.Defects.SetTamper(sw, func(request iba.Header, reply []byte) bool {
			const data = 64
			if table := new(iba.SLtoVL); request.Attribute == iba.AttrSLtoVL && table.Decode(reply[data:]) == nil {
				edit(table)
				table.Append(reply[:data])
			}
			return true
		})
	}
}

func TestRoutesOnSeveralLanesAreJudgedOnThem(t *testing.T) {
	for _, engine := range []string{"dfsssp", "lash"} {
		run(t, ring, func(r *rig) {
			r.Check(r.manager)
			r.watch("H-5")
			if r.kinds() != "" {
				r.t.Fatalf("%s: found %+v", engine, r.Observation().Faults)
			}
			r.showLanes(func(table *iba.SLtoVL) { table.VL = [16]iba.VL(slices.Repeat([]iba.VL{3}, 16)) })
			r.await("credit_loop")
			if loop := r.fault(inspect.CreditLoop).List; !strings.HasSuffix(loop[0], "on VL 3") {
				r.t.Errorf("%s: the loop is %q", engine, loop)
			}
		}, onLanes(engine))
	}
}

// The loop that is found first, on one lane, is not the one that two SLs close once they share a lane.
func TestALoopThatFewPathsCloseIsFound(t *testing.T) {
	run(t, "torus:7,7,1,1", func(r *rig) {
		r.showLanes(func(table *iba.SLtoVL) { table.VL[2] = table.VL[1] })
		r.watch("H-5")
		r.await("credit_loop")
		if loop := r.fault(inspect.CreditLoop).List; !strings.HasSuffix(loop[0], "on VL 1") {
			r.t.Errorf("the loop is %q", loop)
		}
	}, onLanes("lash"))
}

func TestTheSurveyOfLanesSparesTheSAAndSaysHowFarItIs(t *testing.T) {
	run(t, ring, func(r *rig) {
		const answerTime, budget = 50 * time.Millisecond, 300
		var delay atomic.Int64
		delay.Store(int64(answerTime))
		r.watch("H-5", func(c *watch.Config) { c.Port, c.Budget = latePort{c.Port, &delay}, budget })
		if text := r.fault(inspect.NotJudged).Text; !strings.Contains(text, "of 50 LIDs, which are yet to be asked for") {
			r.t.Error(text)
		}
		asked := func() uint64 { return r.manager.SA().Counters().Requests["PathRecord"] }
		began, before := time.Now(), asked()
		took := r.await("")
		const probes = 0.5 // a second
		if rate := float64(asked()-before)/took.Seconds() - probes; rate*answerTime.Seconds() > 0.1 || r.busiestSecond(began) > budget+7 || r.writes > 0 {
			r.t.Errorf("%.1f queries a second for %v, and %d MADs in one", rate, took, r.busiestSecond(began))
		}
	}, onLanes("lash"))
}

// A stalePort shows SL 0 in every table of paths, as if those were from before the manager's last sweep.
type stalePort struct{ mad.Port }

// A levelTransport shows SL 0 for some paths.
type levelTransport struct {
	mad.Transport
	selects func(iba.Method, *iba.PathRecord) bool
}

func (p stalePort) Transports() (smp, general mad.Transport) {
	smp, general = p.Port.Transports()
	return smp, levelTransport{general, func(method iba.Method, _ *iba.PathRecord) bool { return method != iba.MethodGetResp }}
}

func (t levelTransport) Recv() ([]mad.Packet, error) {
	batch, err := t.Transport.Recv()
	for _, p := range batch {
		var h iba.SAHeader
		if h.Decode(p.Data) != nil || h.Class != iba.ClassSA || h.Attribute != iba.AttrPathRecord {
			continue
		}
		for data := range slices.Chunk(p.Data[iba.SAHeaderSize:], iba.PathRecordSize) {
			if record := new(iba.PathRecord); record.Decode(data) == nil && t.selects(h.Method, record) {
				record.SL = 0
				record.Append(data[:0])
			}
		}
	}
	return batch, err
}

func TestSLsThatHaveChangedSinceTheyWereReadCloseNoLoop(t *testing.T) {
	run(t, ring, func(r *rig) {
		r.watch("H-5", func(c *watch.Config) { c.Port = stalePort{c.Port} })
		time.Sleep(time.Minute)
		if r.kinds() != "not_judged" || r.logged("credit_loop") > 0 {
			r.t.Errorf("found %+v", r.Observation().Faults)
		}
	}, onLanes("lash"))
}

func TestWithoutAnSALanesAreNotJudged(t *testing.T) {
	run(t, ring, func(r *rig) {
		r.manager.Kill()
		r.watch("H-5")
		if r.kinds() != "no_master not_judged" || !strings.Contains(r.fault(inspect.NotJudged).Text, "the paths from 50 of 50 LIDs, as the SA does not answer") {
			r.t.Errorf("found %+v", r.Observation().Faults)
		}
	}, onLanes("lash"))
}

func TestALoopOnOneLaneNeedsNoSA(t *testing.T) {
	run(t, "torus:5,1,1,2", func(r *rig) {
		r.manager.Kill()
		r.routeClockwise()
		r.watch("H-5")
		if !strings.Contains(r.kinds(), "credit_loop") {
			r.t.Errorf("found %+v", r.Observation().Faults)
		}
	})
}

func TestMulticastThatClosesALoopIsFound(t *testing.T) {
	run(t, "fattree2:4", func(r *rig) {
		r.watch("H-7")
		// Each tree goes down to a leaf and up again, where routes go up and then down.
		for i, leaf := range []string{"leaf0", "leaf1"} {
			mlid, node := iba.MinMulticastLID+iba.LID(i), r.Port(leaf).Node
			r.Setup.SetMulticastExits(node, mlid, 3, 4)
			for up := uint8(3); up <= 4; up++ {
				spine := r.Plan.Port(fabric.PortRef{Node: node, Num: up}).Peer
				r.Setup.SetMulticastExits(spine.Node, mlid, spine.Num, up)
				far := r.Plan.Port(fabric.PortRef{Node: spine.Node, Num: up}).Peer
				r.Setup.SetMulticastExits(far.Node, mlid, far.Num, 1)
			}
		}
		r.await("credit_loop")
		if fault := r.fault(inspect.CreditLoop); !strings.Contains(fault.Text, "multicast closes") {
			r.t.Errorf("found %+v", fault)
		}
	}, withoutAudit)
}

func TestThePathsSLIsTheSAs(t *testing.T) {
	run(t, ring, func(r *rig) {
		r.watch("H-5")
		f, managed, levels := r.Snapshot().Fabric, r.manager.Snapshot(), map[iba.SL]bool{}
		for _, from := range f.Hosts() {
			for _, to := range f.Hosts() {
				want, _, _ := path.Between(query.NewView(managed, nil), managed.Fabric.ByGUID(from.GUID), managed.Fabric.ByGUID(to.GUID))
				got, err := r.PathSL(r.t.Context(), f, f.ByGUID(from.GUID), f.ByGUID(to.GUID), want.PKey)
				if err != nil || got != want.SL {
					r.t.Fatalf("SL %d, want %d: %v", got, want.SL, err)
				}
				levels[got] = true
			}
		}
		if len(levels) < 2 {
			r.t.Error("all paths have one SL")
		}
	}, onLanes("lash"))
}

// A levelPort shows SL 0 for the paths from and to switches, as an engine gives them that leaves those out.
type levelPort struct {
	mad.Port
	isSwitch func(iba.LID) bool
}

func (p levelPort) Transports() (smp, general mad.Transport) {
	smp, general = p.Port.Transports()
	return smp, levelTransport{general, func(_ iba.Method, r *iba.PathRecord) bool { return p.isSwitch(r.SLID) || p.isSwitch(r.DLID) }}
}

func TestALoopThatOnlySwitchesPathsCloseIsToldApart(t *testing.T) {
	run(t, ring, func(r *rig) {
		f := r.manager.Snapshot().Fabric
		r.watch("H-5", func(c *watch.Config) {
			c.Port = levelPort{c.Port, func(lid iba.LID) bool { return f.ByLID(lid).Num == 0 }}
		})
		r.await("switch_path_loop")
	}, onLanes("lash"))
}
