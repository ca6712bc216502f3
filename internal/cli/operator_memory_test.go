package cli

import (
	"testing"
	"time"
)

func TestTimesAreReadAsPeopleTypeThem(t *testing.T) {
	now := time.Date(2030, 5, 17, 12, 0, 0, 0, time.FixedZone("", 2*3600))
	for text, want := range map[string]string{
		"90m": "2030-05-17 10:30:00", "2d": "2030-05-15 12:00:00", "08:15": "2030-05-17 08:15:00", "2030-05-01": "2030-05-01 00:00:00",
		"2030-05-01 22:00": "2030-05-01 22:00:00", "2030-05-01T22:00:05Z": "2030-05-02 00:00:05", "05/01/2030": "", "7": "",
	} {
		got, err := parseMoment(text, now)
		if (err != nil) != (want == "") || err == nil && got.In(now.Location()).Format(time.DateTime) != want {
			t.Errorf("%s: got %v, %v", text, got, err)
		}
	}
}
