package trace

import (
	"slices"

	"github.com/heddle-fabric/heddle/iba"
)

// A span is where a key lies in an attribute.
type span struct{ at, size int }

const keySize = 8

// The attributes that hold keys. A Notice has one only as trap 256.
var (
	smpKeys = map[iba.AttributeID]span{iba.AttrPortInfo: {0, keySize}, iba.AttrSMInfo: {8, keySize}}
	saKeys  = map[iba.AttributeID]span{iba.AttrPortInfoRecord: {4, keySize}, iba.AttrSMInfoRecord: {12, keySize}, iba.AttrServiceRecord: {32, 2 * keySize}}

	keylessCongestion = []iba.AttributeID{
		iba.AttrSwitchCongestion, iba.AttrCongestionInfo, iba.AttrSwitchCongestionSetting, iba.AttrCACongestionSetting, iba.AttrCongestionControlTable,
	}

	headerKey = span{iba.HeaderSize, keySize}
	saKey     = span{iba.HeaderSize + iba.RMPPHeaderSize, keySize}
	noticeKey = span{24, keySize}
)

func (s span) blank(data []byte) { clear(data[min(s.at, len(data)):min(s.at+s.size, len(data))]) }

// blankKeys takes the keys out of a whole message. Of a class that we do not know, only the common header stays.
func blankKeys(h *iba.Header, message []byte) {
	switch {
	case h.Class.IsSMP():
		headerKey.blank(message)
		blankAttribute(h, message[iba.SMPDataOffset:], smpKeys)
	case h.Class == iba.ClassSA:
		var sa iba.SAHeader
		_ = sa.Decode(message) // the caller has seen to its length
		saKey.blank(message)
		records, stride := message[iba.SAHeaderSize:], int(sa.AttributeOffset)*8
		for ; stride > 0 && len(records) > stride; records = records[stride:] {
			blankAttribute(h, records, saKeys)
		}
		blankAttribute(h, records, saKeys)
	case h.Class == iba.ClassPerf || h.Class == iba.ClassNVIDIA && h.Attribute != attrKeyInfo:
		headerKey.blank(message)
	case h.Class == iba.ClassCongestion && slices.Contains(keylessCongestion, h.Attribute):
		headerKey.blank(message)
	default:
		clear(message[iba.HeaderSize:])
	}
}

const attrKeyInfo = 0x000f

func blankAttribute(h *iba.Header, data []byte, keys map[iba.AttributeID]span) {
	keys[h.Attribute].blank(data)
	const numberAt = 4
	if h.Attribute == iba.AttrNotice && len(data) >= numberAt+2 && iba.TrapNumber(be.Uint16(data[numberAt:])) == iba.TrapBadMKey {
		noticeKey.blank(data)
	}
}
