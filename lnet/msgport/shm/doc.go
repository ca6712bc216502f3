// Package shm is a message port between the processes of one user on one Linux
// host, over shared memory.
//
// Each port has an arena, which its peers map for reading, and for each peer a
// ring of small messages. A Unix socket hands those over, wakes a sleeping
// receiver, and shows at once when a peer has died. Memory from Port.Alloc is
// read in place. Any other is copied to the arena while the receiver copies it out.
// If the sender falls behind, the receiver reads the rest from its address space;
// where the kernel forbids that, the sender copies all of it first.
package shm
