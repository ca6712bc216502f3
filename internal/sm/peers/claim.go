package peers

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/config"
	"github.com/heddle-fabric/heddle/internal/sm/election"
)

// promptMark follows SMInfo, in bytes that other managers ignore and send as
// zero. It says that the sender is a heddle. The byte before it is set in a
// master's answer to a standby that has a current copy of its tables.
const (
	promptMark   = "heddle"
	promptOffset = iba.SMPDataSize - len(promptMark)
	warmOffset   = promptOffset - 1
)

// A Claim is what a manager says of itself.
type Claim struct {
	iba.SMInfo
	Prompt bool // it is a heddle
	Warm   bool // and it says that our copy of its tables is current
}

func readClaim(data []byte) (c Claim) {
	_ = c.Decode(data) // SMInfo fits in an SMP
	c.Prompt = bytes.HasSuffix(data, []byte(promptMark))
	c.Warm = c.Prompt && data[warmOffset] == 1
	return c
}

func (c Claim) data() (data [iba.SMPDataSize]byte) {
	c.Append(data[:0])
	copy(data[promptOffset:], promptMark)
	if c.Warm {
		data[warmOffset] = 1
	}
	return data
}

func (c Claim) candidate() election.Candidate {
	return election.Candidate{GUID: c.GUID, Priority: c.Priority, State: c.State, Prompt: c.Prompt}
}

// Allows reports whether the settings let another manager have a say.
func Allows(o *config.Settings, self, guid iba.GUID) bool {
	return guid != self && (o.AllowedSMGUIDs == nil || slices.Contains(o.AllowedSMGUIDs, guid))
}

// distrust says why a manager has no say in the election, or is nil.
func distrust(o *config.Settings, self iba.GUID, c Claim) error {
	switch {
	case !Allows(o, self, c.GUID):
		return errors.New("it is not in allowed_sm_guids")
	case o.SMKey != 0 && c.SMKey != o.SMKey:
		return errors.New("it does not show our sm_key")
	case c.State > iba.SMMaster:
		return fmt.Errorf("its state is %v", c.State)
	}
	return nil
}
