package postrender

import (
	"fmt"
	"os"
	"regexp"
	"strconv"

	"golang.org/x/sys/unix"
)

// stderrOf returns another process's stderr, or nil if a write to it could be overwritten.
func stderrOf(pid int32) *os.File {
	// This copy shares the offset in a file, but takes the permission to trace the process.
	if handle, err := unix.PidfdOpen(int(pid), 0); err == nil {
		defer unix.Close(handle)
		if fd, err := unix.PidfdGetfd(handle, unix.Stderr, 0); err == nil {
			return os.NewFile(uintptr(fd), "Helm's stderr")
		}
	}
	path := fmt.Sprintf("/proc/%d/fd/2", pid)
	if info, err := os.Stat(path); err != nil || info.Mode().IsRegular() && !appends(pid) {
		return nil
	}
	file, _ := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|unix.O_NONBLOCK|unix.O_NOCTTY, 0) // a socket does not open
	return file
}

func appends(pid int32) bool {
	info, _ := os.ReadFile(fmt.Sprintf("/proc/%d/fdinfo/2", pid))
	flags, _ := strconv.ParseInt(string(regexp.MustCompile(`(?s).*?flags:\s*(\d+).*`).ReplaceAll(info, []byte("$1"))), 8, 64)
	return flags&unix.O_APPEND != 0
}
