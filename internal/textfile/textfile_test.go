package textfile

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

func TestEverySavedFormReadsAlike(t *testing.T) {
	for name, saved := range map[string]string{
		"LF": "a\nb\n", "CRLF": "a\r\nb\r\n", "CR": "a\rb\r", "UTF-8 mark": "\ufeffa\nb\n",
		"UTF-16LE": "\xff\xfea\x00\n\x00b\x00\n\x00", "UTF-16BE": "\xfe\xff\x00a\x00\n\x00b\x00\n",
	} {
		if file, err := Decode(name, strings.NewReader(saved), 100); err != nil || file.Text != "a\nb\n" {
			t.Errorf("%s: got %q, %v", name, file.Text, err)
		}
	}
}

func TestBytesThatAreNotUTF8AreReplacedAfterAMarkToo(t *testing.T) {
	for _, mark := range []string{"", "\ufeff"} {
		if file, err := Decode("f", strings.NewReader(mark+"caf\xe9\n"), 100); err != nil || file.Text != "caf\ufffd\n" {
			t.Errorf("with mark %q: got %q, %v", mark, file.Text, err)
		}
	}
}

func TestTextFromAWebPageOrATerminalIsPlain(t *testing.T) {
	if file, err := Decode("f", strings.NewReader("```text\n\x1b[01;31m\x1b[Klmc\x1b[m\u00a01\n```"), 100); err != nil || file.Text != "\nlmc 1\n" {
		t.Errorf("got %q, %v", file.Text, err)
	}
}

func TestLimit(t *testing.T) {
	const limit = 1 << 20
	path := filepath.Join(t.TempDir(), "file")
	for size, refused := range map[int]bool{limit: false, limit + 1: true} {
		text := strings.Repeat("x", size)
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		_, fromFile := Read(path, limit)
		_, fromStream := Decode(path, strings.NewReader(text), limit)
		for _, err := range []error{fromFile, fromStream} {
			if (err != nil) != refused || refused && err.Error() != path+": larger than the limit of 1 MiB" {
				t.Errorf("%d bytes: %v", size, err)
			}
		}
	}
}

func TestSalvageGivesUpOnJunk(t *testing.T) {
	used := 0
	dropped := File{Name: "f", Text: "good\n" + strings.Repeat("bad\ngood\n", 2*maxDropped)}.Salvage(func(words []string) error {
		if words[0] == "bad" {
			return errors.New("bad")
		}
		used++
		return nil
	})
	if used != maxDropped || len(dropped) != maxDropped+1 || dropped[1].Error() != "f:4: bad" {
		t.Errorf("%d lines were used and %d dropped", used, len(dropped))
	}
}

func TestNumber(t *testing.T) {
	for word, want := range map[string]uint64{"0": 0, "17": 17, "017": 15, "0x1f": 31, "0X1F": 31} {
		if got, err := Number(word, 0, 31); got != want || err != nil {
			t.Errorf("%s: got %d, %v", word, got, err)
		}
	}
	for _, word := range []string{"", "0x", "32", "-1", "+1", "08", "1_0", "0b1", "1.0", "0x10000000000000000"} {
		if got, err := Number(word, 0, 31); err == nil {
			t.Errorf("%q is taken for %d", word, got)
		}
	}
}

func FuzzText(f *testing.F) {
	f.Add("\ufeffa # b\r\n\x1b[31m\xff")
	f.Fuzz(func(t *testing.T, saved string) {
		file, err := Decode("", strings.NewReader(saved), int64(len(saved)))
		if err != nil || strings.Contains(file.Text, "\r") {
			t.Errorf("got %q, %v", file.Text, err)
		}
		if shown := Printable(saved); !utf8.ValidString(shown) || strings.ContainsFunc(shown, unicode.IsControl) {
			t.Errorf("%q is not safe to print", shown)
		}
	})
}

func TestWhatCopyingAddsIsTakenOut(t *testing.T) {
	for saved, want := range map[string]string{
		"a\n\ufeffb\u200b\n\x1a":                     "a\nb\n",
		"[root@sm1 ~]# cat f\na\nme@sm1:/etc$ \n":    "\na\n\n",
		"0x1 “a”\n0x2 \"the “b”\"\n":                 "0x1 \"a\"\n0x2 \"the “b”\"\n",
		"10.0.0.1@tcp:/fs # a\n[1] \"a@b\"[2] # c\n": "10.0.0.1@tcp:/fs # a\n[1] \"a@b\"[2] # c\n",
	} {
		if file, err := Decode("f", strings.NewReader(saved), 100); err != nil || file.Text != want {
			t.Errorf("%q: got %q, %v", saved, file.Text, err)
		}
	}
}

func TestUTF16WithoutAMarkIsRefused(t *testing.T) {
	for saved, refused := range map[string]bool{"a\x00b\x00": true, "\x00a\x00b": true, "\x00\x00\x00\x00\na": false} {
		if _, err := Decode("f", strings.NewReader(saved), 100); (err != nil) != refused {
			t.Errorf("%q: %v", saved, err)
		}
	}
}

func TestOnlyProseAboveEntriesIsATitle(t *testing.T) {
	for text, want := range map[string]int{
		"Spines of cluster A\n\n0x1\n": 1, "GUID\tName\n0x1 a": 1,
		"spines\n0x1": 2, "leaf1 3\n0x1 3": 2, "fec0000000000001 any\n* *": 2, "0x1\nmore of them\n0x2": 3, "a shopping list\n\n": 1,
	} {
		if got := maps.Collect(File{Text: text}.Untitled().Entries()); len(got) != want {
			t.Errorf("%q has the entries %v", text, got)
		}
		if got := (File{Text: text}).WithoutTitle(); len(maps.Collect(File{Text: got}.Entries())) != want {
			t.Errorf("%q becomes %q", text, got)
		}
	}
}
