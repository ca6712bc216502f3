package history

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/heddle-fabric/heddle/internal/fabric/topo"
)

func TestDeletedFilesAreWrittenAgain(t *testing.T) {
	path := filepath.Join(t.TempDir(), "cache", "history")
	m := Open(path, 1, quiet)
	m.Acknowledge("known", &Acknowledgement{})
	m.last, _ = topo.Load("fattree2:4")
	m.unsaved = true
	for range 2 {
		os.RemoveAll(filepath.Dir(path))
		if err := m.Save(); err != nil {
			t.Fatal(err)
		}
		m.saveCabling()
	}
	if f, _ := readCabling(path + ".topo"); f == nil || len(Open(path, 1, quiet).Acknowledgements()) != 1 {
		t.Error("the cabling or the acknowledgement is lost")
	}
}
