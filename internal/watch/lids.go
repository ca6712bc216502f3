package watch

import (
	"fmt"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/inspect"
)

// heldLIDs returns the addresses that an end port answers to. One that is out of service has none.
func heldLIDs(f *fabric.Fabric, r fabric.PortRef) (base iba.LID, lmc uint8) {
	n, info := f.Nodes[r.Node], f.Port(r).Info
	if !n.IsSwitch() || n.Switch.EnhancedPort0 {
		lmc = info.LMC
	}
	base = info.LID >> lmc << lmc
	if !base.IsUnicast() || n.IsSwitch() && !n.CarriesTraffic() || !n.IsSwitch() && info.PortState != iba.PortActive {
		return 0, 0
	}
	return base, lmc
}

// rival returns another port that has been given one of the LIDs which r holds.
func rival(f *fabric.Fabric, r fabric.PortRef) (fabric.PortRef, iba.LID) {
	var held fabric.Port
	held.LID, held.LMC = heldLIDs(f, r)
	for lid := range held.LIDs() {
		if owner := f.ByLID(lid); owner.Valid() && owner != r {
			return owner, lid
		}
	}
	return fabric.PortRef{}, 0
}

// adoptLIDs gives each end port the LIDs that it holds, unless another has them.
// It reports whether any port has got its first, and whether any has got others.
func adoptLIDs(f *fabric.Fabric) (arrived, moved bool) {
	for r, p := range f.EndPorts() {
		if base, lmc := heldLIDs(f, r); p.LID != 0 && (base != p.LID || lmc != p.LMC) {
			moved = moved || base != 0
			f.SetLID(r, 0, 0)
		}
	}
	for r, p := range f.EndPorts() {
		base, lmc := heldLIDs(f, r)
		if owner, _ := rival(f, r); p.LID == 0 && base != 0 && !owner.Valid() {
			arrived = true
			f.SetLID(r, base, lmc)
		}
	}
	return arrived, moved
}

func duplicateLIDs(f *fabric.Fabric) (faults []inspect.Fault) {
	for r := range f.EndPorts() {
		if owner, lid := rival(f, r); owner.Valid() {
			faults = append(faults, inspect.Fault{
				Kind: inspect.DuplicateLID, Key: f.Port(r).GUID.String(), Ports: []fabric.PortRef{r, owner},
				Text: fmt.Sprintf("%v and %v both have LID %d", inspect.PlaceOf(f, r), inspect.PlaceOf(f, owner), lid),
			})
		}
	}
	return faults
}
