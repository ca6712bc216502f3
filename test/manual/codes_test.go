package manual

import (
	"fmt"
	"strings"
	"testing"

	"github.com/heddle-fabric/heddle/iba"
)

func TestTheTableOfRatesHasEveryCode(t *testing.T) {
	prose := readPages(t)["docs/partitions.md"].prose
	for rate := iba.Rate(2); rate <= iba.MaxRate; rate++ {
		if cells := fmt.Sprintf("| %g | %d |", float64(rate.Mbps())/1000, uint8(rate)); !strings.Contains(prose, cells) {
			t.Errorf("there is no %s", cells)
		}
	}
}
