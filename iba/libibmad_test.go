package iba_test

import (
	"bytes"
	"encoding/binary"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/heddle-fabric/heddle/iba"
)

// A span is a field's place in bits, counted from the first bit on the wire.
type span struct{ offset, width int }

// libibmadFields reads the field table out of the installed library, which needs
// neither cgo nor a compiler: each entry holds its name inline.
func libibmadFields(t *testing.T) map[string][]span {
	paths, _ := filepath.Glob("/usr/lib/*64-linux-gnu/libibmad.so.5")
	if len(paths) == 0 {
		t.Skip("libibmad is not installed")
	}
	library, err := os.ReadFile(paths[0])
	if err != nil {
		t.Fatal(err)
	}
	var entry struct {
		Offset, Width int32
		Name          [32]byte
		Printer       uint64
	}
	first := bytes.Index(library, []byte("\x00\x00\x00\x00\x40\x00\x00\x00GidPrefix\x00"))
	if first < 0 {
		t.Fatalf("no field table in %s", paths[0])
	}
	fields := map[string][]span{}
	for table := bytes.NewReader(library[first:]); binary.Read(table, binary.LittleEndian, &entry) == nil; {
		s, name := span{int(entry.Offset), int(entry.Width)}, strings.ToLower(strings.TrimRight(string(entry.Name[:]), "\x00"))
		if s.offset < 0 || s.width < 0 || s.offset+s.width > 8*iba.MADSize || strings.Contains(name, "\x00") {
			break
		}
		if s.width < 32 { // libibmad counts these from the low end of their word
			s.offset = s.offset&^31 | (32 - s.offset&31 - s.width)
		}
		fields[name] = append(fields[name], s)
	}
	return fields
}

// spanOf finds where the codec really puts a field, by setting all of its bits.
func spanOf(l layout, path string) (s span) {
	full, only := blank(l), blank(l)
	full.Decode(bytes.Repeat([]byte{0xff}, iba.MADSize))
	from, to := reflect.ValueOf(full).Elem(), reflect.ValueOf(only).Elem()
	for name := range strings.SplitSeq(path, ".") {
		if from.Kind() == reflect.Array {
			from, to = from.Index(int(name[0]-'0')), to.Index(int(name[0]-'0'))
		} else {
			from, to = from.FieldByName(name), to.FieldByName(name)
		}
	}
	to.Set(from)
	wire := only.Append(nil)
	for bit := range 8 * len(wire) {
		if wire[bit/8]&(0x80>>(bit%8)) != 0 {
			if s.width == 0 {
				s.offset = bit
			}
			s.width = bit - s.offset + 1
		}
	}
	return s
}

