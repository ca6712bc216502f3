package api

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"golang.org/x/net/netutil"
)

const (
	maxConnections = 256 // of one listener; more wait in the kernel's queue
	maxHeaderBytes = 16 << 10
	maxBodyBytes   = 1 << 20
	readTimeout    = 10 * time.Second
	// requestTimeout bounds everything but the event stream, which renews it.
	requestTimeout = time.Minute
)

// An Endpoint is a TCP address and what protects it.
type Endpoint struct {
	Address           string // HOST:PORT
	Tokens            []Token
	CertFile, KeyFile string
}

// Check refuses an endpoint that would be unsafe, or could not be served.
func (e Endpoint) Check() error {
	_, _, _, err := e.prepare()
	return err
}

func (e Endpoint) prepare() (address *net.TCPAddr, g guard, secure *tls.Config, err error) {
	address, err = net.ResolveTCPAddr("tcp", e.Address)
	if err != nil {
		return nil, g, nil, fmt.Errorf("api %s: %w", e.Address, err)
	}
	g = guard{tokens: e.Tokens, exposed: !address.IP.IsLoopback()}
	if (e.CertFile == "") != (e.KeyFile == "") {
		return nil, g, nil, errors.New("api_tls_cert and api_tls_key must be given together")
	}
	if g.exposed && (e.CertFile == "" || len(e.Tokens) == 0) {
		return nil, g, nil, fmt.Errorf("api %s reaches beyond loopback, which needs api_token_file, api_tls_cert and api_tls_key; for this machine alone, use 127.0.0.1:%d", e.Address, address.Port)
	}
	if e.CertFile == "" {
		return address, g, nil, nil
	}
	pair, err := tls.LoadX509KeyPair(e.CertFile, e.KeyFile)
	if err != nil {
		return nil, g, nil, fmt.Errorf("api_tls_cert %s with api_tls_key %s: %w", e.CertFile, e.KeyFile, err)
	}
	var last atomic.Pointer[tls.Certificate]
	last.Store(&pair)
	g.certificate = func() *x509.Certificate { return last.Load().Leaf }
	// Reading the files for each connection lets a certificate be renewed without restarting the manager.
	current := func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
		if renewed, err := tls.LoadX509KeyPair(e.CertFile, e.KeyFile); err == nil {
			last.Store(&renewed)
		}
		return last.Load(), nil
	}
	return address, g, &tls.Config{GetCertificate: current}, nil
}

// A Listener is an open socket and the guard in front of it.
type Listener struct {
	// URL is the address of the web page, or the path of a Unix socket.
	URL string

	socket net.Listener
	guard  *guard // nil where the file's permissions decide
}

// Listen opens the endpoint.
func (e Endpoint) Listen() (*Listener, error) {
	address, g, secure, err := e.prepare()
	if err != nil {
		return nil, err
	}
	socket, err := net.ListenTCP("tcp", address)
	if err != nil {
		return nil, err
	}
	l := &Listener{URL: fmt.Sprintf("http://%v/", socket.Addr()), socket: netutil.LimitListener(socket, maxConnections), guard: &g}
	if secure != nil {
		l.URL, l.socket = fmt.Sprintf("https://%v/", socket.Addr()), tls.NewListener(l.socket, secure)
	}
	return l, nil
}

// Serve answers requests until ctx ends, and closes the socket.
func (l *Listener) Serve(ctx context.Context, handler http.Handler, log *slog.Logger) error {
	handler = newCrowd(handler)
	if l.guard != nil {
		l.guard.next = handler
		handler = l.guard
	}
	server := &http.Server{
		Handler:        http.MaxBytesHandler(handler, maxBodyBytes),
		BaseContext:    func(net.Listener) context.Context { return ctx },
		ConnState:      new(usher).track,
		ErrorLog:       slog.NewLogLogger(log.Handler(), slog.LevelDebug),
		MaxHeaderBytes: maxHeaderBytes,
		ReadTimeout:    readTimeout,
		WriteTimeout:   requestTimeout,
		IdleTimeout:    requestTimeout,
	}
	defer context.AfterFunc(ctx, func() { server.Close() })()
	if err := server.Serve(l.socket); ctx.Err() == nil {
		return err
	}
	return nil
}
