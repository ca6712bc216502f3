package peers

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/agenda"
	"github.com/heddle-fabric/heddle/internal/config"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/sm/election"
	"github.com/heddle-fabric/heddle/internal/smp"
)

// pokePause spaces the polls that hints can provoke.
const pokePause = 20 * time.Millisecond

// promptTimers find a heddle whose host has gone in little over a second. With two tries for
// each poll, 5% loss fails them all once in 10^12 times.
var promptTimers = election.Timers{Interval: 200 * time.Millisecond, Misses: 5, Grace: 10 * time.Second}

// masterPoll is how often a heddle that is master is polled while it answers, so that a killed one is missed at once.
const masterPoll = 50 * time.Millisecond

// Timers returns how to poll heddles, and other managers, which may stall while they route.
func Timers(o *config.Options) (prompt, other election.Timers) {
	prompt, other = promptTimers, election.Timers{Interval: o.SMInfoPollingTimeout, Misses: o.PollingRetryNumber}
	if o.IsSet(&o.SMInfoPollingTimeout) || o.IsSet(&o.PollingRetryNumber) {
		prompt = other
	}
	return prompt, other
}

// A peer polls one manager.
type peer struct {
	*Config
	Sighting
	guid   iba.GUID
	forget func()

	path    smp.Path
	port    uint8
	key     iba.Key
	named   bool // our own port has it as its master or, before that is Active, our switch
	vouched bool // and is protected, so that it has had our M_Key

	began    time.Time // the latest poll
	polling  bool
	poked    bool
	doubted  bool // its alarm is raised
	failures int  // in a row
	timer    *agenda.Timer
}

func (p *peer) locate(f *fabric.Fabric, paths *smp.Paths) {
	at := f.ByPortGUID(p.guid)
	path, reachable := paths.To(f, at)
	p.Listed = reachable && at != f.Origin && f.IsEndPort(at) && f.Port(at).Info.CapabilityMask.Has(iba.CapIsSM)
	if p.Listed {
		own := f.Port(f.Origin).Info
		p.path, p.port, p.LID = path, at.Num, f.Port(at).Info.LID
		p.named = own.PortState == iba.PortActive && own.MasterSMLID == p.LID
		p.vouched = p.named && own.MKeyProtectBits > 0
		if near := f.Nodes[f.Port(f.Origin).Peer.Node]; own.PortState != iba.PortActive && near.IsSwitch() && near.CarriesTraffic() {
			p.named = near.Ports[0].Info.MasterSMLID == p.LID
		}
	}
}

func (p *peer) poke() {
	p.poked = p.polling
	if !p.polling {
		p.timer.Stop()
		p.timer = p.Agenda.After(max(pokePause-p.Agenda.Now().Sub(p.began), 0), p.poll)
	}
}

// poll tells the election how a manager is. Failures in a row take turns at the
// keys that it may have, and at the two ways to it: our directed route may be out
// of date, and so may the master's tables.
func (p *peer) poll() {
	p.began, p.polling = p.Agenda.Now(), true
	how := smp.Direct{Path: p.path}
	if p.Prompt {
		how.Timeout, how.Tries = promptTimers.Interval/2, 2
	}
	if p.failures%2 == 1 && p.LID.IsUnicast() {
		how.LID = p.LID
	}
	keys := p.Keys.Candidates(p.guid)
	if p.failures == 0 && p.GUID != 0 {
		keys = slices.Insert(keys, 0, p.key)
	}
	p.question(how, keys, p.failures/2%len(keys), func(c Claim, err error) {
		p.failures++
		switch {
		case err == nil:
			p.failures = 0
			p.conclude(election.Heard{Candidate: c.candidate()}, c)
		case err == errDistrusted:
			p.conclude(election.Silent{GUID: p.guid}, Claim{})
		default:
			p.checkPort()
		}
	})
}

// checkPort finds out whether a silent manager's port still announces one, which ends when its process dies.
func (p *peer) checkPort() {
	request := smp.Direct{Method: iba.MethodGet, Attribute: iba.AttrPortInfo, Modifier: uint32(p.port), Key: p.key, Path: p.path, Timeout: pokePause, Tries: 1}
	p.Scheduler.Ask(request, func(data []byte, err error) {
		var info iba.PortInfo
		answers := err == nil && info.Decode(data) == nil && info.LID == p.LID
		if answers && !info.CapabilityMask.Has(iba.CapIsSM) {
			p.Claim, p.Listed = Claim{}, false
			p.conclude(election.Gone{GUID: p.guid}, Claim{})
			return
		}
		p.Owner.Elect(election.Silent{GUID: p.guid, Present: answers})
		if _, trusted := p.Machine.Peer(p.guid); !trusted {
			p.Claim = Claim{}
		}
		p.conclude(nil, Claim{})
	})
}

