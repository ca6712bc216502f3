package cli

import (
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"testing"
)

// publicFile makes an empty file that every user may read, and a link to it.
func publicFile(t *testing.T) (path, link string) {
	path, link = filepath.Join(t.TempDir(), "file"), filepath.Join(t.TempDir(), "link")
	if err := errors.Join(os.WriteFile(path, nil, 0o644), os.Chmod(path, 0o644), os.Symlink(path, link)); err != nil {
		t.Fatal(err)
	}
	return path, link
}

func runTo(t *testing.T, out io.Writer, args ...string) {
	t.Helper()
	root := rootCommand()
	root.SetArgs(args)
	root.SetOut(out)
	root.SetErr(io.Discard)
	if err := root.Execute(); err != nil {
		t.Fatal(err)
	}
}

func expectPrivate(t *testing.T, path string) {
	t.Helper()
	if info, _ := os.Stat(path); info.Mode() != 0o600 || info.Size() == 0 {
		t.Errorf("the file is %v with %d bytes, want it written and private", info.Mode(), info.Size())
	}
}

func TestATemplateWithKeysIsPrivate(t *testing.T) {
	path, _ := publicFile(t)
	runTo(t, io.Discard, "sm", "-F", os.DevNull, "-k", "0x1234", "-c", path)
	expectPrivate(t, path)

	path, link := publicFile(t)
	runTo(t, io.Discard, "sm", "-F", os.DevNull, "-k", "0x1234", "-c", link)
	expectPrivate(t, path)
}

func TestKeygenMakesTheFileThatItPrintsToPrivate(t *testing.T) {
	path, _ := publicFile(t)
	options, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer options.Close()
	runTo(t, options, "keygen", filepath.Join(t.TempDir(), "secret"))
	expectPrivate(t, path)
}

func TestAReportIsWrittenThroughALink(t *testing.T) {
	socket, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer socket.Close()
	go http.Serve(socket, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { io.WriteString(w, "archive") }))
	path, link := publicFile(t)
	runTo(t, io.Discard, "report", "--manager", "http://"+socket.Addr().String(), "-o", link)
	expectPrivate(t, path)
}
