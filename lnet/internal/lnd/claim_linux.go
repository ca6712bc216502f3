package lnd

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"net"
	"syscall"

	"github.com/heddle-fabric/heddle/lnet"
)

// lock takes abstract sockets, which like an address belong to the network
// namespace, and which end with the process.
func lock(id lnet.ProcessID, onlyPeers []lnet.NID) (release func(), err error) {
	taken := fmt.Errorf("%v is %w", id, ErrTaken)
	names := []*net.UnixAddr{lockName(id.String())}
	if len(onlyPeers) > 0 {
		if holder, err := net.DialUnix("unixgram", nil, names[0]); err == nil {
			holder.Close()
			return nil, taken
		}
		names = nil
		for _, peer := range onlyPeers {
			names = append(names, lockName(id.String()+" "+peer.String()))
		}
	}
	var held []*net.UnixConn
	release = func() {
		for _, sock := range held {
			sock.Close()
		}
	}
	for _, name := range names {
		sock, err := net.ListenUnixgram("unixgram", name)
		if errors.Is(err, syscall.EADDRINUSE) {
			err = taken
		}
		if err != nil {
			release()
			return nil, err
		}
		held = append(held, sock)
	}
	return release, nil
}

// lockName hashes, because two IPv6 NIDs would not fit a socket's name.
func lockName(holder string) *net.UnixAddr {
	return &net.UnixAddr{Name: fmt.Sprintf("@heddle/socklnd/%x", sha256.Sum256([]byte(holder)))}
}
