package order

import "testing"

func TestDifferingFindsEachEntryAlone(t *testing.T) {
	for e := range blockSize {
		for port := 1; port < 256; port++ {
			var a, b Ports
			b[e] = uint8(port)
			if got := differing(&a, &b); got != 1<<e {
				t.Fatalf("port %d in entry %d gives %#x", port, e, got)
			}
		}
	}
}
