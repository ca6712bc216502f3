package store

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/config"
	"github.com/heddle-fabric/heddle/internal/sm/keyring"
	"github.com/heddle-fabric/heddle/internal/textfile"
)

const (
	portKeysFile  = "guid2mkey"
	neighborsFile = "neighbors"
	keysFormat    = 1
)

// Keys puts each change of a keyring's scheme on disk before it is used. One goroutine at a time may change it.
type Keys struct {
	Files *Files
	Ring  *keyring.Ring

	saved uint64 // the keyring's version in OpenSM's two files
}

// keysFile is what must be on disk before a port has a key: with the options and
// the secret, it gives every key that we may have set.
type keysFile struct {
	Format int      `json:"format"`
	Epoch  uint32   `json:"epoch"`
	Fixed  []uint64 `json:"m_keys"` // newest first
}

func convertKeys[To, From ~uint64](keys []From) (converted []To) {
	for _, key := range keys {
		converted = append(converted, To(key))
	}
	return converted
}

func keysName(port iba.GUID) string { return fmt.Sprintf("heddle-keys-%v.json", port) }

func (k *Keys) fileName() string { return keysName(k.Ring.Local) }

func (k *Keys) read(port iba.GUID) (stored keysFile) {
	k.Files.load(keysName(port), func(file textfile.File) []error {
		// The decoder's own message could quote a key.
		if file.Name != "" && (json.Unmarshal([]byte(file.Text), &stored) != nil || stored.Format != keysFormat) {
			stored = keysFile{}
			return []error{file.Errorf(1, "not a key file of format %d", keysFormat)}
		}
		return nil
	})
	return stored
}

// Follow moves to the epoch that was stored for another port of this subnet, if that is later.
func (k *Keys) Follow(port iba.GUID) {
	if err := k.Advance(k.read(port).Epoch); err != nil {
		k.Files.alarm("keys", err)
	}
}

// Load fills the ring from the stored files and the settings.
func (k *Keys) Load(o *config.Settings) {
	stored := k.read(k.Ring.Local)
	k.Ring.Use(keyring.Scheme{Epoch: stored.Epoch, Former: convertKeys[iba.Key](stored.Fixed)})
	if stored.Format != 0 {
		k.Files.guardRead(k.fileName(), 0o600, stored.format)
	}
	hasKeys := o.MKeyLookup && k.Files.load(portKeysFile, k.Ring.LoadKeys)
	k.Adopt(o)
	hasNeighbors := k.Ring.InPlay() && k.Files.load(neighborsFile, k.Ring.LoadNeighbors)
	scheme := k.Ring.Scheme() // without keys of our own, the files may be another subnet's alone
	if hasKeys && scheme.InUse() {
		k.Files.guardRead(portKeysFile, 0o600, k.Ring.FormatKeys)
	}
	if hasNeighbors && scheme.InUse() {
		k.Files.guardRead(neighborsFile, 0o644, k.Ring.FormatNeighbors)
	}
	k.saved = k.Ring.Version()
}

func (file keysFile) format() []byte {
	content, _ := json.Marshal(file) // numbers only
	return content
}

func (k *Keys) write(s keyring.Scheme) error {
	if err := k.Files.write(k.fileName(), 0o600, keysFile{keysFormat, s.Epoch, convertKeys[uint64](s.Former)}.format); err != nil {
		return fmt.Errorf("cannot save %s: %w", k.fileName(), RootCause(err))
	}
	return nil
}

func (k *Keys) schemeOf(o *config.Settings) keyring.Scheme {
	s := k.Ring.Scheme()
	s.Fixed, s.Secret = o.MKey, nil
	if o.MKeyPerPort {
		s.Fixed, s.Secret = 0, o.KeySeed()
	}
	return s
}

// Differ reports whether the settings have other keys than the ring. It does not wait.
func (k *Keys) Differ(o *config.Settings) bool {
	now, next := k.Ring.Scheme(), k.schemeOf(o)
	return now.Fixed != next.Fixed || !slices.Equal(now.Secret, next.Secret)
}

// Adopt takes the keys from the settings. A new m_key that cannot be recorded
// is used all the same: the options file has it.
func (k *Keys) Adopt(o *config.Settings) {
	s := k.schemeOf(o)
	if former := keyring.Remember(s.Former, s.Fixed); !slices.Equal(former, s.Former) {
		s.Former = former
		k.Files.alarm("keys", k.write(s))
	}
	k.Ring.Use(s)
}

// Advance moves to a later epoch, once that is on disk.
func (k *Keys) Advance(epoch uint32) error {
	s := k.Ring.Scheme()
	if epoch <= s.Epoch {
		return nil
	}
	s.Epoch = epoch
	if err := k.write(s); err != nil {
		return err
	}
	k.Ring.Use(s)
	return nil
}

// WriteNeighbors records the cabling, by which alone a port that hides behind its key can be told.
func (k *Keys) WriteNeighbors() error {
	err := k.Files.write(neighborsFile, 0o644, k.Ring.FormatNeighbors)
	if err != nil {
		err = fmt.Errorf("cannot save %s, so new ports get protection level 1: %w", neighborsFile, RootCause(err))
	}
	k.Files.alarm("neighbors", err)
	return err
}

// Save keeps OpenSM's files up to date, for the way back and for its tools. It does not wait.
func (k *Keys) Save() {
	if version := k.Ring.Version(); version != k.saved {
		k.saved = version
		k.Files.Save(portKeysFile, 0o600, k.Ring.FormatKeys)
		k.Files.Save(neighborsFile, 0o644, k.Ring.FormatNeighbors)
	}
}
