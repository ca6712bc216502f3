package iba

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

// MultiPathRecord asks for paths between sets of ports. Its source GIDs follow
// it, and then its destination GIDs.
//
//iba:record
type MultiPathRecord struct {
	RawTraffic             bool     `iba:"0,1"`
	_                      reserved `iba:"1,3"`
	FlowLabel              uint32   `iba:"4,20"`
	HopLimit               uint8    `iba:"24,8"`
	TClass                 uint8    `iba:"32,8"`
	Reversible             bool     `iba:"40,1"`
	NumbPath               uint8    `iba:"41,7"`
	PKey                   PKey     `iba:"48,16"`
	QoSClass               uint16   `iba:"64,12"`
	SL                     SL       `iba:"76,4"`
	MTUSelector            Selector `iba:"80,2"`
	MTU                    MTU      `iba:"82,6"`
	RateSelector           Selector `iba:"88,2"`
	Rate                   Rate     `iba:"90,6"`
	PacketLifeTimeSelector Selector `iba:"96,2"`
	PacketLifeTime         uint8    `iba:"98,6"`
	ServiceIDHigh          uint8    `iba:"104,8"`
	Independence           uint8    `iba:"112,2"`
	_                      reserved `iba:"114,6"`
	SGIDCount              uint8    `iba:"120,8"`
	DGIDCount              uint8    `iba:"128,8"`
	ServiceIDLow           uint64   `iba:"136,56"`
}
