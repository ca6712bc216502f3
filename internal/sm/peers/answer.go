package peers

import (
	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/sm/election"
)

// Answer turns a request for SMInfo into its response, and reports whether to send it.
// OpenSM asks without a key and ignores a manager that does not show it, so only
// our M_Key can keep the SM_Key from a host.
func (r *Roster) Answer(request *iba.SMP) bool {
	asker, opens, o := readClaim(request.Data[:]), r.Keys.Opens(request.MKey), r.Board.Settings()
	if !opens && (request.Method == iba.MethodSet || o.MKeyProtectionLevel > 1 && !asker.Prompt) {
		return false
	}
	ours, status := Claim{SMInfo: r.Owner.Info()}, iba.Status(0)
	switch {
	case request.Method != iba.MethodSet && asker.Prompt && opens:
		ours.Warm = r.Owner.IsWarm(asker.GUID)
		r.overhear(asker)
	case request.Method != iba.MethodSet:
	case distrust(o, r.Keys.Local, asker) != nil:
		return false
	case o.IgnoreOtherSM || !r.Owner.Obey(election.Told{Modifier: request.Modifier, By: asker.candidate()}):
		status = iba.StatusInvalidField
	}
	if opens {
		ours.SMKey = o.SMKey
	}
	request.Answer(status)
	request.Data = ours.data()
	return true
}

// overhear takes a heddle's poll as a hint to ask it in turn.
func (r *Roster) overhear(asker Claim) {
	p := r.peers[asker.GUID]
	known, _ := r.Machine.Peer(asker.GUID)
	switch {
	case p == nil && asker.State == iba.SMMaster && r.allows(asker.GUID):
		r.Keys.Unplugged(asker.GUID) // its cable may have moved while its port hid behind its key
		r.Owner.Stranger()
	case p == nil && r.allows(asker.GUID):
		r.Owner.Unlisted(asker.GUID)
	case p != nil && known != asker.candidate():
		p.poke()
	}
}
