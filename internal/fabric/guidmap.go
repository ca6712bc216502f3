package fabric

import (
	"maps"

	"github.com/heddle-fabric/heddle/iba"
)

const shardBits = 8

// A GUIDMap is a map whose copies share most of their memory, so that a change after each copy stays cheap. The zero value is empty.
type GUIDMap[V any] struct {
	shards *[1 << shardBits]map[iba.GUID]V
	owned  *[1 << shardBits]bool // nil while all is shared
	size   int
}

// shardOf mixes the bits, since GUIDs are given out in rows.
func shardOf(guid iba.GUID) uint64 { return uint64(guid) * 0x9e3779b97f4a7c15 >> (64 - shardBits) }

// Get returns the value for a GUID, or the zero value.
func (m *GUIDMap[V]) Get(guid iba.GUID) (value V) {
	if m.size == 0 {
		return value
	}
	return m.shards[shardOf(guid)][guid]
}

// Len is the number of GUIDs.
func (m *GUIDMap[V]) Len() int { return m.size }

// Clone returns an independent copy. One that is never edited may be read, and cloned again, from any goroutine.
func (m *GUIDMap[V]) Clone() GUIDMap[V] {
	if m.owned != nil {
		m.owned = nil
	}
	return *m
}

func (m *GUIDMap[V]) edit(guid iba.GUID, change func(map[iba.GUID]V)) {
	if m.owned == nil {
		shards := new([1 << shardBits]map[iba.GUID]V)
		if m.shards != nil {
			*shards = *m.shards
		}
		m.shards, m.owned = shards, new([1 << shardBits]bool)
	}
	i := shardOf(guid)
	if !m.owned[i] {
		shard := make(map[iba.GUID]V, len(m.shards[i])+1)
		maps.Copy(shard, m.shards[i])
		m.shards[i], m.owned[i] = shard, true
	}
	m.size -= len(m.shards[i])
	change(m.shards[i])
	m.size += len(m.shards[i])
}

// Set adds or replaces a value.
func (m *GUIDMap[V]) Set(guid iba.GUID, value V) {
	m.edit(guid, func(shard map[iba.GUID]V) { shard[guid] = value })
}

// Delete removes a GUID.
func (m *GUIDMap[V]) Delete(guid iba.GUID) {
	m.edit(guid, func(shard map[iba.GUID]V) { delete(shard, guid) })
}
