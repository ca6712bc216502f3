// Package design holds the source tree to the rules of docs/architecture.md.
package design
