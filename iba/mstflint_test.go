package iba_test

import (
	"encoding/xml"
	"fmt"
	"os"
	"reflect"
	"strconv"
	"strings"
	"testing"

	"github.com/heddle-fabric/heddle/iba"
)

// registerDescription is mstflint's account of a switch's registers.
type registerDescription struct {
	Nodes []struct {
		Name   string          `xml:"name,attr"`
		Fields []registerField `xml:"field"`
	} `xml:"node"`
}

type registerField struct {
	Name   string `xml:"name,attr"`
	Offset string `xml:"offset,attr"`
	Size   string `xml:"size,attr"`
	Enum   string `xml:"enum,attr"`
}

func readRegisterDescription(t *testing.T) *registerDescription {
	text, err := os.ReadFile("/usr/share/mstflint/prm_dbs/switch/ext/register_access_table.adb")
	if err != nil {
		t.Skip("mstflint is not installed")
	}
	var d registerDescription
	if err := xml.Unmarshal(text, &d); err != nil {
		t.Fatal(err)
	}
	return &d
}

func (d *registerDescription) field(t *testing.T, node, name string) registerField {
	for _, n := range d.Nodes {
		for _, f := range n.Fields {
			if n.Name == node+"_ext" && f.Name == name {
				return f
			}
		}
	}
	t.Fatalf("mstflint has no field %s in %s", name, node)
	return registerField{}
}

// bitsOf reads "0xBYTES.BITS".
func bitsOf(text string) int {
	whole, part, _ := strings.Cut(text, ".")
	bytes, _ := strconv.ParseInt(whole, 0, 32)
	bits, _ := strconv.Atoi(part)
	return 8*int(bytes) + bits
}

// span joins fields that lie side by side. mstflint counts bits from the low end of their word.
func (d *registerDescription) span(t *testing.T, node string, names []string) (joined span) {
	for i, name := range names {
		f := d.field(t, node, name)
		s := span{bitsOf(f.Offset), bitsOf(f.Size)}
		if s.width < 32 {
			s.offset = s.offset&^31 | (32 - s.offset&31 - s.width)
		} else {
			s.offset &^= 31 // an array of bytes is placed by its first
		}
		if i == 0 {
			joined.offset = s.offset
		}
		if s.offset != joined.offset+joined.width {
			t.Errorf("%s: %v do not adjoin", node, names)
		}
		joined.width += s.width
	}
	return joined
}

func byLane(format string) (pairs string) {
	for lane := range 8 {
		pairs += " " + strings.ReplaceAll(format, "#", fmt.Sprint(lane))
	}
	return pairs
}

// Each field is "ours=theirs", where "+" joins fields of theirs.
var mstflintNames = []struct {
	layout layout
	node   string
	at     int // bytes
	fields string
}{
	{new(iba.PDDR), "pddr_reg", 0, `LocalPort=local_port PNAT=pnat ModuleInfoExt=module_info_ext PageSelect=page_select`},
	{new(iba.PPCNT), "ppcnt_reg", 0, `LocalPort=local_port PNAT=pnat Group=grp Clear=clr`},
	{new(iba.ModuleInfo), "pddr_module_info", 0, `CableType=cable_type CableLength=cable_length CableIdentifier=cable_identifier
		VendorName=vendor_name VendorPN=vendor_pn VendorRev=vendor_rev VendorSN=vendor_sn Temperature=temperature
		TemperatureHighTh=temperature_high_th TemperatureLowTh=temperature_low_th RxPowerHighTh=rx_power_high_th
		RxPowerLowTh=rx_power_low_th TxPowerHighTh=tx_power_high_th TxPowerLowTh=tx_power_low_th` +
		byLane("RxPower.#=rx_power_lane# TxPower.#=tx_power_lane#")},
	{new(iba.LinkDownInfo), "pddr_link_down_info_page", 0, `DownBlame=down_blame LocalReasonOpcode=local_reason_opcode
		RemoteReasonOpcode=remote_reason_opcode`},
	{new(iba.PhyStatistics), "phys_layer_stat_cntrs", 0, `TimeSinceLastClear=time_since_last_clear_high+time_since_last_clear_low
		ReceivedBits=phy_received_bits_high+phy_received_bits_low SymbolErrors=phy_symbol_errors_high+phy_symbol_errors_low
		CorrectedBits=phy_corrected_bits_high+phy_corrected_bits_low EffectiveErrors=phy_effective_errors_high+phy_effective_errors_low
		RawBER.Coef=raw_ber_coef RawBER.Magnitude=raw_ber_magnitude EffectiveBER.Coef=effective_ber_coef
		EffectiveBER.Magnitude=effective_ber_magnitude SymbolBER.Magnitude=symbol_ber_magnitude SymbolBER.Coef=symbol_fec_ber_coef` +
		byLane("RawErrors.#=phy_raw_errors_lane#_high+phy_raw_errors_lane#_low")},
	{new(iba.GeneralInfo), "mgir_hardware_info", 0, `HWRevision=device_hw_revision DeviceID=device_id Uptime=uptime`},
	{new(iba.GeneralInfo), "mgir_fw_info", 0x20, `Major=major Minor=minor SubMinor=sub_minor PSID=psid
		ExtendedMajor=extended_major ExtendedMinor=extended_minor ExtendedSubMinor=extended_sub_minor`},
	{new(iba.MSGI), "msgi", 0, `SerialNumber=serial_number PartNumber=part_number Revision=revision ProductName=product_name`},
	{new(iba.MTCAP), "mtcap", 0, `SensorCount=sensor_count SensorMap=sensor_map`},
	{new(iba.MTMP), "mtmp", 0, `SensorIndex=sensor_index Temperature=temperature TemperatureThresholdHi=temperature_threshold_hi
		SensorName=sensor_name_hi+sensor_name_lo`},
	{new(iba.MFCR), "mfcr", 0, `TachoActive=tacho_active_msb+tacho_active`},
	{new(iba.MFSM), "mfsm", 0, `Tacho=tacho RPM=rpm`},
	{new(iba.FORE), "fore", 0, `FanUnderLimit=fan_under_limit_msb+fan_under_limit FanOverLimit=fan_over_limit_msb+fan_over_limit`},
}

