package store

import (
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"testing"
)

func TestKeysDoNotStayInAFileThatEveryUserMayRead(t *testing.T) {
	// The second was opened to an observer's group on purpose.
	for found, want := range map[os.FileMode]os.FileMode{0o644: 0o600, 0o640: 0o640} {
		files := NewFiles(t.TempDir(), slog.New(slog.DiscardHandler), nil)
		path := filepath.Join(files.dir, portKeysFile)
		if err := errors.Join(os.WriteFile(path, nil, found), os.Chmod(path, found)); err != nil {
			t.Fatal(err)
		}
		if err := files.write(portKeysFile, 0o600, func() []byte { return []byte("0x1 0x2\n") }); err != nil {
			t.Fatal(err)
		}
		if info, _ := os.Stat(path); info.Mode() != want {
			t.Errorf("a file that was %v is %v, want %v", found, info.Mode(), want)
		}
	}
}
