package program

import (
	"fmt"
	"slices"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/plan/partition"
)

// An UnexplainedError says that the fabric has partitions and we have no policy
// file, so that taking over would let every host reach every other.
type UnexplainedError struct {
	Place string
	Keys  []iba.PKey
}

func (e *UnexplainedError) Error() string {
	return fmt.Sprintf("the fabric is partitioned (%s holds %s), %s", e.Place, partition.List(e.Keys), partition.NoFileAdvice)
}

// explain looks for a key that only a partition file can have put there.
func (c *Ceiling) explain(f *fabric.Fabric, plan *partition.Plan) error {
	for host := range f.EndPorts() {
		for _, port := range []fabric.PortRef{host, f.Port(host).Peer} {
			if !port.Valid() {
				continue
			}
			held := heldKeys(f, port)
			foreign := slices.ContainsFunc(held, func(key iba.PKey) bool { return key != 0 && plan.Partition(key) == nil && !c.everGranted(key) })
			// A device may come out of reset as a limited member.
			limited := port == host && configured(f, port) && plan.Membership(host, iba.DefaultPKey) == partition.Full &&
				slices.Contains(held, iba.DefaultPKey) && !slices.Contains(held, iba.DefaultPKey|iba.FullMember)
			if foreign || limited {
				return &UnexplainedError{f.PortName(port), held}
			}
		}
	}
	return nil
}
