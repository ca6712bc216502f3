package main

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"os/exec"

	"github.com/heddle-fabric/heddle/lnet"
	"github.com/heddle-fabric/heddle/lnet/msgport"
	"github.com/heddle-fabric/heddle/lnet/msgport/shm"
	"github.com/heddle-fabric/heddle/lnet/socklnd"
)

const (
	portal     lnet.Portal = 9
	maxStreams             = 4
	smallSize              = 64
	tcpNID                 = "127.0.0.1@tcp"
	sharedNID              = "1@gm"
)

// server is the other process.
type server struct {
	fabric             string
	pid                int
	lnetAddr, echoAddr netip.AddrPort
	stop               func()
}

func startServer() (*server, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	s := &server{fabric: fmt.Sprint("bench-", os.Getpid())}
	cmd := exec.Command(self, "-serve", s.fabric)
	cmd.Stderr = os.Stderr
	in, _ := cmd.StdinPipe() // Start reports any trouble with the pipes
	out, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	s.pid = cmd.Process.Pid
	s.stop = func() { in.Close(); _ = cmd.Wait() }
	var lnetPort, echoPort uint16
	if _, err := fmt.Fscan(bufio.NewReader(out), &lnetPort, &echoPort); err != nil {
		return nil, fmt.Errorf("the server did not start: %w", err)
	}
	s.lnetAddr, s.echoAddr = loopback(lnetPort), loopback(echoPort)
	return s, nil
}

func loopback(port uint16) netip.AddrPort {
	return netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), port)
}

// serve offers a buffer for each stream, as iperf3 has, until its input ends.
func serve(fabric string) error {
	tcp, err := socklnd.New(socklnd.Config{NID: lnet.MustParseNID(tcpNID), Listen: loopback(0), TrustLoopback: true})
	if err != nil {
		return err
	}
	_, shared, err := openShared(fabric, sharedNID)
	if err != nil {
		return err
	}
	node, err := lnet.Open(lnet.Config{Drivers: []lnet.Driver{tcp, shared}})
	if err != nil {
		return err
	}
	for stream := range lnet.MatchBits(maxStreams) {
		md := lnet.Descriptor{Data: lnet.Scatter{make([]byte, lnet.MaxPayload)}, Put: true, Get: true}
		if _, err := node.Attach(lnet.Match{Portal: portal, Bits: stream}, md); err != nil {
			return err
		}
	}
	echo, err := net.ListenTCP("tcp", net.TCPAddrFromAddrPort(loopback(0)))
	if err != nil {
		return err
	}
	go serveEcho(echo)
	fmt.Println(tcp.Addr().Port(), echo.Addr().(*net.TCPAddr).Port)
	_, _ = io.Copy(io.Discard, os.Stdin)
	return node.Close()
}

func openShared(fabric, nid string) (*shm.Port, lnet.Driver, error) {
	port, err := shm.Open(fabric, lnet.MustParseNID(nid))
	if err != nil {
		return nil, nil, err
	}
	driver, err := msgport.New(port, msgport.Config{})
	return port, driver, err
}
