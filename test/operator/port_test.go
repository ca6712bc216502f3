package operator

import (
	"fmt"
	"regexp"
	"testing"

	"github.com/heddle-fabric/heddle/internal/inspect"
	"github.com/heddle-fabric/heddle/internal/testkit"
)

// ibsim trains no link, so only the physical state can be compared.
func TestIbportstateAgreesWithPortCommandsOnIBSim(t *testing.T) {
	t.Parallel()
	testkit.Need(t, "ibportstate")
	lab, m := onIBSim(t, "fattree2:4")
	lid := fmt.Sprint(askJSON[[]inspect.Port](m, "ports", "leaf2:3")[0].LID)
	for _, step := range [][2]string{{"disable", "PhysLinkState:.+Disabled"}, {"enable", "PhysLinkState:.+Polling"}} {
		m.ask("port", step[0], "leaf2:3")
		if shown := lab.Run("", "ibportstate", lid, "3"); !regexp.MustCompile(step[1]).MatchString(shown) {
			t.Errorf("after %s, ibportstate shows\n%s", step[0], shown)
		}
	}
}
