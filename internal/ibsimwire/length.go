package ibsimwire

import "github.com/heddle-fabric/heddle/iba"

// Message is the part of the MAD that its sender wrote. Only that tells the
// receiver of a short RMPP message how many records it has.
func (d *Datagram) Message() []byte {
	if length := be.Uint64(d[24:]); length >= iba.HeaderSize && length < iba.MADSize {
		return d.MAD()[:length]
	}
	return d.MAD()
}

// SetLength says how much of the MAD is the message.
func (d *Datagram) SetLength(bytes int) { be.PutUint64(d[24:], uint64(min(bytes, iba.MADSize))) }
