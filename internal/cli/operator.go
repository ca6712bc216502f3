package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/api"
	"github.com/heddle-fabric/heddle/internal/fabric/resolve"
	"github.com/heddle-fabric/heddle/internal/inspect"
)

func operatorCommands() []*cobra.Command {
	return append([]*cobra.Command{
		statusCommand(), doctorCommand(), nodesCommand(), portsCommand(), pathCommand(), balanceCommand(), topologyCommand(),
		groupsCommand(), partitionsCommand(), countersCommand(), cablesCommand(), inventoryCommand(), eventsCommand(), acknowledgeCommand(), forgetCommand(), jobCommand(),
	}, controlCommands()...)
}

// Commands returns the tree of commands, for writing the manual.
func Commands() *cobra.Command { return rootCommand() }

// placeHelp ends the description of each command that takes a place.
const placeHelp = "\n\nA place is NODE or NODE:PORT, where NODE is a name, a host name, a GUID or lid=N.\nWhere there may be several, list them as Slurm does: cn[01-40],leaf3:7."

// A session is one command's dealings with a running manager.
type session struct {
	ctx    context.Context
	client *api.Client
	out    io.Writer
	json   bool
}

// asking makes cmd a client of a manager.
func asking(cmd *cobra.Command, run func(s *session, args []string) error) *cobra.Command {
	s := &session{}
	manager := cmd.Flags().String("manager", "", "the manager's port GUID, socket or URL, if not the only one here ($HEDDLE_MANAGER)")
	cmd.Flags().BoolVar(&s.json, "json", false, "print JSON")
	connect := func(cmd *cobra.Command) (err error) {
		s.ctx, s.out = cmd.Context(), cmd.OutOrStdout()
		s.client, err = findManager(s.ctx, cmp.Or(*manager, os.Getenv("HEDDLE_MANAGER")))
		return err
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := connect(cmd); err != nil {
			return err
		}
		err := run(s, args)
		if read := s.client.AsOf; !read.IsZero() {
			fmt.Fprintf(cmd.ErrOrStderr(), "This is as it was read %s, at %s; heddle status says why.\n", ago(read), read.Local().Format(time.DateTime))
		}
		if errors.As(err, new(api.Invalid)) {
			return usageError{err}
		}
		return err
	}
	if strings.Contains(cmd.Long, placeHelp) {
		cmd.ValidArgsFunction = func(cmd *cobra.Command, _ []string, _ string) (names []string, _ cobra.ShellCompDirective) {
			if connect(cmd) == nil {
				nodes, _ := api.List[inspect.Node](s.ctx, s.client, "nodes", nil)
				for _, node := range nodes {
					names = append(names, resolve.ShortName(node.Name))
				}
			}
			return names, cobra.ShellCompDirectiveNoFileComp
		}
	}
	return cmd
}

// findManager takes the one manager that runs here, unless the name says which.
func findManager(ctx context.Context, name string) (*api.Client, error) {
	var guid iba.GUID
	if name != "" && guid.UnmarshalText([]byte(name)) != nil {
		return api.NewClient(name, os.Getenv("HEDDLE_TOKEN"))
	}
	sockets := api.Sockets(guid)
	if len(sockets) > 1 {
		sockets = withoutObservers(ctx, sockets)
	}
	switch {
	case len(sockets) == 1:
		return api.NewClient(sockets[0], "")
	case len(sockets) > 1:
		return nil, usagef("several managers are running; choose one with --manager:%s", describeManagers(ctx, sockets))
	}
	return nil, api.Unreachable{Cause: noManager(guid)}
}

func noManager(port iba.GUID) error {
	if port != 0 {
		return fmt.Errorf("this user runs no manager on port %v", port)
	} else if dir := os.Getenv("OSM_CACHE_DIR"); dir != "" {
		return fmt.Errorf("this user runs no manager with OSM_CACHE_DIR=%s", dir)
	}
	return errors.New("this user runs no manager; only root can ask one that root runs. To try heddle: heddle sm --simulate fattree:648")
}

// withoutObservers keeps heddle watch from coming between a manager and its scripts.
func withoutObservers(ctx context.Context, sockets []string) []string {
	managers := slices.DeleteFunc(slices.Clone(sockets), func(socket string) bool { return statusAt(ctx, socket).Watching != nil })
	if len(managers) == 0 {
		return sockets
	}
	return managers
}

// statusAt is zero if nothing answers soon.
func statusAt(ctx context.Context, socket string) (status api.Status) {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	if client, err := api.NewClient(socket, ""); err == nil {
		_ = client.Call(ctx, http.MethodGet, "status", nil, nil, &status)
	}
	return status
}

func describeManagers(ctx context.Context, sockets []string) string {
	var text strings.Builder
	for _, socket := range sockets {
		fmt.Fprintf(&text, "\n  %s", socket)
		if status := statusAt(ctx, socket); status.State != "" {
			fmt.Fprintf(&text, " (%s, %d hosts)", status.State, status.Hosts)
		}
	}
	return text.String()
}

// query pairs names with values, and leaves out those that are empty or false.
func query(pairs ...any) url.Values {
	values := url.Values{}
	for i := 0; i < len(pairs); i += 2 {
		if value := pairs[i+1]; value != "" && value != false {
			values.Set(pairs[i].(string), fmt.Sprint(value))
		}
	}
	return values
}

func firstArg(args []string) string {
	if len(args) == 0 {
		return ""
	}
	return args[0]
}

// fetch gets one document.
func fetch[T any](s *session, path string, query url.Values) (result T, err error) {
	err = s.client.Call(s.ctx, http.MethodGet, path, query, nil, &result)
	return result, err
}

// post makes a change.
func post[T any](s *session, path string, body any) (result T, err error) {
	err = s.client.Call(s.ctx, http.MethodPost, path, nil, body, &result)
	return result, err
}

// show prints a document as JSON, or else has text print it.
func (s *session) show(document any, text func(t *table)) error {
	if s.json {
		return printJSON(s.out, document)
	}
	t := newTable(s.out)
	text(t)
	return t.flush()
}
