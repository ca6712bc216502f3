package lnettool

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/heddle-fabric/heddle/internal/textfile"
	"github.com/heddle-fabric/heddle/lnet"
)

// ExportLimit is the size limit of lnetctl's YAML.
const ExportLimit = 16 << 20

// nidKeys are where lnetctl writes a NID: of a local interface, a peer or a router.
var nidKeys = []string{"nid", "primary nid", "gateway"}

// ParseExport returns, once each, the NIDs in what `lnetctl export` or one of its
// show commands has printed. It leaves out the loopback.
func ParseExport(file textfile.File) ([]lnet.NID, error) {
	r := exportReader{seen: map[lnet.NID]bool{}}
	for documents := yaml.NewDecoder(strings.NewReader(file.WithoutTitle())); ; {
		var document yaml.Node
		err := documents.Decode(&document)
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, explainYAML(file, err)
		}
		if line, err := r.walk(&document); err != nil {
			return nil, fmt.Errorf("%s:%d: %w", file.Name, line, err)
		}
	}
	if len(r.nids) == 0 {
		return nil, fmt.Errorf("%s: no NID found; want the YAML that lnetctl export prints", file.Name)
	}
	return r.nids, nil
}

// explainYAML names the usual slip, which the library does not.
func explainYAML(file textfile.File, err error) error {
	for i, line := range strings.Split(file.Text, "\n") {
		if strings.HasPrefix(strings.TrimLeft(line, " "), "\t") && strings.TrimSpace(line) != "" {
			return file.Errorf(i+1, "YAML is indented with blanks, and this line has a tab")
		}
	}
	return fmt.Errorf("%s: %w", file.Name, err)
}

type exportReader struct {
	nids  []lnet.NID
	seen  map[lnet.NID]bool
	count int // with repeats, which ranges could make endless
}

// walk goes through the tree, because lnetctl repeats keys that a map would refuse.
func (r *exportReader) walk(node *yaml.Node) (line int, err error) {
	for i, child := range node.Content {
		if node.Kind == yaml.MappingNode && i%2 == 1 && slices.Contains(nidKeys, strings.ToLower(node.Content[i-1].Value)) {
			line, err = child.Line, r.add(child)
		} else {
			line, err = r.walk(child)
		}
		if err != nil {
			return line, err
		}
	}
	return 0, nil
}

func (r *exportReader) add(value *yaml.Node) error {
	nids, err := lnet.ParseNIDs(value.Value)
	if err == nil && len(nids) == 0 {
		return errors.New("want a NID here")
	}
	for _, nid := range nids {
		if !r.seen[nid] && nid.Net.Type != lnet.Loopback {
			r.seen[nid], r.nids = true, append(r.nids, nid)
		}
	}
	r.count += len(nids)
	if r.count > 4*lnet.MaxNIDs || len(r.nids) > lnet.MaxNIDs {
		return fmt.Errorf("more than %d NIDs", lnet.MaxNIDs)
	}
	return err
}