func TestRegistersAgreeWithMstflint(t *testing.T) {
	d := readRegisterDescription(t)
	compared := map[string]bool{"GeneralInfo.CapabilityMask": true} // it is in no register
	for _, c := range mstflintNames {
		for pair := range strings.FieldsSeq(c.fields) {
			ours, theirs, _ := strings.Cut(pair, "=")
			want := d.span(t, c.node, strings.Split(theirs, "+"))
			want.offset += 8 * c.at
			if got := spanOf(c.layout, ours); got != want {
				t.Errorf("%s.%s is at %v, but mstflint has %s at %v", nameOf(c.layout), ours, got, theirs, want)
			}
			top, _, _ := strings.Cut(ours, ".")
			compared[nameOf(c.layout)+"."+top] = true
		}
	}
	for _, c := range mstflintNames {
		for field := range reflect.TypeOf(c.layout).Elem().Fields() {
			if name := nameOf(c.layout) + "." + field.Name; field.IsExported() && !compared[name] {
				t.Errorf("%s is not compared", name)
			}
		}
	}
	if page, group := d.field(t, "pddr_reg", "page_data"), d.field(t, "ppcnt_reg", "counter_set"); bitsOf(page.Offset) != 8*iba.PDDRSize || bitsOf(group.Offset) != 8*iba.PPCNTSize {
		t.Errorf("a page starts at %s and a group at %s", page.Offset, group.Offset)
	}
}

func TestRegisterNumbersAgreeWithMstflint(t *testing.T) {
	theirs := map[string]int64{}
	for _, n := range readRegisterDescription(t).Nodes {
		for _, f := range n.Fields {
			for pair := range strings.SplitSeq(f.Enum, ",") {
				name, value, _ := strings.Cut(pair, "=")
				theirs[name], _ = strconv.ParseInt(value, 0, 64)
			}
		}
	}
	for name, ours := range map[string]iba.Register{
		"PPCNT": iba.RegisterPPCNT, "PDDR": iba.RegisterPDDR, "MFCR": iba.RegisterMFCR, "MFSM": iba.RegisterMFSM, "FORE": iba.RegisterFORE,
		"MTCAP": iba.RegisterMTCAP, "MTMP": iba.RegisterMTMP, "MGIR": iba.RegisterMGIR, "MSGI": iba.RegisterMSGI,
		"Module_info_page": iba.PageModuleInfo, "link_down_info": iba.PageLinkDownInfo, "Physical_Layer_Statistical_Counters": iba.GroupPhyStatistics,
	} {
		if theirs[name] != int64(ours) {
			t.Errorf("%s is %#x, but mstflint has %#x", name, ours, theirs[name])
		}
	}
}
