// More shapes for gopher.go: a call into C, and from there back into Go.
package main

/*
void calledBack(void);

static __attribute__((noinline)) void spin_in_c(void)
{
	for (int left = 200000; left; left--)
		__asm__ volatile("");
}

static __attribute__((noinline)) void through_c(void)
{
	spin_in_c();
	calledBack();
	__asm__ volatile("");
}
*/
import "C"

//export calledBack
func calledBack() { spin() }

func init() {
	shapes["cgo"] = func() { C.through_c() }
}
