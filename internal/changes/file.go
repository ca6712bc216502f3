package changes

import (
	"encoding/json"
	"fmt"
)

const fileFormat = 1

type file struct {
	Format  int  `json:"format"`
	Changes List `json:"changes"`
}

// Parse reads what Format has written.
func Parse(text string) (List, error) {
	var stored file
	if err := json.Unmarshal([]byte(text), &stored); err != nil {
		return nil, err
	}
	if stored.Format != fileFormat {
		return nil, fmt.Errorf("it has format %d, and this heddle reads %d", stored.Format, fileFormat)
	}
	return stored.Changes, nil
}

// Format returns the content of a state file.
func (cs List) Format() ([]byte, error) { return json.Marshal(file{fileFormat, cs}) }
