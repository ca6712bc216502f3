package inspect

import (
	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/textfile"
)

// A Guest is an alias or a virtual port behind a host's port.
type Guest struct {
	Kind        string   `json:"kind" enum:"alias,virtual"`
	Index       int      `json:"index"`
	GUID        iba.GUID `json:"guid"`
	LID         iba.LID  `json:"lid,omitempty"`
	State       string   `json:"state,omitempty" enum:"Init,Armed,Active" doc:"Of a virtual port"`
	Description string   `json:"description,omitempty"`
	PKeys       []string `json:"pkeys,omitempty" doc:"That a virtual port is confirmed to hold"`
	Refused     string   `json:"refused,omitempty" doc:"Why it is kept out of service"`
}

// guestsOf leaves out virtual port 0, which is the host itself.
func guestsOf(f *fabric.Fabric, r fabric.PortRef) (all []Guest) {
	p := f.Port(r)
	if p.Guests == nil {
		return nil
	}
	for slot, alias := range p.Guests.Aliases {
		if alias != 0 {
			all = append(all, Guest{Kind: "alias", Index: slot, GUID: alias, LID: p.LID})
		}
	}
	for _, v := range p.Guests.Virtual {
		guest := Guest{
			Kind: "virtual", Index: int(v.Index), GUID: v.Info.PortGUID, LID: f.LIDOf(fabric.Endpoint{PortRef: r, VPort: v.Index}),
			State: v.Info.State.String(), Description: textfile.Printable(v.Description), Refused: v.Refusal,
		}
		for _, key := range v.PKeys {
			if key != 0 {
				guest.PKeys = append(guest.PKeys, key.String())
			}
		}
		if v.Index != 0 {
			all = append(all, guest)
		}
	}
	return all
}
