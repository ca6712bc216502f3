//go:build !amd64

package shm

// streamChunk is a plain copy where we have no streaming stores.
func streamChunk(dst, src *[chunkSize]byte) { copy(dst[:], src[:]) }
