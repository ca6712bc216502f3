// Package rehearsal tests "heddle sim exec" with programs that we did not write,
// and heddle's umad transport under it.
package rehearsal
