// Each argument names a shape of Go stack to spend some time in.
package main

import (
	"os"
	"runtime"
	"sync"
	"syscall"
	"time"
)

var sink int
var kept [][]*int

func cpuTime() time.Duration {
	var usage syscall.Rusage
	syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// It has no frame, and only a signal can preempt it.
//
//go:noinline
func spin() {
	for i := 0; i < 200000; i++ {
		sink += i
	}
}

//go:noinline
func leaf(i int) int { return i + 1 }

//go:noinline
func brief(i int) int { return leaf(i) + 1 }

//go:noinline
func calls() {
	for i := 0; i < 100000; i++ {
		sink += brief(i)
	}
}

type walker struct{}

//go:noinline
func (w *walker) descend(depth int) {
	if depth > 1 {
		w.descend(depth - 1)
	} else {
		spin()
	}
}

//go:noinline
func deep() { new(walker).descend(50) }

//go:noinline
func clock() {
	for i := 0; i < 1000; i++ {
		sink += time.Now().Nanosecond()
	}
}

//go:noinline
func garbage() {
	for i := 0; i < 1000; i++ {
		kept = append(kept[:len(kept)%500], make([]*int, 500))
	}
}

//go:noinline
func grow() {
	done := make(chan bool)
	go func() {
		descendQuickly(2000)
		done <- true
	}()
	<-done
}

//go:noinline
func descendQuickly(depth int) {
	if depth > 0 {
		descendQuickly(depth - 1)
	}
}

//go:noinline
func yield() {
	for i := 0; i < 1000; i++ {
		runtime.Gosched()
	}
}

//go:noinline
func load(pointer *int) int { return *pointer }

//go:noinline
func rescue() {
	recover()
	spin()
}

//go:noinline
func fault() {
	defer rescue()
	sink = load(nil)
}

//go:noinline
func spinForever() {
	for {
		spin()
	}
}

var spinner sync.Once

func preempted() {
	spinner.Do(func() { go spinForever() })
	runtime.Gosched()
	runtime.ReadMemStats(new(runtime.MemStats))
}

var shapes = map[string]func(){"calls": calls, "deep": deep, "clock": clock, "garbage": garbage,
	"grow": grow, "yield": yield, "fault": fault, "preempted": preempted}

func main() {
	for _, name := range os.Args[1:] {
		for end := cpuTime() + 60*time.Millisecond; cpuTime() < end; {
			shapes[name]()
		}
	}
}
