package config

import (
	"fmt"
	"strings"
	"testing"

	"github.com/heddle-fabric/heddle/internal/textfile"
)

func TestNoComplaintQuotesAKey(t *testing.T) {
	for _, line := range []string{"m_key=%s", "m_key = %s", "m_key: %s", "m_key %s x", "m_key%s", "m_key\n%s", "%s", "mkey %s", "sm_key %sz", "cc_key=%s"} {
		o := Default()
		err := o.readFile(textfile.File{Text: fmt.Sprintf(line, "0x5ec2e75ec2e7")})
		if len(o.mistakes) > 0 {
			err = o.mistakes[0].err
		}
		if said := fmt.Sprint(err, o.unknown); strings.Contains(said, "5ec2") || err == nil && o.unknown == nil {
			t.Errorf("%q: the complaint is %s", line, said)
		}
	}
}
