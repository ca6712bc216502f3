package standin

import (
	"bytes"
	"io"
	"math/rand/v2"
	"testing"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/mad/umad/abi"
)

// split feeds a stream to frames in pieces of random sizes.
func split(stream []byte, seed uint64, each func(frameKind, []byte)) error {
	random, source := rand.New(rand.NewPCG(seed, 0)), bytes.NewReader(stream)
	var f frames
	for {
		if err := f.fill(io.LimitReader(source, 1+random.Int64N(1<<random.IntN(20))).Read); err != nil {
			return err
		}
		for {
			kind, body, err := f.next()
			if err != nil {
				return err
			} else if body == nil {
				break
			}
			each(kind, body)
		}
	}
}

func TestFramesSurviveAnyCuts(t *testing.T) {
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 1))
		var sent, received []byte
		for i := range 30 {
			message := bytes.Repeat([]byte{byte(i)}, iba.HeaderSize+random.IntN(1<<random.IntN(21)))
			sent = appendPacket(sent, &abi.Header{Agent: uint32(i)}, message)
		}
		err := split(sent, seed, func(_ frameKind, body []byte) {
			header, message := splitPacket(body)
			received = appendPacket(received, &header, message)
		})
		if err != io.EOF || !bytes.Equal(sent, received) {
			t.Errorf("seed %d: %d bytes became %d others (%v)", seed, len(sent), len(received), err)
		}
	}
}

func FuzzFrames(f *testing.F) {
	f.Add(appendPacket(appendControl(nil, request{Host: "H-0"}), &abi.Header{}, make([]byte, iba.MADSize)))
	f.Fuzz(func(t *testing.T, stream []byte) {
		split(stream, 0, func(kind frameKind, body []byte) {
			if kind != packetFrame {
				return
			}
			if _, message := splitPacket(body); len(message) < iba.HeaderSize {
				t.Errorf("a packet of %d bytes got through", len(message))
			}
		})
	})
}
