package harness

import "syscall"

// dieWithParent leaves no server behind when the tests panic or are killed.
func dieWithParent(attributes *syscall.SysProcAttr) { attributes.Pdeathsig = syscall.SIGKILL }
