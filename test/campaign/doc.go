// Package campaign puts whole managers through seeded mixtures of every kind of
// fault on the simulator, and judges them by what the devices then hold. It has
// only tests; docs/testing.md says how to run and replay them.
package campaign
