package iba

// Undeclared are the bits of an attribute that its layout leaves out. A later
// specification or a vendor may have given them a meaning, so a Set carries them as they were read.
type Undeclared [SMPDataSize]byte

// A Layout is a pointer to one of this package's attributes.
type Layout interface{ Append([]byte) []byte }

// UndeclaredIn returns the bits of data that were lost when it was decoded into value.
func UndeclaredIn(data []byte, value Layout) (rest Undeclared) {
	value.Append(rest[:0])
	for i := range min(len(data), len(rest)) {
		rest[i] ^= data[i]
	}
	return rest
}

// Around returns the wire form of value, with the undeclared bits.
func (u *Undeclared) Around(value Layout) (data [SMPDataSize]byte) {
	value.Append(data[:0])
	for i := range data {
		data[i] |= u[i]
	}
	return data
}
