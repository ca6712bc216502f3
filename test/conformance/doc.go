// Package conformance holds one test of Linux's umad interface, made of plain
// system calls. "go test" runs it under "heddle sim exec", and test/kernel/run
// runs the same test on the real kernel, which so judges the stand-in.
package conformance
