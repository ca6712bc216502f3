package api

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/net/netutil"

	"github.com/heddle-fabric/heddle/iba"
)

// systemSocketDir holds the sockets of the managers that root runs on real ports.
const systemSocketDir = "/run/heddle"

// watchSocket is that of heddle-watch.service, whose user can write nowhere else in /run.
const watchSocket = "/run/heddle-watch/api.sock"

func userSocketDir() string { return filepath.Join(os.TempDir(), "heddle-"+strconv.Itoa(os.Geteuid())) }

// socketSuffix tells apart managers with different state, which may well have equal GUIDs on simulators.
func socketSuffix() string {
	dir := os.Getenv("OSM_CACHE_DIR")
	if dir == "" {
		return ".sock"
	}
	if absolute, err := filepath.Abs(dir); err == nil {
		dir = absolute
	}
	return fmt.Sprintf(".%08x.sock", crc32.ChecksumIEEE([]byte(dir)))
}

// checkPrivate refuses a folder in which someone else could have put a socket.
func checkPrivate(dir string) error {
	info, err := os.Lstat(dir)
	if err != nil {
		return err
	}
	if !info.IsDir() || info.Mode().Perm()&0o077 != 0 || int(info.Sys().(*syscall.Stat_t).Uid) != os.Geteuid() {
		return fmt.Errorf("%s is not a folder that only this user can enter", dir)
	}
	return nil
}

// ListenDefault opens the socket of the manager on a port, where Sockets finds it.
func ListenDefault(port iba.GUID, hardware bool) (*Listener, error) {
	dir := userSocketDir()
	if hardware && os.Geteuid() == 0 {
		dir = systemSocketDir
	}
	if err := os.Mkdir(dir, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	if err := checkPrivate(dir); err != nil {
		return nil, err
	}
	defer sweepAbandoned(dir)
	l, err := ListenUnix(filepath.Join(dir, port.String()+socketSuffix()))
	if errors.Is(err, syscall.EADDRINUSE) {
		return ListenUnix(filepath.Join(dir, fmt.Sprintf("%v-%d%s", port, os.Getpid(), socketSuffix())))
	}
	return l, err
}

// sweepAbandoned removes what killed managers have left. A young socket may be about to listen.
func sweepAbandoned(dir string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		info, err := entry.Info()
		if path := filepath.Join(dir, entry.Name()); err == nil && entry.Type() == fs.ModeSocket && time.Since(info.ModTime()) > time.Minute && isAbandoned(path) {
			os.Remove(path)
		}
	}
}

// ListenUnix opens a socket that only this user can use. It takes the place of
// one that a killed manager left behind, but of nothing else.
func ListenUnix(path string) (*Listener, error) {
	if strings.HasPrefix(path, "@") {
		return nil, fmt.Errorf("%s: an abstract socket would be open to every user", path)
	}
	if info, err := os.Lstat(path); err == nil && info.Mode().Type() == fs.ModeSocket && isAbandoned(path) {
		os.Remove(path)
	}
	// Linux gives the file the socket's own mode, so there is no moment at which others could connect.
	private := net.ListenConfig{Control: func(_, _ string, raw syscall.RawConn) error {
		return raw.Control(func(fd uintptr) { _ = syscall.Fchmod(int(fd), 0o600) })
	}}
	socket, err := private.Listen(context.Background(), "unix", path)
	if err != nil {
		return nil, err
	}
	if err := os.Chmod(path, 0o600); err != nil {
		return nil, errors.Join(err, socket.Close())
	}
	return &Listener{URL: path, socket: netutil.LimitListener(socket, maxConnections)}, nil
}

func isAbandoned(path string) bool { return errors.Is(dial(path), syscall.ECONNREFUSED) }

func dial(path string) error {
	conn, err := net.Dial("unix", path)
	if err == nil {
		conn.Close()
	}
	return err
}

// Sockets lists the sockets of this user's managers on a port, or with 0 on any.
// With OSM_CACHE_DIR set, it lists only those that keep their state there.
func Sockets(port iba.GUID) []string {
	var live []string
	for _, dir := range []string{systemSocketDir, userSocketDir()} {
		if checkPrivate(dir) != nil {
			continue
		}
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			name, path := entry.Name(), filepath.Join(dir, entry.Name())
			if (port == 0 || strings.HasPrefix(name, port.String())) && strings.HasSuffix(name, socketSuffix()) && !isAbandoned(path) {
				live = append(live, path)
			}
		}
	}
	if port == 0 && os.Getenv("OSM_CACHE_DIR") == "" && dial(watchSocket) == nil {
		live = append(live, watchSocket)
	}
	return live
}
