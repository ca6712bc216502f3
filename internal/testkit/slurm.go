package testkit

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
)

// A Slurm is a running slurmctld without any slurmd.
type Slurm struct{ conf string }

// StartSlurm runs one with a tree topology. more is added to slurm.conf, and must name the nodes, at loopback addresses.
func StartSlurm(t T, topology, more string) Slurm {
	t.Helper()
	slurmctld, dir := Need(t, "slurmctld"), t.TempDir()
	me, err := user.Current()
	if err != nil {
		t.Fatalf("%v", err)
	}
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatalf("%v", err)
	}
	free.Close()
	conf := fmt.Sprintf(`ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort=%d
SlurmdPort=%[1]d
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=%s
AuthType=auth/none
CredType=cred/none
StateSaveLocation=%s
SlurmctldPidFile=%[3]s/pid
MailProg=/bin/true
TopologyPlugin=topology/tree
%s
PartitionName=all Nodes=ALL Default=YES
`, free.Addr().(*net.TCPAddr).Port, me.Username, dir, more)
	for name, text := range map[string]string{"slurm.conf": conf, "topology.conf": topology} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatalf("%v", err)
		}
	}
	s := Slurm{filepath.Join(dir, "slurm.conf")}
	Start(t, s.Command(slurmctld, "-D")).WaitFor("Running as primary controller")
	return s
}

// Command returns one of Slurm's programs, aimed at this controller.
func (s Slurm) Command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Env = append(os.Environ(), "SLURM_CONF="+s.conf)
	return cmd
}
