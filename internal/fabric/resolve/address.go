package resolve

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/textfile"
)

var (
	// These can be nothing but an address.
	lidForm  = textfile.Pattern(`^(?i)lid=([^:]*)$`)
	guidForm = textfile.Pattern(`^(?i)0x([0-9a-f]{1,16})$`)
	// This is a GUID as the diagnostics print one, but could be a name too.
	bareGUIDForm = textfile.Pattern(`^(?i)(?:[SHR]-)?([0-9a-f]{6,16}|[0-9a-f]{4}(?::[0-9a-f]{4}){3})$`)
)

// byAddress returns the owner of a GUID or a LID, or no port. It fails for an address that nobody has.
func byAddress(f *fabric.Fabric, text string) (fabric.PortRef, error) {
	if parts := lidForm().FindStringSubmatch(text); parts != nil {
		lid, err := strconv.ParseUint(parts[1], 0, 16)
		if err != nil {
			return fabric.PortRef{}, fmt.Errorf("%q is not a LID", parts[1])
		} else if !f.Owner(iba.LID(lid)).Valid() {
			return fabric.PortRef{}, fmt.Errorf("no port has LID %d", lid)
		}
		return f.Owner(iba.LID(lid)).PortRef, nil
	}
	if parts := guidForm().FindStringSubmatch(text); parts != nil {
		if owner := byGUID(f, parts[1]); owner.Valid() {
			return owner, nil
		}
		return fabric.PortRef{}, fmt.Errorf("no node or port has the GUID %s", text)
	}
	if parts := bareGUIDForm().FindStringSubmatch(text); parts != nil {
		return byGUID(f, strings.ReplaceAll(parts[1], ":", "")), nil
	}
	lid, err := strconv.ParseUint(text, 10, 16)
	if err != nil {
		return fabric.PortRef{}, nil
	}
	return f.Owner(iba.LID(lid)).PortRef, nil
}

func byGUID(f *fabric.Fabric, digits string) fabric.PortRef {
	guid, _ := strconv.ParseUint(digits, 16, 64) // the forms admit only what fits
	if node := f.ByNodeGUID(iba.GUID(guid)); node != 0 {
		return fabric.PortRef{Node: node}
	}
	return cmp.Or(f.ByPortGUID(iba.GUID(guid)), f.ByGUID(iba.GUID(guid)).PortRef)
}

// VPort returns the index of the virtual port whose GUID or LID a text is, or 0. As a place, such a text means the physical port.
func (r *Resolver) VPort(text string) uint16 {
	text = strings.ToLower(strings.TrimSpace(text))
	if lid, err := strconv.ParseUint(strings.TrimPrefix(text, "lid="), 0, 16); err == nil && !guidForm().MatchString(text) {
		return r.f.ByGuestLID(iba.LID(lid)).VPort
	}
	guid, _ := strconv.ParseUint(strings.TrimPrefix(strings.ReplaceAll(text, ":", ""), "0x"), 16, 64) // nothing has GUID 0
	return r.f.ByGUID(iba.GUID(guid)).VPort
}
