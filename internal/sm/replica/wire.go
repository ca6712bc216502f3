package replica

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"errors"

	"github.com/heddle-fabric/heddle/iba"
)

// Class is the vendor class that copies travel in. The first range needs no
// OUI, and Mellanox's devices use its lower numbers.
const Class = iba.ClassVendor1Last

// Version is the class version, and numbers the layout of chunks and records.
const Version = 2

// A Stream is one of the sets of records that a manager sends, each in its own order. It is the attribute of their MADs.
type Stream iba.AttributeID

// The streams. Tables are bulky, and must hold up no acknowledgement that waits for State.
const (
	State  Stream = 0x4844
	Tables Stream = 0x4845
)

// A chunk is the data of one MAD, and part of a frame. A frame is a list of
// records, which takes effect whole. An answer is the same without its payload.
type chunk struct {
	From, To iba.GUID
	// Session is chosen by the receiver, so that nothing can be replayed. In a
	// refusal it is the one that the receiver offers.
	Session      uint64
	Frame        uint32 // counts from 0 in a session; frame 0 starts a new copy
	Index, Count uint16
	Complete     bool // with this frame the copy has all that the sender had at the start
	Length       uint8
	Payload      [payloadSize]byte
}

const (
	tagSize     = 16
	payloadSize = iba.MADSize - iba.HeaderSize - 34 - tagSize
	// frameSize is where a frame is cut, after the record that crosses it.
	frameSize = 32 << 10
	// MaxValue is the size limit of a key and its value together.
	MaxValue  = 32 << 10
	maxChunks = (frameSize+MaxValue+8)/payloadSize + 1
)

// statusNewSession refuses a chunk that is of no current session.
const statusNewSession iba.Status = 0x0100

// tag authenticates a chunk with the parts of its header that no transport changes.
func tag(key []byte, h *iba.Header, body []byte) []byte {
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte{byte(h.Method), byte(h.Status >> 8), byte(h.Status)})
	mac.Write(body)
	if Stream(h.Attribute) == Tables { // so that a chunk is good for one stream only
		mac.Write([]byte("tables"))
	}
	return mac.Sum(nil)[:tagSize]
}

func seal(key []byte, h iba.Header, c *chunk) []byte {
	h.BaseVersion, h.Class, h.ClassVersion = iba.BaseVersion, Class, Version
	wire, _ := binary.Append(h.Append(make([]byte, 0, iba.MADSize)), binary.BigEndian, c) // a chunk has a fixed size
	return append(wire, tag(key, &h, wire[iba.HeaderSize:])...)
}

// ErrForged is the error of a MAD that was not made with our key.
var ErrForged = errors.New("it does not have our secret or SM_Key")

func unseal(key, wire []byte) (h iba.Header, c chunk, err error) {
	if len(wire) < iba.MADSize || h.Decode(wire) != nil || h.ClassVersion != Version || Stream(h.Attribute) != State && Stream(h.Attribute) != Tables {
		return h, c, errors.New("it speaks another version")
	}
	body := wire[iba.HeaderSize : iba.MADSize-tagSize]
	if !hmac.Equal(tag(key, &h, body), wire[iba.MADSize-tagSize:iba.MADSize]) {
		return h, c, ErrForged
	}
	_, err = binary.Decode(body, binary.BigEndian, &c)
	if err == nil && (c.Length > payloadSize || c.Index >= c.Count || c.Count > maxChunks) {
		err = errors.New("it sends a chunk beyond the limits")
	}
	return h, c, err
}

// A Record is a key and its value. An empty value deletes the key.
type Record struct{ Key, Value string }

func appendRecord(frame []byte, r Record) []byte {
	for _, field := range [...]string{r.Key, r.Value} {
		frame = append(binary.BigEndian.AppendUint16(frame, uint16(len(field))), field...)
	}
	return frame
}

func parseFrame(frame []byte) (records []Record, err error) {
	for len(frame) > 0 {
		var fields [2]string
		for i := range fields {
			if len(frame) < 2 || len(frame) < 2+int(binary.BigEndian.Uint16(frame)) {
				return nil, errors.New("a record is cut off")
			}
			end := 2 + int(binary.BigEndian.Uint16(frame))
			fields[i], frame = string(frame[2:end]), frame[end:]
		}
		records = append(records, Record{fields[0], fields[1]})
	}
	return records, nil
}
