package config

import (
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/textfile"
)

// SecretSize is the length of a generated secret. Half of that is the least accepted.
const SecretSize = 32

// GUIDList is a list of GUIDs between commas. Nil is unset, and "0" a list that names nobody.
type GUIDList []iba.GUID

// UnmarshalText reads the list.
func (l *GUIDList) UnmarshalText(text []byte) error {
	*l = nil
	for word := range strings.SplitSeq(string(text), ",") {
		guid, err := textfile.Number(strings.TrimSpace(word), 0, math.MaxUint64)
		if err != nil {
			return err
		}
		*l = append(*l, iba.GUID(guid))
	}
	return nil
}

func (l GUIDList) String() string {
	words := make([]string, len(l))
	for i, guid := range l {
		words[i] = guid.String()
	}
	return strings.Join(words, ",")
}

// KeySeed is what per-port M_Keys are derived from: the secret or, as with NVIDIA's SM, m_key.
func (s *Settings) KeySeed() []byte {
	if s.Secret != nil {
		return s.Secret
	}
	return binary.BigEndian.AppendUint64(nil, uint64(s.MKey))
}

func (l *loader) loadSecret() error {
	if l.MKeyPerPort {
		// At level 0 any host could read any port's key.
		l.MKeyProtectionLevel = max(l.MKeyProtectionLevel, 1)
		if l.KeySecretFile == "" && (l.MKey == 0 || l.MKey == math.MaxUint64) {
			return errors.New("m_key_per_port needs key_secret_file, which 'heddle keygen' makes, or an m_key to derive the keys from")
		}
	}
	if l.KeySecretFile == "" {
		return nil
	}
	file, _, err := l.read(l.KeySecretFile, "", true, 1<<20)
	if err != nil {
		return fmt.Errorf("key secret: %w", err)
	}
	if err := textfile.CheckPrivate(file.Name); err != nil {
		return err
	}
	for line, words := range file.Entries() {
		secret, err := hex.DecodeString(words[0])
		if err != nil || len(words) > 1 || len(secret) < SecretSize/2 || l.Secret != nil {
			return file.Errorf(line, "want one secret, of at least %d hexadecimal digits", SecretSize)
		}
		l.Secret = secret
	}
	if l.Secret == nil {
		return fmt.Errorf("%s: there is no secret in it", file.Name)
	}
	return nil
}
