package lab

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"slices"
	"sync/atomic"
)

// Standalone runs a function as a test would be run, for a program that is no test, and returns an
// exit status.
func Standalone(name string, run func(T)) int {
	ctx, cancel := context.WithCancel(context.Background())
	t := &standalone{name: name, ctx: ctx}
	untilExit(func() { run(t) })
	cancel()
	for _, cleanup := range slices.Backward(t.cleanups) {
		untilExit(cleanup)
	}
	if t.Failed() {
		return 1
	}
	return 0
}

// untilExit gives f a goroutine of its own, for FailNow to end.
func untilExit(f func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		f()
	}()
	<-done
}

type standalone struct {
	name     string
	ctx      context.Context
	cleanups []func()
	failed   atomic.Bool
}

func (t *standalone) Helper()                  {}
func (t *standalone) Name() string             { return t.name }
func (t *standalone) Context() context.Context { return t.ctx }
func (t *standalone) Cleanup(f func())         { t.cleanups = append(t.cleanups, f) }
func (t *standalone) Failed() bool             { return t.failed.Load() }

func (t *standalone) Logf(format string, args ...any) { fmt.Fprintf(os.Stderr, format+"\n", args...) }

func (t *standalone) Errorf(format string, args ...any) {
	t.failed.Store(true)
	t.Logf(format, args...)
}

func (t *standalone) FailNow() {
	t.failed.Store(true)
	runtime.Goexit()
}
