package umad

import (
	"io/fs"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

func TestOpenErrorsNameTheFix(t *testing.T) {
	const name = "/dev/infiniband/umad3"
	for errno, want := range map[unix.Errno]string{
		unix.EACCES: "run as root, or let this user read and write " + name,
		unix.ENOENT: "pass the host's /dev/infiniband in",
	} {
		if err := explainOpen(name, &fs.PathError{Op: "open", Path: name, Err: errno}); !strings.Contains(err.Error(), want) {
			t.Errorf("got %q, want %q in it", err, want)
		}
	}
}
