package serve

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/heddle-fabric/heddle/internal/sim"
	"github.com/heddle-fabric/heddle/internal/textfile"
)

// ErrQuit is returned by Console after the Quit command.
var ErrQuit = errors.New("quit")

// maxNesting stops command files that include each other.
const maxNesting = 8

const ownHelp = `Attached                                                   list the clients of ibsim's protocol
X SLOT                                                     disconnect one
!FILE                                                      run the commands in a file
Wait SECONDS                                               pause the console
Quit                                                       end the simulator
`

// Console carries out each line of in until that ends. A bad line is reported
// on out, after a "#" as ibsim does, and the next is read.
func (s *Server) Console(ctx context.Context, in io.Reader, out io.Writer) error {
	lines := bufio.NewScanner(textfile.UTF8(in))
	for lines.Scan() {
		if err := s.command(ctx, lines.Text(), out, 0); errors.Is(err, ErrQuit) {
			return ErrQuit
		} else if err != nil {
			fmt.Fprintf(out, "# %v\n", err)
		}
	}
	return lines.Err()
}

func (s *Server) command(ctx context.Context, line string, out io.Writer, depth int) error {
	if path, ok := strings.CutPrefix(strings.TrimSpace(line), "!"); ok {
		return s.script(ctx, strings.TrimSpace(path), out, depth+1)
	}
	words := append(strings.Fields(line), "", "")
	switch name, argument := strings.ToLower(words[0]), words[1]; name {
	case "start", "verbose": // ibsim's scripts have them; this network always runs, and quietly
	case "help", "?":
		fmt.Fprint(out, sim.ConsoleHelp(), ownHelp)
	case "quit":
		return ErrQuit
	case "attached":
		fmt.Fprint(out, s.attached())
	case "x":
		slot, err := strconv.Atoi(argument)
		if err != nil {
			return errors.New("usage: X SLOT")
		}
		return s.evict(slot)
	case "wait":
		pause, err := time.ParseDuration(argument + "s")
		if err != nil {
			return errors.New("usage: Wait SECONDS")
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
		}
	default:
		text, err := s.network.Console(line)
		fmt.Fprint(out, text)
		return err
	}
	return nil
}

// script runs a file of commands, up to its first bad one.
func (s *Server) script(ctx context.Context, path string, out io.Writer, depth int) error {
	if depth > maxNesting {
		return fmt.Errorf("command files are nested more than %d deep", maxNesting)
	}
	file, err := textfile.Read(path, textfile.DefaultLimit)
	if err != nil {
		return err
	}
	for number, line := range file.Lines() {
		if err := s.command(ctx, line, out, depth); err != nil {
			return file.Errorf(number, "%w", err)
		}
	}
	return nil
}
