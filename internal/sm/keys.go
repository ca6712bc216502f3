package sm

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/sm/keyring"
	"github.com/heddle-fabric/heddle/internal/sm/replica"
	"github.com/heddle-fabric/heddle/internal/smp"
	"github.com/heddle-fabric/heddle/internal/subnet"
	"github.com/heddle-fabric/heddle/internal/textfile"
)

const (
	portKeysFile  = "guid2mkey"
	neighborsFile = "neighbors"
	keysFormat    = 1
)

// keyFiles orders the changes to the keyring's scheme with their writing.
type keyFiles struct {
	mu       sync.Mutex
	saved    uint64 // the keyring's version in OpenSM's two files
	rotating sync.Mutex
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

func (m *Manager) keysFileName() string { return fmt.Sprintf("heddle-keys-%v.json", m.cfg.Port.GUID()) }

func (m *Manager) loadKeys() {
	m.files.load(m.keysFileName(), func(file textfile.File) []error {
		var stored keysFile
		if file.Name == "" {
			return nil
		}
		// The decoder's own message could quote a key.
		if json.Unmarshal([]byte(file.Text), &stored) != nil || stored.Format != keysFormat {
			return []error{file.Errorf(1, "not a key file of format %d", keysFormat)}
		}
		m.keys.Use(keyring.Scheme{Epoch: stored.Epoch, Former: convertKeys[iba.Key](stored.Fixed)})
		return nil
	})
	if m.Settings().MKeyLookup {
		m.files.load(portKeysFile, m.keys.LoadKeys)
	}
	m.adoptKeys()
	if m.keys.InPlay() {
		m.files.load(neighborsFile, m.keys.LoadNeighbors)
	}
	m.keyFiles.saved = m.keys.Version()
}

func (m *Manager) writeKeys(s keyring.Scheme) error {
	content, _ := json.Marshal(keysFile{keysFormat, s.Epoch, convertKeys[uint64](s.Former)}) // numbers only
	if err := m.files.write(m.keysFileName(), 0o600, content); err != nil {
		return fmt.Errorf("cannot save %s: %w", m.keysFileName(), rootCause(err))
	}
	return nil
}

// adoptKeys takes the keys from the settings. A new m_key that cannot be recorded
// is used all the same: the options file has it.
func (m *Manager) adoptKeys() {
	m.keyFiles.mu.Lock()
	defer m.keyFiles.mu.Unlock()
	o, s := m.Settings(), m.keys.Scheme()
	if s.Fixed, s.Secret = o.MKey, nil; o.MKeyPerPort {
		s.Fixed, s.Secret = 0, o.KeySeed()
	}
	if former := keyring.Remember(s.Former, s.Fixed); !slices.Equal(former, s.Former) {
		if s.Former = former; !o.DryRun {
			m.alarm("keys", m.writeKeys(s))
		}
	}
	m.keys.Use(s)
}

// advanceEpoch moves to a later epoch, once that is on disk.
func (m *Manager) advanceEpoch(epoch uint32) error {
	m.keyFiles.mu.Lock()
	defer m.keyFiles.mu.Unlock()
	s := m.keys.Scheme()
	if epoch <= s.Epoch {
		return nil
	}
	s.Epoch = epoch
	if err := m.writeKeys(s); err != nil {
		return err
	}
	m.keys.Use(s)
	m.replan()
	return nil
}

// RotateKeys gives every port a new M_Key, and returns the new epoch. Each other
// manager must first confirm that it could find the new keys.
func (m *Manager) RotateKeys(ctx context.Context) (epoch uint32, err error) {
	m.keyFiles.rotating.Lock()
	defer m.keyFiles.rotating.Unlock()
	switch {
	case !m.Settings().MKeyPerPort:
		return 0, subnet.Refusal{Cause: errors.New("rotation needs m_key_per_port; otherwise change m_key on each manager, and reload")}
	case !m.Status().Up:
		return 0, subnet.Refusal{Cause: errors.New("only a master with the subnet up rotates keys")}
	}
	epoch = m.keys.Scheme().Epoch + 1
	var confirmed []iba.GUID
	if o := m.currentOffer(false); o != nil {
		o.Put(replica.Record{Key: rotationRecord}, replica.Record{Key: rotationRecord, Value: fmt.Sprint(epoch)})
		confirmed = o.Await(ctx)
	}
	for _, p := range m.allPeers() {
		if m.isTrusted(p.guid) && !slices.Contains(confirmed, p.guid) {
			return 0, subnet.Refusal{Cause: fmt.Errorf("%s has not confirmed epoch %d, and would be locked out", m.nameOfPeer(p.guid), epoch)}
		}
	}
	if err := m.advanceEpoch(epoch); err != nil {
		return 0, err
	}
	m.log.Info(fmt.Sprintf("rotating the M_Keys to epoch %d", epoch), "event", "keys_rotated")
	m.shareChanges(ctx)
	return epoch, m.Sync(ctx)
}

func (m *Manager) isTrusted(guid iba.GUID) bool {
	m.elector.mu.Lock()
	defer m.elector.mu.Unlock()
	_, ok := m.elector.machine.Peer(guid)
	return ok
}

// needsNeighbors reports whether a port's key has to be known before the port
// will say who it is, which only the cabling can then tell.
func (m *Manager) needsNeighbors() bool {
	return m.Settings().MKeyPerPort && m.Settings().MKeyProtectionLevel > 1
}

func (m *Manager) writeNeighbors() error {
	if err := m.files.write(neighborsFile, 0o644, m.keys.FormatNeighbors()); err != nil {
		return fmt.Errorf("cannot save %s, so new ports get protection level 1: %w", neighborsFile, rootCause(err))
	}
	return nil
}

// prepareKeys comes before keys are written. It makes every port due after a
// rotation, and records the cabling that will be needed to get past the keys.
func (t *term) prepareKeys() {
	scheme := t.keys.Scheme()
	if scheme.Epoch != t.epoch {
		for _, i := range t.everyNode() {
			t.due.nodes[i] = true
		}
		t.epoch = scheme.Epoch
	}
	if !scheme.InUse() {
		return
	}
	links, version := map[smp.Hop]smp.Hop{}, t.keys.Version()
	hop := func(r fabric.PortRef) smp.Hop { return smp.Hop{GUID: t.f.Port(t.f.EndPort(r)).GUID, Port: r.Num} }
	for i := range t.due.nodes {
		for num, p := range t.f.Nodes[i].Ports {
			if p.Peer.Valid() {
				near := hop(fabric.PortRef{Node: i, Num: uint8(num)})
				links[near], links[hop(p.Peer)] = hop(p.Peer), near
			}
		}
	}
	if t.keys.Meet(links); t.needsNeighbors() && (t.keys.Version() != version || t.ports.Unrecorded) {
		err := t.writeNeighbors()
		t.alarm("neighbors", err)
		t.ports.Unrecorded = err != nil
		t.shareChanges(t.ctx)
	}
}

// saveKeys keeps OpenSM's files up to date, for the way back and for its tools.
func (m *Manager) saveKeys() {
	if version := m.keys.Version(); version != m.keyFiles.saved {
		m.keyFiles.saved = version
		m.files.save(portKeysFile, 0o600, m.keys.FormatKeys)
		m.files.save(neighborsFile, 0o644, m.keys.FormatNeighbors)
	}
}
