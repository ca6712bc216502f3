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

// knowsFDR10 picks Mellanox's SwitchX to Quantum, ConnectX-3 to -6 and BlueField.
// Other devices may answer the vendor attribute with silence.
func knowsFDR10(info *iba.NodeInfo) bool {
	switch info.DeviceID {
	case 0xc738, 0xc739, 0xc73a, 0xc73b, 0xc839, 0xcb20, 0xcf08, 0xcf09, 0xd2f0, 0xa2d2:
		return true
	}
	return info.DeviceID >= 0x1003 && info.DeviceID <= 0x101b
}

// FDR10 finds out which of the given links that show as QDR really run at FDR10,
// and enables or disables that speed for their next training.
func FDR10(s *smp.Session, ports []fabric.PortRef, option uint8) error {
	for _, r := range ports {
		p := s.Fabric.Port(r)
		if option == 0 || p.Speed != iba.QDR || !p.Peer.Valid() || !knowsFDR10(&s.Fabric.Nodes[r.Node].Info) {
			continue
		}
		op := smp.Op{Port: r, Attribute: iba.AttrMellanoxPortInfo, Modifier: uint32(r.Num), Optional: true, HastyTries: 6}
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
