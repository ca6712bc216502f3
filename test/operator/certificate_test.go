package operator

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"net"
	"net/http"
	"os"
	"testing"
	"time"

	"github.com/heddle-fabric/heddle/internal/testkit"
)

func selfSigned(t *testing.T, names ...string) (certFile, keyFile string) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		t.Fatal(err)
	}
	template := &x509.Certificate{DNSNames: names, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, NotAfter: time.Now().Add(time.Hour)}
	cert, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		t.Fatal(err)
	}
	private, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		t.Fatal(err)
	}
	write := func(kind string, der []byte) string {
		return testkit.WriteFile(t, "file.pem", string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})))
	}
	return write("CERTIFICATE", cert), write("PRIVATE KEY", private)
}

func TestACertificateIsRenewedInPlace(t *testing.T) {
	t.Parallel()
	cert, key := selfSigned(t, "old.example")
	m := simulateHostile(t, "--api", "127.0.0.1:0", "--api-tls-cert", cert, "--api-tls-key", key)
	newCert, newKey := selfSigned(t, "new.example")
	text, err := os.ReadFile(newCert)
	trusted := x509.NewCertPool()
	if err := errors.Join(err, os.Rename(newCert, cert), os.Rename(newKey, key)); err != nil || !trusted.AppendCertsFromPEM(text) {
		t.Fatal(err)
	}
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{RootCAs: trusted}}}
	expect := func(host string, want int) {
		t.Helper()
		request, _ := http.NewRequest(http.MethodGet, m.url("api/v1/status"), nil)
		request.Host = host
		response, err := client.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		if response.StatusCode != want {
			t.Errorf("called %s, it answers %s, want %d", host, response.Status, want)
		}
	}
	expect("new.example", http.StatusOK)
	expect("old.example", http.StatusMisdirectedRequest)
	if err := os.Remove(key); err != nil { // as in the middle of the next renewal
		t.Fatal(err)
	}
	expect("new.example", http.StatusOK)
}
