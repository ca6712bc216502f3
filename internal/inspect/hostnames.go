package inspect

import (
	"strings"

	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/textfile"
)

var (
	// factoryName matches, beside Mellanox's own name, what firmware calls an adapter until its driver has named it.
	factoryName = textfile.Pattern(`^(?i:MT\d{4,5} |(qlogic|intel|nvidia) .*(hca|adapter))`)
	// bootName matches what a system calls itself before it has a name.
	bootName = textfile.Pattern(`^(?i)(localhost(\.localdomain)?|\(none\)|HCA-\d+|mlx\d_\d+)$`)
)

// HostAndAdapter splits an adapter's name by the custom "node07 mlx5_0". It is false for a
// switch, an aggregation node, and an adapter whose name is not that of any one host.
func HostAndAdapter(f *fabric.Fabric, i fabric.NodeIndex) (host, adapter string, named bool) {
	n, name := f.Nodes[i], f.Name(i)
	host, adapter, _ = strings.Cut(strings.TrimSpace(name), " ")
	nameless := strings.TrimSpace(n.Description+n.Label+f.Names[n.Info.NodeGUID]) == ""
	factory := strings.Contains(strings.ToLower(name), "mellanox technologies") || factoryName().MatchString(name)
	return host, strings.TrimSpace(adapter), !n.IsSwitch() && !n.IsAggregator() && !nameless && !bootName().MatchString(host) && !factory
}
