// Package keyring knows which M_Key each port is to hold, and which to try on a
// port that may hold an older one. A key is either the site's one m_key, or is
// derived from a secret, an epoch and the port's GUID. It does no I/O.
package keyring

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"iter"
	"maps"
	"slices"
	"sync"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/smp"
)

const (
	// olderEpochs is how many rotations a port may sleep through, with no record of
	// its key, before it has to wait for its lease.
	olderEpochs = 4
	// keptKeys bounds the former m_keys that are tried, and the unplugged ports.
	keptKeys = 8
)

// A Scheme says what the keys are to be.
type Scheme struct {
	Fixed  iba.Key // for all ports, where there is no secret
	Secret []byte
	Epoch  uint32
	Former []iba.Key // fixed keys that ports may still hold, newest first
}

// InUse reports whether ports are to have keys.
func (s *Scheme) InUse() bool { return s.Fixed != 0 || s.Secret != nil }

// Remember returns Former with a key at its front.
func Remember(former []iba.Key, key iba.Key) []iba.Key {
	if key == 0 {
		return former
	}
	former = slices.Insert(slices.DeleteFunc(slices.Clone(former), func(k iba.Key) bool { return k == key }), 0, key)
	return former[:min(len(former), keptKeys)]
}

func (s *Scheme) derive(guid iba.GUID, epoch uint32) iba.Key {
	mac := hmac.New(sha256.New, s.Secret)
	mac.Write(binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint64([]byte("M_Key"), uint64(guid)), epoch))
	return iba.Key(max(binary.BigEndian.Uint64(mac.Sum(nil)), 1))
}

func (s *Scheme) wanted(guid iba.GUID) iba.Key {
	if s.Secret != nil {
		return s.derive(guid, s.Epoch)
	}
	return s.Fixed
}

// A Ring implements smp.Keyring for any number of goroutines. The zero value has no keys.
type Ring struct {
	// Local is our own port. It is set before the ring is used.
	Local iba.GUID

	mu        sync.RWMutex
	scheme    Scheme
	held      map[iba.GUID]iba.Key // other than 0
	neighbors map[smp.Hop]smp.Hop
	unplugged []iba.GUID // newest first
	guesses   int        // how many Guess has made
	version   uint64
}

// Use changes the scheme.
func (r *Ring) Use(s Scheme) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.scheme = s
}

// Scheme returns the one in use.
func (r *Ring) Scheme() Scheme {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return r.scheme
}

// Wanted is the key that a port is to hold.
func (r *Ring) Wanted(guid iba.GUID) iba.Key {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return r.scheme.wanted(guid)
}

// Holds records a port's key.
func (r *Ring) Holds(guid iba.GUID, key iba.Key) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.held[guid] == key || guid == 0 {
		return
	}
	if r.held == nil {
		r.held = map[iba.GUID]iba.Key{}
	}
	r.held[guid] = key
	if key == 0 {
		delete(r.held, guid)
	}
	r.version++
}

// InPlay reports whether any port may hold a key, or is to.
func (r *Ring) InPlay() bool {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return r.inPlay()
}

func (r *Ring) inPlay() bool { return r.scheme.InUse() || len(r.held)+len(r.scheme.Former) > 0 }

// Key returns the n-th key to try on a port, the likeliest first.
func (r *Ring) Key(guid iba.GUID, via smp.Hop, n int) (iba.Key, bool) {
	r.mu.RLock()
	defer r.mu.RUnlock()
	if !r.inPlay() {
		return 0, n == 0
	}
	var seen []iba.Key
	for key := range r.candidates(guid, via) {
		if key != 0 && !slices.Contains(seen, key) {
			if len(seen) == n {
				return key, true
			}
			seen = append(seen, key)
		}
	}
	return 0, n == 0 // a port without a key takes any
}

// Candidates lists the keys that Key gives for a known port. It is never empty.
func (r *Ring) Candidates(guid iba.GUID) (keys []iba.Key) {
	r.mu.RLock()
	defer r.mu.RUnlock()
	for key := range r.candidates(guid, smp.Hop{}) {
		if key != 0 && !slices.Contains(keys, key) {
			keys = append(keys, key)
		}
	}
	if keys == nil {
		return []iba.Key{0}
	}
	return keys
}

func (r *Ring) candidates(guid iba.GUID, via smp.Hop) iter.Seq[iba.Key] {
	s, beyond := &r.scheme, via != smp.Hop{}
	if beyond {
		guid = r.neighbors[via].GUID
	} else if guid == 0 {
		guid = r.Local
	}
	return func(yield func(iba.Key) bool) {
		more := yield(r.held[guid])
		try := func(key iba.Key) { more = more && yield(key) }
		if s.Secret != nil && guid != 0 && more {
			// The next epoch covers a rotation that began while we were away.
			for _, epoch := range []uint32{s.Epoch, s.Epoch - 1, s.Epoch + 1} {
				if more && epoch <= s.Epoch+1 {
					try(s.derive(guid, epoch))
				}
			}
			for age := uint32(2); more && age <= min(s.Epoch, olderEpochs); age++ {
				try(s.derive(guid, s.Epoch-age))
			}
		}
		try(s.Fixed)
		for _, key := range s.Former {
			try(key)
		}
		for i := 0; beyond && i < len(r.unplugged); i++ { // its cable may have been moved here
			try(r.held[r.unplugged[i]])
			try(s.wanted(r.unplugged[i]))
		}
	}
}

// Opens reports whether key is one that our own port has, or is about to have.
// Any key opens a port that is to have none.
func (r *Ring) Opens(key iba.Key) bool {
	r.mu.RLock()
	defer r.mu.RUnlock()
	s := &r.scheme
	return !s.InUse() || key != 0 && (key == r.held[r.Local] || key == s.wanted(r.Local) || s.Secret != nil && key == s.derive(r.Local, s.Epoch+1))
}

// Meet records the cables in links, by both of their ends. Others stay known.
func (r *Ring) Meet(links map[smp.Hop]smp.Hop) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.neighbors == nil {
		r.neighbors = map[smp.Hop]smp.Hop{}
	}
	for near, far := range links {
		if r.neighbors[near] != far {
			r.neighbors[near] = far
			r.version++
		}
	}
}

// Unplugged notes a port that may turn up on another cable.
func (r *Ring) Unplugged(guid iba.GUID) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if (r.held[guid] != 0 || r.scheme.Secret != nil) && !slices.Contains(r.unplugged, guid) {
		r.unplugged = slices.Insert(r.unplugged[:min(len(r.unplugged), keptKeys-1)], 0, guid)
	}
}

// Guess is for a silent port, which may be a known one on another cable. Each call
// has the keys of a few more of the ports that missing picks tried there.
func (r *Ring) Guess(missing func(guid iba.GUID, cables int) bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	cables := map[iba.GUID]int{}
	for near := range r.neighbors {
		cables[near.GUID]++
	}
	maps.DeleteFunc(cables, func(guid iba.GUID, n int) bool { return !missing(guid, n) })
	all := slices.Sorted(maps.Keys(cables))
	r.unplugged = nil
	for range min(len(all), keptKeys) {
		r.unplugged, r.guesses = append(r.unplugged, all[r.guesses%len(all)]), r.guesses+1
	}
}

// Version changes whenever Known does.
func (r *Ring) Version() uint64 {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return r.version
}

// Known returns copies of the ports' keys and of the cables.
func (r *Ring) Known() (map[iba.GUID]iba.Key, map[smp.Hop]smp.Hop) {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return maps.Clone(r.held), maps.Clone(r.neighbors)
}
