package iba

// A TrapNumber says what a generic notice is about.
type TrapNumber uint16

// The trap numbers.
const (
	TrapPortInService    TrapNumber = 64
	TrapPortOutOfService TrapNumber = 65
	TrapGroupCreated     TrapNumber = 66
	TrapGroupDeleted     TrapNumber = 67
	TrapLinkState        TrapNumber = 128
	TrapLinkIntegrity    TrapNumber = 129
	TrapBufferOverrun    TrapNumber = 130
	TrapFlowControl      TrapNumber = 131
	TrapLocalChange      TrapNumber = 144
	TrapSystemImageGUID  TrapNumber = 145
	TrapBadMKey          TrapNumber = 256
	TrapBadPKey          TrapNumber = 257
	TrapBadQKey          TrapNumber = 258
	TrapBadPKeyAtSwitch  TrapNumber = 259
)

// The types of notice.
const (
	NoticeFatal = iota
	NoticeUrgent
	NoticeSecurity
	NoticeSubnetManagement
	NoticeInfo
)

// ProducerClassManager is the producer type of the SA's own notices. A device's is its NodeType.
const ProducerClassManager = 4

// Notice is the body of a trap or a report. An SMP has no room for IssuerGID;
// see [SMP.Notice].
type Notice struct {
	IsGeneric    bool       `iba:"0,1"`
	Type         uint8      `iba:"1,7"`
	ProducerType uint32     `iba:"8,24"`  // the vendor's ID unless generic
	TrapNumber   TrapNumber `iba:"32,16"` // the device's ID unless generic
	IssuerLID    LID        `iba:"48,16"`
	Toggle       bool       `iba:"64,1"`
	Count        uint16     `iba:"65,15"`
	Details      [54]byte   `iba:"80,432"`
	IssuerGID    GID        `iba:"512,128"`
}

// Notice returns the notice that a trap carries.
func (s *SMP) Notice() (n Notice) {
	var whole [NoticeSize]byte
	copy(whole[:], s.Data[:])
	n.load(&whole)
	return n
}

// SetNotice makes n, without its IssuerGID, the SMP's data.
func (s *SMP) SetNotice(n *Notice) {
	var whole [NoticeSize]byte
	n.store(&whole)
	copy(s.Data[:], whole[:])
}

// GIDDetails are the details of traps 64 to 67.
type GIDDetails struct {
	_   reserved `iba:"0,48"`
	GID GID      `iba:"48,128"`
}

// LinkStateDetails are the details of trap 128.
type LinkStateDetails struct {
	SwitchLID LID `iba:"0,16"`
}

// PortDetails are the details of traps 129 to 131.
type PortDetails struct {
	_       reserved `iba:"0,16"`
	LID     LID      `iba:"16,16"`
	PortNum uint8    `iba:"32,8"`
}

// Bits of LocalChangeDetails.ChangeFlags.
const (
	NodeDescriptionChanged = 1 << 0
	SMPriorityChanged      = 1 << 3
)

// LocalChangeDetails are the details of trap 144.
type LocalChangeDetails struct {
	_                 reserved     `iba:"0,16"`
	LID               LID          `iba:"16,16"`
	_                 reserved     `iba:"32,15"`
	OtherLocalChanges bool         `iba:"47,1"`
	CapabilityMask    Capabilities `iba:"48,32"`
	ChangeFlags       uint16       `iba:"80,16"`
	CapabilityMask2   uint16       `iba:"96,16"`
}

// BadMKeyDetails are the details of trap 256, without the return path.
type BadMKeyDetails struct {
	_         reserved    `iba:"0,16"`
	LID       LID         `iba:"16,16"`
	DrSLID    LID         `iba:"32,16"`
	Method    Method      `iba:"48,8"`
	_         reserved    `iba:"56,8"`
	Attribute AttributeID `iba:"64,16"`
	Modifier  uint32      `iba:"80,32"`
	MKey      Key         `iba:"112,64"`
}

// BadKeyDetails are the details of traps 257 and 258.
type BadKeyDetails struct {
	_    reserved `iba:"0,16"`
	LID1 LID      `iba:"16,16"`
	LID2 LID      `iba:"32,16"`
	Key  uint32   `iba:"48,32"`
	SL   SL       `iba:"80,4"`
	_    reserved `iba:"84,4"`
	QP1  uint32   `iba:"88,24"`
	_    reserved `iba:"112,8"`
	QP2  uint32   `iba:"120,24"`
	GID1 GID      `iba:"144,128"`
	GID2 GID      `iba:"272,128"`
}
