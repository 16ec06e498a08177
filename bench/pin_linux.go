package main

import (
	"fmt"
	"os"
	"runtime"
	"strconv"

	"golang.org/x/sys/unix"
)

// pin puts this process and Redis on one core until the returned function is
// called. A lone caller's timings swing threefold with where the two wake up.
func (s *server) pin() (unpin func()) {
	var all, one unix.CPUSet
	check(unix.SchedGetaffinity(0, &all))
	for cpu := 0; one.Count() == 0; cpu++ {
		if all.IsSet(cpu) {
			one.Set(cpu)
		}
	}
	s.runOn(&one)
	procs := runtime.GOMAXPROCS(1)
	return func() {
		s.runOn(&all)
		runtime.GOMAXPROCS(procs)
	}
}

func (s *server) runOn(cpus *unix.CPUSet) {
	pids := []int{os.Getpid()}
	for _, node := range s.nodes {
		pids = append(pids, node.Pid())
	}
	for _, pid := range pids {
		for _, thread := range must(os.ReadDir(fmt.Sprintf("/proc/%d/task", pid))) {
			_ = unix.SchedSetaffinity(must(strconv.Atoi(thread.Name())), cpus) // it may have ended
		}
	}
}
