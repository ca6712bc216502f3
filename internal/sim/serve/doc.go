// Package serve offers a simulated network to other processes over ibsim's
// socket protocol, with ibsim's console. One client that stops reading holds up
// nobody else, and one that was killed gives up its place.
package serve
