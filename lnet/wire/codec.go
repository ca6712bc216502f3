// Package wire lets each LNet structure state its layout once, as a method
// that names its fields in order. The same method then encodes, decodes and
// explains the structure. Decoding never panics and never reads past its input.
package wire

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"
	"strconv"
)

// ErrShort says that the input ended inside a field.
var ErrShort = errors.New("cut short")

// Field explains some bytes.
type Field struct {
	Offset int    `json:"offset"`
	Size   int    `json:"size"`
	Name   string `json:"name"`
	Value  string `json:"value"`
}

// Codec walks a layout. After its first error it does nothing more.
type Codec struct {
	// BigEndian is the order of integers. Magic sets it when decoding.
	BigEndian bool
	// Fields is what an Explainer has seen so far.
	Fields []Field

	buf        []byte
	pos        int
	encoding   bool
	explaining bool
	err        error
}

// Encoder appends to dst.
func Encoder(dst []byte) Codec { return Codec{buf: dst, pos: len(dst), encoding: true} }

// Decoder reads b.
func Decoder(b []byte) Codec { return Codec{buf: b} }

// Explainer reads b and records each field.
func Explainer(b []byte) Codec { return Codec{buf: b, explaining: true} }

// Encoding reports whether fields go to the bytes rather than come from them.
func (c *Codec) Encoding() bool { return c.encoding }

// Bytes returns what has been walked.
func (c *Codec) Bytes() []byte { return c.buf[:c.pos] }

// Left counts the input not yet walked.
func (c *Codec) Left() int { return len(c.buf) - c.pos }

// Err returns the first error.
func (c *Codec) Err() error { return c.err }

// Failf stops the walk, unless it has stopped already.
func (c *Codec) Failf(format string, args ...any) {
	if c.err == nil {
		c.err = fmt.Errorf(format, args...)
	}
}

// Take returns the next n bytes, zeroed when encoding, or nil after an error.
// The caller describes them with Note.
func (c *Codec) Take(n int) []byte {
	switch {
	case c.err != nil:
		return nil
	case c.encoding:
		c.buf = append(c.buf, make([]byte, n)...)
	case n < 0 || n > c.Left():
		c.err = ErrShort
		return nil
	}
	c.pos += n
	return c.buf[c.pos-n : c.pos]
}

// Note describes the last size bytes. It costs nothing unless c is explaining.
func Note[T any](c *Codec, name string, size int, value T) {
	if c.explaining && c.err == nil && size > 0 {
		c.Fields = append(c.Fields, Field{c.pos - size, size, name, fmt.Sprint(value)})
	}
}

// Pad walks n bytes that carry no meaning.
func (c *Codec) Pad(name string, n int) {
	c.Take(n)
	Note(c, name, n, "")
}

// Magic walks a constant whose byte order gives that of the later fields.
func (c *Codec) Magic(want uint32) {
	got := uint32(c.Integer(4, uint64(want)))
	if got == bits.ReverseBytes32(want) {
		c.BigEndian = !c.BigEndian
	} else if got != want {
		c.Failf("magic is %#x, want %#x", got, want)
	}
	Note(c, "magic", 4, Hex(want))
}

// Text walks a string in a field of n bytes that ends with a zero.
func (c *Codec) Text(name string, n int, s *string) {
	b := c.Take(n)
	if b == nil {
		return
	}
	if c.encoding {
		copy(b[:n-1], *s)
		return
	}
	b, _, _ = bytes.Cut(b, []byte{0})
	*s = string(b)
	Note(c, name, n, strconv.QuoteToASCII(*s))
}

// U8 walks one byte.
func U8[T ~uint8](c *Codec, name string, p *T) { unsigned(c, name, 1, p) }

// U16 walks two bytes.
func U16[T ~uint16](c *Codec, name string, p *T) { unsigned(c, name, 2, p) }

// U32 walks four bytes.
func U32[T ~uint32](c *Codec, name string, p *T) { unsigned(c, name, 4, p) }

// U64 walks eight bytes.
func U64[T ~uint64](c *Codec, name string, p *T) { unsigned(c, name, 8, p) }

func unsigned[T ~uint8 | ~uint16 | ~uint32 | ~uint64](c *Codec, name string, size int, p *T) {
	v := c.Integer(size, uint64(*p))
	if !c.encoding {
		*p = T(v)
		Note(c, name, size, *p)
	}
}

// Integer writes v in 1, 2, 4 or 8 bytes, or reads its replacement. The caller
// describes it with Note.
func (c *Codec) Integer(size int, v uint64) uint64 {
	b := c.Take(size)
	if b == nil {
		return 0
	}
	if c.encoding {
		store(b, c.reorder(size, v))
		return v
	}
	return c.reorder(size, load(b))
}

func store(b []byte, v uint64) {
	switch len(b) {
	case 8:
		binary.LittleEndian.PutUint64(b, v)
	case 4:
		binary.LittleEndian.PutUint32(b, uint32(v))
	case 2:
		binary.LittleEndian.PutUint16(b, uint16(v))
	default:
		b[0] = byte(v)
	}
}

func load(b []byte) uint64 {
	switch len(b) {
	case 8:
		return binary.LittleEndian.Uint64(b)
	case 4:
		return uint64(binary.LittleEndian.Uint32(b))
	case 2:
		return uint64(binary.LittleEndian.Uint16(b))
	}
	return uint64(b[0])
}

func (c *Codec) reorder(size int, v uint64) uint64 {
	if c.BigEndian {
		return bits.ReverseBytes64(v) >> (64 - 8*size)
	}
	return v
}

// Hex is an integer that is explained in hexadecimal.
type Hex uint64

func (h Hex) String() string { return "0x" + strconv.FormatUint(uint64(h), 16) }
