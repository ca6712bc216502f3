// Package administration tests the SA against OpenSM's test suite, and against OpenSM itself.
package administration
