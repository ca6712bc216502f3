package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os/exec"
	"strings"
	"time"
)

// serveEcho is the plainest echo that Go can have.
func serveEcho(listener net.Listener) {
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		go func() {
			defer conn.Close()
			buf := make([]byte, smallSize)
			for err := error(nil); err == nil; {
				_, err = io.ReadFull(conn, buf)
				if err == nil {
					_, err = conn.Write(buf)
				}
			}
		}()
	}
}

func (s *server) echo(length time.Duration) (float64, error) {
	conn, err := net.Dial("tcp", s.echoAddr.String())
	if err != nil {
		return 0, err
	}
	defer conn.Close()
	buf := make([]byte, smallSize)
	return repeat(length, func() (err error) {
		_, err = conn.Write(buf)
		if err == nil {
			_, err = io.ReadFull(conn, buf)
		}
		return err
	})
}

// iperf returns what iperf3's receiver measures, with writes of 1 MiB.
func iperf(streams int) func(time.Duration) (float64, error) {
	return func(time.Duration) (float64, error) {
		free, err := net.ListenTCP("tcp", net.TCPAddrFromAddrPort(loopback(0)))
		if err != nil {
			return 0, err
		}
		port := fmt.Sprint(free.Addr().(*net.TCPAddr).Port)
		free.Close()
		server := exec.Command("iperf3", "--server", "--one-off", "--forceflush", "--bind", "127.0.0.1", "--port", port)
		banner, _ := server.StdoutPipe() // Start reports any trouble with the pipe
		if err := server.Start(); err != nil {
			return 0, err
		}
		defer func() { _, _ = server.Process.Kill(), server.Wait() }()
		for lines := bufio.NewScanner(banner); lines.Scan() && !strings.Contains(lines.Text(), "listening"); {
		}
		out, err := exec.Command("iperf3", "--client", "127.0.0.1", "--port", port, "--json",
			"--time", "1", "--length", "1M", "--parallel", fmt.Sprint(streams)).Output()
		if err != nil {
			return 0, fmt.Errorf("iperf3: %w", err)
		}
		var report struct {
			Error string
			End   struct {
				Received struct {
					BitsPerSecond float64 `json:"bits_per_second"`
				} `json:"sum_received"`
			}
		}
		err = json.Unmarshal(out, &report)
		if err == nil && report.Error != "" {
			err = fmt.Errorf("iperf3: %s", report.Error)
		}
		return report.End.Received.BitsPerSecond / 8, err
	}
}
