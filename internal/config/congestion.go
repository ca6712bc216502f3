package config

import (
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/textfile"
)

// CongestionOptions are read by [Options.Congestion].
type CongestionOptions struct {
	CongestionControl     bool          `key:"congestion_control" flag:"congestion_control" help:"Write the settings below to every switch and adapter. If FALSE, devices keep what they have."`
	CCKey                 iba.Key       `key:"cc_key" flag:"cc_key" is:"hex" help:"The CC_Key that devices demand. It is sent, and never installed."`
	CCMaxOutstanding      int           `key:"cc_max_outstanding_mads" default:"500" help:"The most of those requests in flight. heddle never has more than 32."`
	CCSwitchControlMap    uint32        `key:"cc_sw_cong_setting_control_map" is:"hex" help:"What switches take: 0x01 the victim mask, 0x02 the credit mask, 0x04 threshold and packet size, 0x08 credit starvation, 0x10 the marking rate."`
	CCVictimMask          PortMask      `key:"cc_sw_cong_setting_victim_mask" help:"The switch ports that mark packets even as victims of congestion, in hex. Bit n is port n."`
	CCCreditMask          PortMask      `key:"cc_sw_cong_setting_credit_mask" help:"The switch ports that apply credit starvation, likewise."`
	CCThreshold           uint8         `key:"cc_sw_cong_setting_threshold" range:"0-15" is:"hex" help:"How soon a switch marks packets: 0 is never, and 15 soonest."`
	CCPacketSize          uint8         `key:"cc_sw_cong_setting_packet_size" help:"The smallest packet that is marked, in credits of 64 bytes."`
	CCStarvationThreshold uint8         `key:"cc_sw_cong_setting_credit_starvation_threshold" range:"0-15" is:"hex" help:"How soon a switch holds credits back: 0 is never, and 15 soonest."`
	CCStarvationDelay     Delay         `key:"cc_sw_cong_setting_credit_starvation_return_delay" help:"How long it holds them, as shift:multiplier."`
	CCMarkingRate         uint16        `key:"cc_sw_cong_setting_marking_rate" help:"The mean number of packets between two that are marked."`
	CCPortControl         uint16        `key:"cc_ca_cong_setting_port_control" is:"hex" help:"With bit 0, an adapter slows a whole SL down, and otherwise one queue pair."`
	CCAdapterControlMap   uint16        `key:"cc_ca_cong_setting_control_map" is:"hex" help:"The SLs whose settings adapters take. Bit n is SL n."`
	CCTimer               PerSL[uint16] `key:"cc_ca_cong_setting_ccti_timer" help:"An SL, and the time after which its index into cc_cct falls by one. Repeat the line for other SLs."`
	CCIncrease            PerSL[uint8]  `key:"cc_ca_cong_setting_ccti_increase" help:"An SL, and what each notice of congestion adds to its index."`
	CCTriggerThreshold    PerSL[uint8]  `key:"cc_ca_cong_setting_trigger_threshold" help:"An SL, and the index at which an adapter logs an event."`
	CCMin                 PerSL[uint8]  `key:"cc_ca_cong_setting_ccti_min" help:"An SL, and its lowest index."`
	CCTable               Delays        `key:"cc_cct" help:"The delay between packets at each index, as up to 128 shift:multiplier pairs between commas."`
}

// mostDelays is where OpenSM cuts the table off.
const mostDelays = 2 * iba.CongestionBlockSize

// Congestion is what switches and adapters are to hold.
type Congestion struct {
	Switch  iba.SwitchCongestionSetting
	Adapter iba.CACongestionSetting
	Table   []iba.CongestionControlTable // at least one block
}

// Congestion returns nil unless congestion control is on.
func (o *Options) Congestion() *Congestion {
	if !o.CongestionControl {
		return nil
	}
	c := &Congestion{
		Switch: iba.SwitchCongestionSetting{
			ControlMap: o.CCSwitchControlMap, VictimMask: o.CCVictimMask, CreditMask: o.CCCreditMask, Threshold: o.CCThreshold, PacketSize: o.CCPacketSize,
			StarvationThreshold: o.CCStarvationThreshold, StarvationDelay: iba.CongestionDelay(o.CCStarvationDelay), MarkingRate: o.CCMarkingRate,
		},
		Adapter: iba.CACongestionSetting{PortControl: o.CCPortControl, ControlMap: o.CCAdapterControlMap},
	}
	for sl := range c.Adapter.Entries {
		c.Adapter.Entries[sl] = iba.CACongestionEntry{Timer: o.CCTimer[sl], Increase: o.CCIncrease[sl], TriggerThreshold: o.CCTriggerThreshold[sl], Min: o.CCMin[sl]}
	}
	delays := o.CCTable[:min(len(o.CCTable), mostDelays)]
	if len(delays) < 2 { // as with OpenSM, a single entry would slow every packet down for good, and is not written
		delays = Delays{{}}
	}
	for part := range slices.Chunk(delays, iba.CongestionBlockSize) {
		block := iba.CongestionControlTable{Limit: uint16(len(delays) - 1)}
		for i, delay := range part {
			block.Entries[i] = iba.CongestionDelay(delay)
		}
		c.Table = append(c.Table, block)
	}
	return c
}

