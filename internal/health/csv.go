package health

import (
	"cmp"
	"encoding/csv"
	"io"
	"strconv"
	"strings"
)

// A sheet writes CSV. What is unknown is an empty cell.
type sheet struct{ *csv.Writer }

// row leaves errors to close, since the writer keeps the first.
func (s sheet) row(cells ...string) { _ = s.Write(cells) }

func (s sheet) close() error {
	s.Flush()
	return s.Error()
}

// inert keeps a spreadsheet from taking a device's text for a formula.
func inert(text string) string {
	if trimmed := strings.TrimSpace(text); trimmed != "" && strings.ContainsAny(trimmed[:1], "=+-@") {
		return "'" + text
	}
	return text
}

func number(value *float64) string {
	if value == nil {
		return ""
	}
	return strconv.FormatFloat(*value, 'g', -1, 64)
}

// cells are each lane's level, and then the low alarm.
func (l *Light) cells() []string {
	cells := make([]string, maxLanes+1)
	if l == nil {
		return cells
	}
	for lane := range l.Lanes[:min(len(l.Lanes), maxLanes)] {
		cells[lane] = number(&l.Lanes[lane])
	}
	cells[maxLanes] = number(&l.LowAlarm)
	return cells
}

// WriteCables writes a row for each end of each cable.
func WriteCables(to io.Writer, cables []Cable) error {
	s := sheet{csv.NewWriter(to)}
	s.row(strings.Fields(`node node_guid port peer peer_port status findings rate type vendor part_number serial_number metres celsius
		rx0_dbm rx1_dbm rx2_dbm rx3_dbm rx_low_alarm_dbm tx0_dbm tx1_dbm tx2_dbm tx3_dbm tx_low_alarm_dbm
		raw_ber worst_lane_raw_ber effective_ber symbol_ber fec_corrected_blocks fec_uncorrectable_blocks last_down unknown`)...)
	for _, c := range cables {
		for i, e := range c.Ends {
			far, m := c.Ends[1-i], cmp.Or(e.Module, new(Module))
			row := []string{
				inert(e.Node), e.NodeGUID.String(), strconv.Itoa(int(e.Port)), inert(far.Node), strconv.Itoa(int(far.Port)),
				c.Status, strings.Join(c.Findings, " "), c.Rate,
				m.Type, inert(m.Vendor), inert(m.PartNumber), inert(m.SerialNumber), number(m.Metres), number(m.Celsius),
			}
			row = append(append(row, m.Rx.cells()...), m.Tx.cells()...)
			rates, blocks := make([]string, 4), make([]string, 2)
			if b := e.BitErrors; b != nil {
				rates = []string{number(&b.Raw), number(&b.WorstLaneRaw), number(&b.Effective), number(&b.Symbol)}
			}
			if e.FEC != nil {
				blocks = []string{strconv.FormatUint(uint64(e.FEC.CorrectedBlocks), 10), strconv.FormatUint(uint64(e.FEC.UncorrectableBlocks), 10)}
			}
			s.row(append(append(append(row, rates...), blocks...), cmp.Or(e.LastDown, new(LastDown)).Here, e.Unknown)...)
		}
	}
	return s.close()
}

// WriteInventory writes a row for each device.
func WriteInventory(to io.Writer, devices []Device) error {
	s := sheet{csv.NewWriter(to)}
	s.row(strings.Fields(`node node_guid type status findings model product part_number serial_number psid firmware
		uptime_seconds hottest_celsius slowest_fan_rpm unknown`)...)
	for _, d := range devices {
		uptime := ""
		if d.Uptime != nil {
			uptime = strconv.FormatInt(*d.Uptime, 10)
		}
		s.row(inert(d.Node), d.NodeGUID.String(), d.Type, d.Status, strings.Join(d.Findings, " "), d.Model, inert(d.Product), inert(d.PartNumber),
			inert(d.SerialNumber), inert(d.PSID), d.Firmware, uptime, number(d.Celsius()), number(d.SlowestFan()), d.Unknown)
	}
	return s.close()
}
