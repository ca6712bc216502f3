package textfile

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func filled(f File) map[int]string {
	lines := maps.Collect(f.Lines())
	maps.DeleteFunc(lines, func(_ int, line string) bool { return line == "" })
	return lines
}

func FuzzStreamAgreesWithRead(f *testing.F) {
	for _, text := range []string{"", "a\nb", "\x1b[1ma\u00a0b\n\x1b[0m", "a\r\n\r\nb\r", "\xef\xbb\xbfa\n", "\xff\xfea\x00\n\x00", strings.Repeat("1234\r\n", 40000)} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		path := filepath.Join(t.TempDir(), "f")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		var streamed map[int]string
		err := Stream(path, DefaultLimit, func(file File) error {
			streamed = filled(file)
			return nil
		})
		if whole, _ := Read(path, DefaultLimit); err == nil && !maps.Equal(streamed, filled(whole)) {
			t.Errorf("the lines of %q differ", text)
		} else if err != nil && len(text) < maxLine/4 {
			t.Error(err)
		}
	})
}
