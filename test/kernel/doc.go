// Package kernel tests heddle against Linux's own InfiniBand stack. Its tests run
// in the virtual machine that the script "run" boots, and skip anywhere else.
// The folder "module" holds the virtual adapter, which is under the GPL.
package kernel
