package redistest

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"
)

// TLS starts a server that also listens with TLS at addr, and returns a config that trusts it.
func TLS(t testing.TB, args ...string) (s *Server, addr string, config *tls.Config) {
	t.Helper()
	public, private, keyErr := ed25519.GenerateKey(nil)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	cert, certErr := x509.CreateCertificate(rand.Reader, template, template, public, private)
	key, marshalErr := x509.MarshalPKCS8PrivateKey(private)
	both := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...)
	file := filepath.Join(t.TempDir(), "server.pem")
	if err := errors.Join(keyErr, certErr, marshalErr, os.WriteFile(file, both, 0o600)); err != nil {
		t.Fatal(err)
	}
	config = &tls.Config{RootCAs: x509.NewCertPool()}
	config.RootCAs.AppendCertsFromPEM(both)
	port := freePort()
	args = append([]string{"--tls-port", port, "--tls-cert-file", file, "--tls-key-file", file, "--tls-auth-clients", "no"}, args...)
	return Real(t, args...), "127.0.0.1:" + port, config
}
