package query

import (
	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/mad"
)

// Silence, as a handler's status, sends no reply.
const Silence iba.Status = 0xffff

// publicKey is the SA_Key of a site that has not set one. Any host can send it.
const publicKey = 1

// Aliases are the alias GUIDs of ports.
type Aliases interface {
	// Owner returns the port GUID behind an alias, or 0.
	Owner(alias iba.GUID) iba.GUID
	// Of returns the aliases of a port.
	Of(port iba.GUID) []iba.GUID
	// Len is the number of aliases.
	Len() int
}

// A Request comes from a known port, with no key or the right one.
type Request struct {
	iba.SAHeader
	Data    []byte // after the header; valid until the handler returns
	From    mad.Address
	Port    fabric.Endpoint // the requester
	View    *View
	Aliases Aliases
}

// Locate finds the requester in a view, and reports whether it is there. Virtual ports that share a LID differ in their GIDs.
func (r *Request) Locate(v *View) bool {
	r.View, r.Port = v, v.Fabric.Owner(r.From.LID)
	if r.From.HasGRH && r.Port.Valid() {
		if e := v.InService(r.From.GRH.GID.GUID()); e.VPort != 0 && e.PortRef == r.Port.PortRef && v.Fabric.LIDOf(e) == r.From.LID {
			r.Port = e
		}
	}
	return r.Port.Valid()
}

// PortGUID names the requester.
func (r *Request) PortGUID() iba.GUID { return r.View.Fabric.GUIDOf(r.Port) }

// Trusted reports whether the request has the SA_Key. The one that everybody knows does nothing for a host that the policy confines.
func (r *Request) Trusted() bool {
	return r.Privileged() || r.SMKey != 0 && !r.View.Partitions.Confined(r.Port)
}

// Privileged reports whether the request has an SA_Key that is a secret. Only
// then may it change what belongs to another port, or see an M_Key or a service's key.
func (r *Request) Privileged() bool { return r.SMKey != 0 && r.SMKey != publicKey }

// Restricted reports whether the enhanced trust model applies to the request.
func (r *Request) Restricted() bool { return r.View.Settings.SAEnhancedTrustModel && !r.Trusted() }

// MayActFor reports whether the trust model lets the request register anything for a port.
func (r *Request) MayActFor(port fabric.Endpoint) bool {
	return port == r.Port || !r.Restricted() || r.View.Settings.ETMAllowProxy
}

// Quota is how many registrations of a kind the requester may hold: the trust
// model's number where it applies and is not 0, and never more than ceiling.
func (r *Request) Quota(trustModel, ceiling int) int {
	if r.Restricted() && trustModel > 0 {
		return min(trustModel, ceiling)
	}
	return ceiling
}

// Sees reports whether the requester shares a partition with an end port.
func (r *Request) Sees(port fabric.PortRef) bool {
	return r.SeesEndpoint(fabric.Endpoint{PortRef: port})
}

// SeesEndpoint is Sees for any endpoint.
func (r *Request) SeesEndpoint(e fabric.Endpoint) bool { return r.View.Partitions.Visible(r.Port, e) }

// Find returns the endpoint in service that has a GUID, as its own or as an alias, or none.
func (r *Request) Find(guid iba.GUID) fabric.Endpoint {
	if port := r.View.InService(guid); port.Valid() {
		return port
	}
	return r.View.InService(r.Aliases.Owner(guid))
}
