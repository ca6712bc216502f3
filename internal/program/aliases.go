package program

import (
	"errors"
	"slices"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/smp"
)

// Aliases writes one block of an end port's GUIDs. It calls settled once the
// port has answered: one that refuses would refuse again.
func Aliases(s *smp.Session, port fabric.PortRef, block uint8, wanted iba.GUIDInfo, settled func()) {
	op := smp.Op{Port: port, Attribute: iba.AttrGUIDInfo, Modifier: uint32(block)}
	smp.Set(s, op, &wanted, func(held iba.GUIDInfo, err error) {
		if err == nil || errors.As(err, new(iba.Status)) {
			settled()
		}
		if err != nil {
			return
		}
		var tables fabric.PortTables
		if old := s.Fabric.Port(port).Tables; old != nil {
			tables = *old
		}
		first := int(block) * iba.GUIDBlockSize
		tables.Aliases = slices.Concat(tables.Aliases, make([]iba.GUID, max(first+iba.GUIDBlockSize-len(tables.Aliases), 0)))
		copy(tables.Aliases[first:], held.GUIDs[:])
		if s.Fabric.EditPort(port).Tables = &tables; held != wanted {
			s.Fail(iba.MethodSet, op, errors.New("the port holds other GUIDs than were written"))
		}
	})
}