// Each entry is "ours=libibmad's", or one word where the names agree. After "*",
// every field that is not listed has the same name on both sides; "ours=" has no counterpart.
var libibmadNames = map[string]string{
	"Header": `BaseVersion=MadBaseVersion Class=MadMgmtClass ClassVersion=MadClassVersion Status=MadStatus
		HopPointer=DrSmpHopPtr HopCount=DrSmpHopCnt TID=MadTRID Attribute=MadAttr Modifier=MadModifier`,
	"SMP":           `MKey=MadMkey DrSLID=DrSmpSLID DrDLID=DrSmpDLID InitialPath=DrSmpPath ReturnPath=DrSmpRetPath`,
	"Vendor2Header": `OUI`,
	"SAHeader": `RMPP.Version=RmppVers RMPP.Type=RmppType RMPP.ResponseTime=RmppResp RMPP.Flags=RmppFlags RMPP.Status=RmppStatus
		RMPP.Segment=RmppSegNum RMPP.Length=RmppPayload SMKey=SaSMkey AttributeOffset=SaAttrOffs ComponentMask=SaCompMask`,
	"ClassPortInfo":   `* RespTimeValue=RespTimeVal RedirectTClass=RedirectTC RedirectFlowLabel=RedirectFL TrapTClass=TrapTC TrapFlowLabel=TrapFL TrapHopLimit=TrapHL`,
	"NodeDescription": `Bytes=NodeDesc`,
	"NodeInfo": `* BaseVersion=BaseVers ClassVersion=ClassVers SystemImageGUID=SystemGuid NodeGUID=Guid PartitionCap=PartCap
		DeviceID=DevId LocalPortNum=LocalPort`,
	"SwitchInfo": `* MulticastFDBCap=McastFdbCap DefaultPort=DefPort DefaultMulticastPrimaryPort=DefMcastPrimPort
		DefaultMulticastNotPrimaryPort=DefMcastNotPrimPort LifeTimeValue=LifeTime PortStateChange=StateChange
		OptimizedSLtoVL=OptSLtoVLMapping PartitionEnforcementCap=PartEnforceCap InboundEnforcementCap=InboundPartEnf
		OutboundEnforcementCap=OutboundPartEnf FilterRawInboundCap=FilterRawInbound FilterRawOutboundCap=FilterRawOutbound`,
	"SMInfo": `* GUID=SmInfoGuid SMKey=SmInfoKey ActCount=SmActivity Priority=SmPriority State=SmState`,
	"PortInfo": `* MasterSMLID=SMLid CapabilityMask=CapMask LocalPortNum=LocalPort PortState=LinkState PhysicalState=PhysLinkState
		LinkDownDefaultState=LinkDownDefState MKeyProtectBits=ProtectBits MasterSMSL=SMSL VLArbitrationHighCap=VLArbHighCap
		VLArbitrationLowCap=VLArbLowCap InitTypeReply=InitReply OperationalVLs=OperVLs PartitionEnforcementInbound=PartEnforceInb
		PartitionEnforcementOutbound=PartEnforceOutb FilterRawInbound=FilterRawInb FilterRawOutbound=FilterRawOutb
		MulticastPKeyTrapSuppression=McastPkeyTrapSuppressionEnabled RespTimeValue=RespTimeVal LocalPhyErrors=LocalPhysErr
		OverrunErrors=OverrunErr LinkRoundTripLatency=RoundTrip LinkSpeedExtActive2= LinkSpeedExtSupported2= LinkSpeedExtEnabled2=`,
	"MellanoxPortInfo":         `*`,
	"LinearForwardingTable":    `Ports=LinearForwTbl`,
	"MulticastForwardingTable": `Masks=MulticastForwTbl`,
	"GUIDInfo":                 `GUIDs.0=GUID0 GUIDs.7=GUID7`,
	"SLtoVL":                   `VL=SLToVLMap`,
	"Notice": `* IsGeneric=NoticeIsGeneric Type=NoticeType ProducerType=NoticeProducerType TrapNumber=NoticeTrapNumber
		IssuerLID=NoticeIssuerLID Toggle=NoticeToggle Count=NoticeCount Details=NoticeDataDetails IssuerGID=`,
	"PortCounters":         `* QP1Dropped=`, // libibmad has it on top of VL15Dropped
	"PortCountersExtended": `*`,
	"PortInfoExtended":     `CapabilityMask=CapMask FECModeActive`,
	"PortExtendedSpeedsCounters": `PortSelect CounterSelect SyncHeaderErrorCounter UnknownBlockCounter
		ErrorDetection.0=ErrorDetectionCounterLane0 ErrorDetection.9=ErrorDetectionCounterLane9
		FECCorrectable.0=FECCorrectableBlockCtrLane0 FECCorrectable.9=FECCorrectableSymbolCtrLane9
		FECUncorrectable.0=FECUncorrectableBlockCtrLane0 FECUncorrectable.9=FECUncorrectableBlockCtrLane9
		PortFECCorrectableBlocks=PortFECCorrectableBlockCtr PortFECUncorrectableBlocks=PortFECUncorrectableBlockCtr
		PortFECCorrectedSymbols=PortFECCorrectedSymbolCtr`,
	"PortSamplesControl": `* CounterSelect= CounterSelect.0=CounterSelect0 CounterSelect.9=CounterSelect9`,
	"PortSamplesResult":  `Tag SampleStatus Counter.0=Counter0 Counter.9=Counter9`,
	"NodeRecord":         `LID Info.NodeType=NodeType Info.PortGUID=PortGuid Info.VendorID=VendorId Description=NodeDesc`,
	"GUIDInfoRecord":     `LID Block=BlockNum GUIDs.0=Guid0 GUIDs.7=Guid7`,
	"PathRecord":         `DGID=PathRecDGid SGID=PathRecSGid DLID=PathRecDLid SLID=PathRecSLid NumbPath=PathRecNumPath SL=PathRecSL`,
	"MultiPathRecord":    `NumbPath=MultiPathNumPath SGIDCount=MultiPathNumSrc DGIDCount=MultiPathNumDest`,
	"MCMemberRecord": `MGID=McastMemMGid PortGID=McastMemPortGid QKey=McastMemQkey MLID=McastMemMLid MTU=McastMemMTU TClass=McastMemTClass
		PKey=McastMemPkey Rate=McastMemRate SL=McastMemSL FlowLabel=McastMemFlowLbl JoinState=McastMemJoinState ProxyJoin=McastMemProxyJoin`,
	"CongestionInfo":    `Capabilities=CongestionInfo ControlTableCap`,
	"CongestionKeyInfo": `CCKey=CC_Key ProtectBit=CC_KeyProtectBit LeasePeriod=CC_KeyLeasePeriod Violations=CC_KeyViolations`,
	"SwitchCongestionSetting": `ControlMap=Control_Map VictimMask=Victim_Mask CreditMask=Credit_Mask Threshold PacketSize=Packet_Size
		StarvationThreshold=CS_Threshold StarvationDelay=CS_ReturnDelay MarkingRate=Marking_Rate`,
	"CACongestionSetting":    `PortControl=Port_Control ControlMap=Control_Map`,
	"CACongestionEntry":      `Timer=CCTI_Timer Increase=CCTI_Increase TriggerThreshold=Trigger_Threshold Min=CCTI_Min`,
	"CongestionControlTable": `Limit=CCTI_Limit`,
	"CongestionDelay":        `Shift=CCT_Shift Multiplier=CCT_Multiplier`,
	"ServiceRecord":          `ID=ServRecID GID=ServRecGid PKey=ServRecPkey Lease=ServRecLease Key=ServRecKey Name=ServRecName`,
}

func counterparts(l layout) map[string]string {
	names := map[string]string{}
	for word := range strings.FieldsSeq(libibmadNames[nameOf(l)]) {
		switch ours, theirs, renamed := strings.Cut(word, "="); {
		case word == "*":
			for field := range reflect.TypeOf(l).Elem().Fields() {
				if field.IsExported() {
					names[field.Name] = field.Name
				}
			}
		case !renamed:
			names[word] = word
		case theirs == "":
			delete(names, ours)
		default:
			names[ours] = theirs
		}
	}
	return names
}

func TestOffsetsAgreeWithLibibmad(t *testing.T) {
	fields, checked := libibmadFields(t), 0
	for _, l := range layouts() {
		for ours, theirs := range counterparts(l) {
			checked++
			if got, want := spanOf(l, ours), fields[strings.ToLower(theirs)]; !slices.Contains(want, got) {
				t.Errorf("%s.%s is at %v, but libibmad has %s at %v", nameOf(l), ours, got, theirs, want)
			}
		}
	}
	t.Logf("%d fields compared", checked)
}
