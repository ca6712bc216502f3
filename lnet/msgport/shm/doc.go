// Package shm is a message port between the processes of one user on one Linux
// host, over shared memory.
//
// Each port has an arena, which its peers map for reading, and for each peer a
// ring of small messages. A Unix socket hands those over, wakes a sleeping
// receiver, and shows at once when a peer has died. Memory from Port.Alloc is
// read in place. Any other is read from the owner's address space where the kernel
// allows it, and is otherwise copied to the arena when it is registered.
package shm
