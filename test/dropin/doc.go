// Package dropin tests that heddle can take OpenSM's place: the same files give
// the same tables and paths, and either takes over from the other unnoticed.
package dropin
