package program

import (
	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/smp"
)

// The values of the fdr10 option that change a port.
const (
	enableFDR10  = 1
	disableFDR10 = 2
)

// knowsFDR10 picks Mellanox's SwitchX to Switch-IB 2, and ConnectX-3 to -6.
// Other devices may answer the vendor attribute with silence.
func knowsFDR10(info *iba.NodeInfo) bool {
	id := info.DeviceID
	return id >= 0xc738 && id <= 0xc73b || id == 0xcb20 || id == 0xcf08 || id >= 0x1003 && id <= 0x101b
}

// FDR10 finds out which of the given links that show as QDR really run at FDR10,
// and enables or disables that speed for their next training.
func FDR10(s *smp.Session, ports []fabric.PortRef, option uint8) error {
	for _, r := range ports {
		p := s.Fabric.Port(r)
		if option == 0 || p.Speed != iba.QDR || !p.Peer.Valid() || !knowsFDR10(&s.Fabric.Nodes[r.Node].Info) {
			continue
		}
		op := smp.Op{Port: r, Attribute: iba.AttrMellanoxPortInfo, Modifier: uint32(r.Num), Optional: true, HastyTries: 3}
		smp.Get(s, op, func(info iba.MellanoxPortInfo, err error) {
			if err != nil || info.LinkSpeedSupported&iba.MellanoxFDR10 == 0 {
				return
			}
			if info.LinkSpeedActive&iba.MellanoxFDR10 != 0 {
				s.Fabric.EditPort(r).Speed = iba.FDR10
			}
			if enabled := info.LinkSpeedEnabled&iba.MellanoxFDR10 != 0; option == enableFDR10 && !enabled || option == disableFDR10 && enabled {
				info.StateChangeEnable, info.LinkSpeedEnabled = 1, info.LinkSpeedEnabled^iba.MellanoxFDR10
				smp.Set(s, op, &info, func(iba.MellanoxPortInfo, error) {}) // the link works either way
			}
		})
	}
	return s.Wait()
}
