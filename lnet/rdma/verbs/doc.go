// Package verbs is an rdma.Stack on rdma-core's libibverbs and librdmacm, and so
// on every adapter that they drive. It loads them when it is opened, and needs no
// C compiler or headers. A program that imports it is linked dynamically.
package verbs
