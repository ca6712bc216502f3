package abi

import (
	"bytes"
	"encoding/hex"
	"strings"
	"testing"
	"unsafe"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/mad"
)

// An ioctl's number holds the size of its argument.
func TestRegistrationsHaveTheKernelsSizes(t *testing.T) {
	for command, size := range map[uint32]uintptr{RegisterAgent: unsafe.Sizeof(Registration{}), RegisterAgent2: unsafe.Sizeof(Registration2{})} {
		if want := uintptr(command >> 16 & 0x3fff); size != want {
			t.Errorf("ioctl %#x takes %d bytes, not %d", command, want, size)
		}
	}
}

// The bytes are those of struct ib_user_mad_hdr on a little-endian host.
func TestHeaderLayout(t *testing.T) {
	header := Header{Agent: 1, Status: TimedOut, TimeoutMS: 200, Retries: 3, Length: 320, Address: mad.Address{
		QP: 1, LID: 0x1234, SL: 5, PathBits: 6, PKeyIndex: 7, HasGRH: true,
		GRH: mad.GRH{GID: iba.MakeGID(iba.DefaultSubnetPrefix, 2), FlowLabel: 0xabcde, GIDIndex: 8, HopLimit: 9, TrafficClass: 10},
	}}
	want, _ := hex.DecodeString(strings.ReplaceAll("01000000 6e000000 c8000000 03000000 40010000 00000001 00000000 1234 05 06 01 08 09 0a "+
		"fe800000000000000000000000000002 000abcde 0700 000000000000", " ", ""))
	if got := header.Append(nil); !bytes.Equal(got, want) {
		t.Errorf("got  %x\nwant %x", got, want)
	}
	if got := DecodeHeader((*[HeaderSize]byte)(want)); got != header {
		t.Errorf("got %+v, want %+v", got, header)
	}
}