// conclude ends a poll, and plans the next.
func (p *peer) conclude(event election.Event, heard Claim) {
	p.polling = false
	p.Owner.Polled(p.guid, heard, false)
	if event != nil {
		p.Owner.Elect(event)
	}
	known, alive := p.Machine.Peer(p.guid)
	if !alive && !p.Listed {
		p.forget()
		p.Board.Alarm(Alarm("manager", p.guid), nil)
		p.Owner.Forgotten(p.guid)
		return
	}
	interval, patience := p.Machine.Polling(p.guid)
	if p.failures == 0 && known.State == iba.SMMaster && p.Prompt && p.Machine.Prompt == promptTimers {
		interval = masterPoll
	}
	wait := max(interval-p.Agenda.Now().Sub(p.began), 0)
	due := p.Agenda.Now().Add(wait)
	p.timer = p.Agenda.After(wait, func() {
		// After a stall of ours, it may have taken over and changed anything.
		if late := p.Agenda.Now().Sub(due); alive && late > patience*3/4 && p.Machine.Self.State == iba.SMMaster {
			p.Log.Warn(fmt.Sprintf("this manager has stalled for %v, and reads the subnet again", late.Round(time.Millisecond)), "event", "stall")
			p.Owner.Elect(election.Doubt{})
		}
		p.poll()
	})
	if p.poked {
		p.poke()
	}
}

// Alarm is the kind of an alarm about one manager.
func Alarm(kind string, guid iba.GUID) string { return kind + ":" + guid.String() }

func (p *peer) interview(first int, done func(Claim, error)) {
	keys := p.Keys.Candidates(p.guid)
	p.question(smp.Direct{Path: p.path}, keys, first%len(keys), func(c Claim, err error) {
		// From protection level 2, a wrong key is met with silence.
		if first+1 < len(keys) && p.Board.Settings().MKeyProtectionLevel > 1 && smp.Unanswered(err) {
			p.interview(first+1, done)
		} else {
			done(c, err)
		}
	})
}

var errDistrusted = errors.New("not trusted")

// question asks a manager who it is, and keeps the answer. It starts with one of
// the M_Keys, and goes on to the others while the manager withholds its SM_Key.
// Our own SM_Key stays out of the request, since the port may be anyone's.
func (p *peer) question(how smp.Direct, keys []iba.Key, first int, done func(Claim, error)) {
	keys = slices.Concat(keys[first:], keys[:first])
	how.Method, how.Attribute, how.Key, how.Data = iba.MethodGet, iba.AttrSMInfo, keys[0], Claim{SMInfo: p.Owner.Info()}.data()
	p.Scheduler.Ask(how, func(data []byte, err error) {
		if err != nil {
			done(Claim{}, err)
			return
		}
		switch c := readClaim(data); {
		case c.GUID != p.guid:
			done(Claim{}, errors.New("another port answers"))
		case len(keys) > 1 && c.SMKey == 0 && p.Board.Settings().SMKey != 0:
			p.question(how, keys[1:], 0, done)
		default:
			done(p.believe(c, keys[0]))
		}
	})
}

func (p *peer) believe(c Claim, key iba.Key) (Claim, error) {
	o, before := p.Board.Settings(), p.Claim
	doubt := distrust(o, p.Keys.Local, c)
	var warning error
	if doubt != nil && p.named && c.State == iba.SMMaster && Allows(o, p.Keys.Local, p.guid) && c.SMKey == 0 {
		// OpenSM before 3.3.21 shows its key only to a master. A heddle has changed the M_Key, and we have yet to learn of it.
		doubt = nil
		if !(p.vouched && c.Prompt) && !o.IgnoreOtherSM {
			warning = fmt.Errorf("%s does not show our sm_key, but manages this subnet, so we leave it alone: compare the keys, or stop it", Name(p.Board, p.guid))
		}
	}
	c.SMKey = 0
	p.Claim, p.key = c, key
	if before.GUID == 0 || doubt == nil && (c.State != before.State || c.Priority != before.Priority) {
		p.Log.Info(fmt.Sprintf("%s is %v, with priority %d", Name(p.Board, p.guid), c.State, c.Priority), "event", "manager")
		p.Owner.Polled(p.guid, Claim{}, true)
	}
	if doubt != nil {
		warning = fmt.Errorf("ignoring %s: %w", Name(p.Board, p.guid), doubt)
	}
	if warning != nil || p.doubted {
		p.doubted = warning != nil
		p.Board.Alarm(Alarm("manager", p.guid), warning)
	}
	if doubt != nil || o.IgnoreOtherSM {
		return c, errDistrusted
	}
	return c, nil
}
