// Package lnet speaks LNet, Lustre's message layer, without a kernel module.
//
// A [Node] owns one [Driver] for each network interface. It offers memory to
// other nodes with [Node.Attach], and reaches theirs with [Node.Put] and
// [Node.Get]. Each of those calls completes exactly once, by returning, and
// never touches the caller's buffers afterwards. Messages are not ordered.
//
// A node sends through LNet routers but is never one, and it never pushes its
// own interfaces into another node's peer table.
package lnet
