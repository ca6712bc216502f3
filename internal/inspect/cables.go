package inspect

import (
	"fmt"
	"strings"

	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/health"
)

// Cable describes the cable that a port has, or has lost. It is nil if there is none.
func (v View) Cable(r fabric.PortRef) *health.Cable {
	far := v.Links().neighbour(r)
	if v.Health == nil || v.Health.IsOff() || !far.Valid() || v.Fabric.Nodes[far.Node].IsAggregator() || v.Fabric.Nodes[r.Node].IsAggregator() {
		return nil
	}
	return new(v.Health.Cable(v.Fabric, fabric.Link{A: r, B: far}))
}

// failing says in a few words what is wrong with the cable at a port, and at which end.
func (v View) failing(r fabric.PortRef) (remarks []string) {
	far := v.Fabric.Port(r).Peer
	if v.Health == nil || !far.Valid() {
		return nil
	}
	for _, end := range [...]fabric.PortRef{r, far} {
		kinds := v.Health.Warnings(v.Fabric, end)
		if len(kinds) == 0 {
			continue
		}
		remark := strings.Join(kinds, " and ") + " at " + v.Fabric.PortName(end)
		cable := v.Health.Cable(v.Fabric, fabric.Link{A: r, B: far})
		var figures []string
		if m := v.Health.End(v.Fabric, end).Module; m != nil {
			figures = append(figures, m.SerialNumber)
		}
		if light := cable.Worst((*health.CableEnd).RxDBm, -1); light != nil {
			figures = append(figures, fmt.Sprintf("%.1f dBm", *light))
		}
		if ber := cable.Worst((*health.CableEnd).RawBER, 1); ber != nil {
			figures = append(figures, fmt.Sprintf("raw BER %.0e", *ber))
		}
		if figures != nil {
			remark += " (" + strings.Join(figures, "; ") + ")"
		}
		remarks = append(remarks, remark)
	}
	return remarks
}
