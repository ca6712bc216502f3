package sm_test

import (
	"testing"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/sim"
	"github.com/heddle-fabric/heddle/internal/testkit"
)

const edrAndFDR = `Switch 8 "sw"
[1] "n0"[1] # "n0" lid 0 4xEDR
[2] "n1"[1] # "n1" lid 0 4xFDR

Hca 1 "n0"
[1] "sw"[1] # lid 0 lmc 0 "sw" lid 0 4xEDR

Hca 1 "n1"
[1] "sw"[2] # lid 0 lmc 0 "sw" lid 0 4xFDR
`

func TestForcedRatesAreMaskedOrReported(t *testing.T) {
	for option, want := range map[string]struct {
		edr, fdr uint8 // LinkSpeedExtEnabled
		width    iba.Width
		warnings []string
	}{
		"force_link_speed_ext 3": {edr: 3, fdr: 1},
		"force_link_speed_ext 1": {edr: 1, fdr: 1},
		"force_link_speed_ext 2": {edr: 2, fdr: 1, warnings: []string{"force_link_speed_ext 2 has no effect on"}},
		"force_link_speed 8":     {edr: 3, fdr: 1, warnings: []string{"force_link_speed 8 has no effect on"}},
		"force_link_width 8":     {edr: 3, fdr: 1, warnings: []string{"and 3 more: it allows nothing that is supported there"}},
		"force_link_width 18":    {edr: 3, fdr: 1, width: iba.Width4x},
	} {
		t.Run(option, func(t *testing.T) {
			inSite(t, testkit.WriteFile(t, "site.topo", edrAndFDR), sim.Options{}, func(t *testing.T, s *site) {
				s.write("opensm.conf", option)
				m := s.Up("", s.files())
				s.Check(m)
				edr, fdr := s.PortStatus(s.Port("sw:1")).Info, s.PortStatus(s.Port("sw:2")).Info
				if edr.LinkSpeedExtEnabled != want.edr || fdr.LinkSpeedExtEnabled != want.fdr || want.width != 0 && fdr.LinkWidthEnabled != want.width {
					t.Errorf("the ports hold %v and %v", edr, fdr)
				}
				expectWarnings(t, m, want.warnings...)
			})
		})
	}
}
