package rehearsal

import (
	"testing"

	"github.com/heddle-fabric/heddle/internal/testkit"
)

func TestMain(m *testing.M) {
	testkit.SideBySide()
	m.Run()
}
