package iba

// AttrPathRecord is the SA attribute of a PathRecord.
const AttrPathRecord AttributeID = 0x35

// PathRecord describes a path between two ports.
//
//iba:record
type PathRecord struct {
	ServiceID              uint64   `iba:"0,64,components=2"`
	DGID                   GID      `iba:"64,128"`
	SGID                   GID      `iba:"192,128"`
	DLID                   LID      `iba:"320,16"`
	SLID                   LID      `iba:"336,16"`
	RawTraffic             bool     `iba:"352,1"`
	_                      reserved `iba:"353,3"`
	FlowLabel              uint32   `iba:"356,20"`
	HopLimit               uint8    `iba:"376,8"`
	TClass                 uint8    `iba:"384,8"`
	Reversible             bool     `iba:"392,1"`
	NumbPath               uint8    `iba:"393,7"`
	PKey                   PKey     `iba:"400,16"`
	QoSClass               uint16   `iba:"416,12"`
	SL                     SL       `iba:"428,4"`
	MTUSelector            Selector `iba:"432,2"`
	MTU                    MTU      `iba:"434,6"`
	RateSelector           Selector `iba:"440,2"`
	Rate                   Rate     `iba:"442,6"`
	PacketLifeTimeSelector Selector `iba:"448,2"`
	PacketLifeTime         uint8    `iba:"450,6"`
	Preference             uint8    `iba:"456,8"`
	_                      reserved `iba:"464,48"`
}
