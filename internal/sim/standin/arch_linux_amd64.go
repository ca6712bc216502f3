package standin

import "golang.org/x/sys/unix"

const auditArch = unix.AUDIT_ARCH_X86_64

// Besides the calls relative to a directory, amd64 has their forerunners.
var pathCalls = append([]pathCall{
	{number: unix.SYS_OPEN, action: openPath, operand: 1},
	{number: unix.SYS_STAT, action: statPath, operand: 1},
	{number: unix.SYS_LSTAT, action: statPath, operand: 1},
	{number: unix.SYS_ACCESS, action: accessPath},
	{number: unix.SYS_READLINK, action: readLink},
}, commonPathCalls...)
