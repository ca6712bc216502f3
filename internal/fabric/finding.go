package fabric

// A FindingKind classifies a Finding.
type FindingKind string

// The kinds of finding.
const (
	SilentPort     FindingKind = "silent_port"     // the link is up and the far end does not answer
	DuplicateGUID  FindingKind = "duplicate_guid"  // the far end has another device's GUID
	BadDevice      FindingKind = "bad_device"      // the far end's answers make no sense
	NoLID          FindingKind = "no_lid"          // the subnet has run out of LIDs
	Refused        FindingKind = "refused"         // the device does not take a setting
	SettingRefused FindingKind = "setting_refused" // the link works without an optional setting
	ForeignRouting FindingKind = "foreign_routing" // a switch would not follow its forwarding table
	SecondClaim    FindingKind = "second_claim"    // a host wants a GUID for a guest that is another port's
	UntrustedGuest FindingKind = "untrusted_guest" // a confined host has a guest whose GUID is in a partition
	PKeyOverflow   FindingKind = "pkey_overflow"   // a P_Key table is too small for the policy
)

// A Finding is a fault that keeps one place out of service while the rest runs.
type Finding struct {
	Kind FindingKind
	Port PortRef
	Text string // names the place; safe to print
}