// noteCongestion says where the options do less than they seem to.
func (l *loader) noteCongestion() {
	switch {
	case !l.CongestionControl:
	case len(l.CCTable) > mostDelays:
		l.Summary.note(fmt.Sprintf("cc_cct has %d entries, of which the first %d are used, as with OpenSM", len(l.CCTable), mostDelays))
	case l.CCSwitchControlMap == 0 && l.CCAdapterControlMap == 0:
		l.Summary.note("congestion_control is on, but devices take only the settings that cc_sw_cong_setting_control_map and cc_ca_cong_setting_control_map select, and both are 0")
	}
}

// A PortMask has a bit for each port of a switch, as one big-endian number.
type PortMask [32]byte

// UnmarshalText reads hex digits, with or without 0x.
func (m *PortMask) UnmarshalText(text []byte) error {
	const width = 2 * len(m)
	digits := strings.TrimPrefix(strings.ToLower(string(text)), "0x")
	if len(digits) > width && strings.Trim(digits, digits[:1]) == "" { // it is the same wherever it is cut
		digits = digits[:width]
	}
	mask, err := hex.DecodeString(strings.Repeat("0", max(width-len(digits), 0)) + digits)
	if err != nil || digits == "" || len(mask) != len(m) {
		return fmt.Errorf("%.80q is not a mask of 1 to %d hex digits", text, width)
	}
	*m = PortMask(mask)
	return nil
}

func (m PortMask) String() string {
	return "0x" + strings.TrimLeft(hex.EncodeToString(m[:len(m)-1]), "0") + hex.EncodeToString(m[len(m)-1:])
}

// A Delay is written shift:multiplier.
type Delay iba.CongestionDelay

// UnmarshalText reads one.
func (d *Delay) UnmarshalText(text []byte) error {
	first, second, paired := strings.Cut(string(text), ":")
	if !paired {
		return fmt.Errorf("%.40q is not shift:multiplier", text)
	}
	shift, err := textfile.Number(strings.TrimSpace(first), 0, 3)
	if err != nil {
		return fmt.Errorf("the shift: %w", err)
	}
	multiplier, err := textfile.Number(strings.TrimSpace(second), 0, 1<<14-1)
	if err != nil {
		return fmt.Errorf("the multiplier: %w", err)
	}
	*d = Delay{uint8(shift), uint16(multiplier)}
	return nil
}

func (d Delay) String() string { return fmt.Sprintf("%d:%d", d.Shift, d.Multiplier) }

// Delays are written between commas.
type Delays []Delay

// UnmarshalText reads the list.
func (ds *Delays) UnmarshalText(text []byte) error {
	words := strings.FieldsFunc(string(text), func(r rune) bool { return r == ',' })
	*ds = make(Delays, len(words))
	for i, word := range words {
		if err := (*ds)[i].UnmarshalText([]byte(word)); err != nil {
			return fmt.Errorf("entry %d: %w", i+1, err)
		}
	}
	return nil
}

func (ds Delays) String() string {
	words := make([]string, len(ds))
	for i, d := range ds {
		words[i] = d.String()
	}
	return strings.Join(words, ",")
}

// PerSL is an option that has a line for each SL.
type PerSL[T uint8 | uint16] [16]T

// UnmarshalText reads an SL and its value, and leaves the other SLs as they are.
func (p *PerSL[T]) UnmarshalText(text []byte) error {
	words := strings.Fields(string(text))
	if len(words) != 2 {
		return fmt.Errorf("%.40q is not an SL and a value", text)
	}
	sl, err := textfile.Number(words[0], 0, uint64(len(p)-1))
	if err != nil {
		return fmt.Errorf("the SL: %w", err)
	}
	value, err := textfile.Number(words[1], 0, uint64(^T(0)))
	if err == nil {
		p[sl] = T(value)
	}
	return err
}

// String has a line for SL 0, and for each other that has a value.
func (p PerSL[T]) String() string {
	var lines []string
	for sl, value := range p {
		if sl == 0 || value != 0 {
			lines = append(lines, fmt.Sprint(sl, value))
		}
	}
	return strings.Join(lines, "\n")
}
