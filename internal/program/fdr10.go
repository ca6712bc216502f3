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

// FDR10 enables or disables that speed for the next training of a port that has shown info.
func FDR10(s *smp.Session, r fabric.PortRef, info iba.MellanoxPortInfo, rest iba.Undeclared, option uint8) {
	if enabled := info.LinkSpeedEnabled&iba.MellanoxFDR10 != 0; option == enableFDR10 && !enabled || option == disableFDR10 && enabled {
		info.StateChangeEnable, info.LinkSpeedEnabled = 1, info.LinkSpeedEnabled^iba.MellanoxFDR10
		op := smp.Op{Port: r, Attribute: iba.AttrMellanoxPortInfo, Modifier: uint32(r.Num), Urgency: smp.Activate}
		data := rest.Around(&info)
		data[0] &^= iba.MellanoxRecovered
		s.Do(iba.MethodSet, op, data[:], func([]byte, error) {}) // the link works either way
	}
}
