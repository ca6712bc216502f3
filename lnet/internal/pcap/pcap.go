// Package pcap reads the TCP and UDP in a pcap or pcapng file. gopacket does
// that too, but its tables would cost every heddle command time at its start and
// the subnet manager megabytes of memory. The tests compare the two.
package pcap

import (
	"bufio"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"
)

// maxRecord bounds a packet or block. Even with segmentation offload, a packet has under 1 MiB.
const maxRecord = 16 << 20

// A Packet is one captured frame.
type Packet struct {
	Time time.Time
	Link LinkType
	Data []byte // valid until the next is read
}

// A Reader reads a file of either format.
type Reader struct {
	file   io.Reader
	order  binary.ByteOrder
	buffer []byte
	next   func() (Packet, error)
	// A pcap file has one interface, and a pcapng section as many as it describes.
	interfaces []networkInterface
}

type networkInterface struct {
	link           LinkType
	ticksPerSecond uint64
	epoch          int64
	snapLength     uint32 // 0 for no limit
}

// NewReader reads the start of a file, which may be compressed with gzip.
func NewReader(file io.Reader) (*Reader, error) {
	buffered := bufio.NewReaderSize(file, 1<<16)
	if magic, _ := buffered.Peek(2); string(magic) == "\x1f\x8b" {
		unpacked, err := gzip.NewReader(buffered)
		if err != nil {
			return nil, err
		}
		buffered = bufio.NewReaderSize(unpacked, 1<<16)
	}
	r := &Reader{file: buffered, order: binary.LittleEndian}
	if magic, _ := buffered.Peek(4); len(magic) == 4 && r.order.Uint32(magic) == sectionBlock {
		r.next = r.nextInBlocks
		_, _, err := r.readBlock()
		return r, err
	}
	r.next = r.nextRecord
	return r, r.readFileHeader()
}

// Next returns io.EOF after the last packet, and io.ErrUnexpectedEOF if the file ends inside one.
func (r *Reader) Next() (Packet, error) { return r.next() }

// read returns bytes that stay valid until it is called again.
func (r *Reader) read(size uint32) ([]byte, error) {
	if size > maxRecord {
		return nil, fmt.Errorf("a record of %d bytes is over the limit of %d", size, maxRecord)
	}
	r.buffer = slices.Grow(r.buffer[:0], int(size))[:size]
	_, err := io.ReadFull(r.file, r.buffer)
	return r.buffer, err
}

// readRest is read where a record has begun.
func (r *Reader) readRest(size uint32) ([]byte, error) {
	data, err := r.read(size)
	if err == io.EOF {
		err = io.ErrUnexpectedEOF
	}
	return data, err
}

// adoptOrder finds the byte order in which b starts with magic.
func (r *Reader) adoptOrder(b []byte, magic uint32) bool {
	for _, order := range []binary.ByteOrder{binary.LittleEndian, binary.BigEndian} {
		if order.Uint32(b) == magic {
			r.order = order
			return true
		}
	}
	return false
}

func (r *Reader) readFileHeader() error {
	const size, microsecondMagic, nanosecondMagic = 24, 0xa1b2c3d4, 0xa1b23c4d
	header, err := r.readRest(size)
	if err != nil {
		return err
	}
	var only networkInterface
	switch {
	case r.adoptOrder(header, microsecondMagic):
		only.ticksPerSecond = 1e6
	case r.adoptOrder(header, nanosecondMagic):
		only.ticksPerSecond = 1e9
	default:
		return errors.New("it does not start with their magic numbers")
	}
	only.link = LinkType(r.order.Uint32(header[20:])) // the upper half describes the checksum
	r.interfaces = []networkInterface{only}
	return nil
}

func (r *Reader) nextRecord() (Packet, error) {
	const headerSize = 16
	header, err := r.read(headerSize)
	if err != nil {
		return Packet{}, err
	}
	from := r.interfaces[0]
	ticks := uint64(r.order.Uint32(header))*from.ticksPerSecond + uint64(r.order.Uint32(header[4:]))
	data, err := r.readRest(r.order.Uint32(header[8:]))
	return from.packet(ticks, data), err
}

func (i networkInterface) packet(ticks uint64, data []byte) Packet {
	nanoseconds := float64(ticks%i.ticksPerSecond) * (1e9 / float64(i.ticksPerSecond))
	return Packet{time.Unix(i.epoch+int64(ticks/i.ticksPerSecond), int64(nanoseconds)).UTC(), i.link, data}
}
