package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/heddle-fabric/heddle/internal/dump"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/fabric/shape"
	"github.com/heddle-fabric/heddle/internal/fabric/topo"
	"github.com/heddle-fabric/heddle/internal/plan"
	"github.com/heddle-fabric/heddle/internal/plan/lid"
	"github.com/heddle-fabric/heddle/internal/plan/route"
	"github.com/heddle-fabric/heddle/internal/plan/route/named"
	"github.com/heddle-fabric/heddle/internal/textfile"
)

const noFallback = "no_fallback"

// routeRequest holds the flags of heddle route.
type routeRequest struct {
	options route.Options
	files   named.Files
	lmc     uint8
	without []string
	tables  string
	jobs    []string
	strides []int
	worst   int

	dumpDir, topologyFile string
	json                  bool
}

func routeCommand() *cobra.Command {
	var req routeRequest
	cmd := &cobra.Command{
		Use:   "route FABRIC",
		Short: "Route a fabric offline and judge the result",
		Long: "Route a fabric offline and judge the result. The exit status is 1 if a pair\n" +
			"of hosts is unreachable or there is a credit loop.\n\n" +
			"FABRIC is a file of ibnetdiscover's or ibsim's, or one of the shapes\n  " +
			strings.Join(shape.Usage(), "\n  ") + "\nfollowed by any of these, with commas between:\n  " + shape.Options,
		Example: "  heddle route fattree:648\n" +
			"  heddle route site.topo --without leaf-1:17\n" +
			"  heddle route site.topo --job 'cn[001-128]' --worst 5\n" +
			"  heddle route site.topo --tables opensm-lfts.dump",
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			report, err := req.run(args[0])
			if err != nil {
				return err
			}
			if req.json {
				err = printJSON(cmd.OutOrStdout(), report)
			} else {
				err = report.print(cmd.OutOrStdout())
			}
			if err == nil && !report.sound() {
				return exitFault
			}
			return err
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringSliceVarP(&req.options.Engines, "routing_engine", "R", nil, "`engines` to try in order, and perhaps no_fallback: "+strings.Join(named.Names(), ", "))
	flags.StringArrayVar(&req.without, "without", nil, "pull a `NODE[:PORT]` after routing, and judge the repair (repeatable)")
	flags.StringArrayVar(&req.jobs, "job", nil, "judge and route a job on these `hosts`, in rank order, such as cn[01-40] (repeatable)")
	flags.IntSliceVar(&req.strides, "strides", nil, "in place of a ring, each rank of a job sends to those this many `ranks` on, in turn")
	flags.IntVar(&req.worst, "worst", 0, "list the `N` single failures that would hurt most")
	flags.StringVar(&req.tables, "tables", "", "judge the tables in a `file` such as opensm-lfts.dump or a saved reading, as they are")
	flags.StringVarP(&req.dumpDir, "output", "o", "", "write OpenSM's dump files to a `directory`")
	flags.StringVar(&req.topologyFile, "save-topology", "", "write the fabric to a `file` that ibsim loads")
	flags.BoolVar(&req.json, "json", false, "print JSON")
	flags.Uint8VarP(&req.lmc, "lmc", "l", 0, "give each host 2^`N` LIDs")
	flags.BoolVarP(&req.options.QoS, "qos", "Q", false, "let engines use several lanes")
	flags.IntVar(&req.options.Lanes, "lanes", 8, "the most lanes that an engine may use")
	flags.StringVarP(&req.files.Roots, "root_guid_file", "a", "", "a `file` of root switches")
	flags.StringVarP(&req.files.ComputeNodes, "cn_guid_file", "u", "", "a `file` of compute nodes")
	flags.StringVarP(&req.files.IONodes, "io_guid_file", "G", "", "a `file` of I/O nodes")
	flags.StringVarP(&req.files.Order, "guid_routing_order_file", "X", "", "a `file` of ports to route first")
	flags.StringVarP(&req.files.IDs, "ids_guid_file", "m", "", "a `file` of ids that break ties")
	flags.StringVarP(&req.files.Ignored, "ignore_guids", "i", "", "a `file` of ports whose load is not counted")
	flags.StringVarP(&req.files.HopWeights, "hop_weights_file", "w", "", "a `file` of link lengths")
	flags.StringVarP(&req.files.PortOrder, "port_search_ordering_file", "O", "", "a `file` of port orders")
	flags.StringVarP(&req.files.LFTs, "lfts_file", "U", "", "a `file` of tables for the file engine")
	flags.StringVarP(&req.files.LIDMatrix, "lid_matrix_file", "M", "", "a `file` of hop counts for the file engine")
	flags.StringVar(&req.files.Torus, "torus_config", "", "the `file` that describes the torus")
	cmd.MarkFlagsMutuallyExclusive("tables", "routing_engine")
	cmd.MarkFlagsMutuallyExclusive("tables", "worst")
	return cmd
}

func (req *routeRequest) run(spec string) (*routeReport, error) {
	if err := req.readOptions(); err != nil {
		return nil, err
	}
	whole, err := topo.Load(spec)
	if err != nil {
		return nil, err
	}
	if err := checkRoutable(whole); err != nil {
		return nil, fmt.Errorf("%s: %w", spec, err)
	}
	if _, err := lid.Assign(whole, nil, lid.Options{LMC: req.lmc}); err != nil {
		return nil, err
	}
	f, stranded, err := pull(whole, req.without)
	if err != nil {
		return nil, usageError{err}
	}
	jobs, err := readJobs(whole, req.jobs, req.strides)
	if err != nil {
		return nil, usagef("--job: %w", err)
	}
	result, err := req.route(whole, f, jobs)
	if err != nil {
		return nil, err
	}
	after := result.after
	report := judge(f, after, stranded, req.tables == "")
	if result.before != after {
		report.EntriesMoved = new(entriesMoved(f, result.before.Routes, after.Routes))
	}
	if jobs != nil {
		report.Jobs = &jobsReport{Unannounced: judgeJobs(f, result.withoutJobs.Routes, jobs)}
		if after.FitsJobs() {
			report.Jobs.Announced = new(judgeJobs(f, after.Routes, jobs))
		}
	}
	report.Worst = reportFailures(f, result.failures)
	return report, req.save(f, after)
}

func (req *routeRequest) readOptions() error {
	opts := &req.options
	opts.NoFallback = slices.Contains(opts.Engines, noFallback)
	opts.Engines = slices.DeleteFunc(opts.Engines, func(name string) bool { return name == noFallback })
	for _, name := range opts.Engines {
		if !named.Known(name) {
			return usagef("unknown engine %q: choose from %s", name, strings.Join(named.Names(), ", "))
		}
	}
	if req.lmc > lid.MaxLMC || opts.Lanes < 1 {
		return usagef("--lmc is from 0 to %d, and --lanes is 1 or more", lid.MaxLMC)
	}
	if req.worst < 0 || req.worst > maxWorst || req.strides != nil && req.jobs == nil {
		return usagef("--worst is from 0 to %d, and --strides needs a --job", maxWorst)
	}
	if path := req.files.Torus; path != "" {
		if _, err := os.Stat(path); err != nil {
			return err
		}
	}
	return named.ReadInputs(opts, req.files)
}

// pull returns a copy of the fabric without some nodes and cables, and the hosts that are left with no cable.
func pull(whole *fabric.Fabric, names []string) (f *fabric.Fabric, stranded []fabric.PortRef, err error) {
	if len(names) == 0 {
		return whole, nil, nil
	}
	var lost []fabric.PortRef
	for _, name := range names {
		port, err := topo.Find(whole, name)
		if err != nil {
			return nil, nil, fmt.Errorf("--without: %w", err)
		} else if port.Num != 0 && !whole.Port(port).Peer.Valid() {
			return nil, nil, fmt.Errorf("--without: %s has no cable", whole.PortName(port))
		}
		lost = append(lost, port)
	}
	f, stranded = plan.Without(whole, lost...)
	return f, stranded, nil
}

// routed holds the routing of the whole fabric, and what a manager would make of it without some parts.
type routed struct {
	before, after *plan.Routing
	withoutJobs   *plan.Routing // as after, had no job been announced
	failures      []plan.Failure
}

func (req *routeRequest) route(whole, f *fabric.Fabric, jobs []plan.Job) (r routed, err error) {
	if req.tables != "" {
		saved, err := loadTables(req.tables)
		if err != nil {
			return r, err
		}
		asSaved := &plan.Routing{Routes: saved.For(whole), Asked: "file", Engine: "file"}
		return routed{before: asSaved, after: asSaved, withoutJobs: asSaved}, nil
	}
	heal := func(router *plan.Router, routing *plan.Routing) (*plan.Routing, error) {
		if f == whole {
			return routing, nil
		}
		_, err := router.Repair(f)
		routing, _ = router.Rebalance()
		return routing, err
	}
	router := plan.NewRouter(req.options)
	r.before, err = router.Route(whole)
	if err == nil && jobs != nil {
		r.withoutJobs, err = heal(router.Fork(context.Background()), r.before)
	}
	for i := 0; err == nil && i < len(jobs); i++ {
		r.before, err = router.StartJob(jobs[i])
	}
	if err == nil {
		r.after, err = heal(router, r.before)
	}
	if err == nil && req.worst > 0 {
		r.failures, err = router.WorstFailures(req.worst)
	}
	return r, err
}

func loadTables(path string) (saved *fabric.SavedRoutes, err error) {
	if dump.IsReading(path) {
		reading, err := dump.LoadReading(path)
		if err != nil {
			return nil, err
		}
		return reading.Saved(), nil
	}
	err = textfile.Stream(path, dump.MaxFileSize, func(file textfile.File) (err error) {
		saved, err = dump.ParseLFTs(file)
		return err
	})
	return saved, err
}

func (req *routeRequest) save(f *fabric.Fabric, routing *plan.Routing) error {
	if req.topologyFile != "" {
		var text bytes.Buffer
		if err := errors.Join(topo.Write(&text, f), os.WriteFile(req.topologyFile, text.Bytes(), 0o666)); err != nil {
			return err
		}
	}
	if req.dumpDir == "" {
		return nil
	}
	if err := os.MkdirAll(req.dumpDir, 0o777); err != nil {
		return err
	}
	return dump.Write(req.dumpDir, dump.Subnet{Fabric: f, Routes: routing.Routes, Engine: routing.Engine, Roots: req.options.Roots}, true)
}
