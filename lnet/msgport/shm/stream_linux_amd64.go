package shm

// streamChunk copies past the cache. dst must begin on a cache line.
//
//go:noescape
func streamChunk(dst, src *[chunkSize]byte)
