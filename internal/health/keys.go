package health

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"math"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/textfile"
)

// KeyFileName is what NVIDIA's manager calls the file of vendor keys, in its cache folder.
const KeyFileName = "guid2vskey"

// keyFileLimit is twice what a full subnet needs.
const keyFileLimit = 4 << 20

// ParseKeys reads lines of a port GUID and its key. A bad line costs only
// itself, and its text, which may be a key, is not repeated in the error.
func ParseKeys(file textfile.File) (keys map[iba.GUID]iba.Key, dropped []error) {
	keys = map[iba.GUID]iba.Key{}
	return keys, file.Salvage(func(words []string) error {
		var numbers []uint64
		for _, word := range words {
			if n, err := textfile.Number(word, 0, math.MaxUint64); err == nil {
				numbers = append(numbers, n)
			}
		}
		if len(words) != 2 || len(numbers) != 2 || numbers[0] == 0 {
			return errors.New("want a port GUID and its vendor key")
		}
		keys[iba.GUID(numbers[0])] = iba.Key(numbers[1])
		return nil
	})
}

// A keyFile follows a file that another manager may rewrite at any time.
type keyFile struct {
	keys      map[iba.GUID]iba.Key // replaced, never edited
	complaint string               // the last that was logged
}

// refresh keeps the keys that it has if the file is there and cannot be read.
func (k *keyFile) refresh(path string, log *slog.Logger) {
	file, err := textfile.Read(path, keyFileLimit)
	complaint := ""
	switch {
	case errors.Is(err, fs.ErrNotExist):
		k.keys = nil
	case err != nil:
		complaint = fmt.Sprintf("cannot read the vendor keys: %v", err)
	default:
		var dropped []error
		k.keys, dropped = ParseKeys(file)
		if len(dropped) > 0 {
			complaint = fmt.Sprintf("%v; lines skipped: %d", dropped[0], len(dropped))
		}
	}
	if complaint != "" && complaint != k.complaint {
		log.Warn(complaint, "event", "vendor_keys")
	}
	k.complaint = complaint
}
