// Package simd holds the hot loops that run on vector instructions.
//
// Each kernel is a vector form, which takes as long a prefix of the input as suits its registers,
// and a portable twin, which takes the rest. Where the CPU or the build has no vector form the
// prefix is empty. The choice is made once at start; FRESHET_SIMD=off forces the twins.
//
// Kernels keep no state and are safe for concurrent use.
package simd

import "os"

//go:generate go run ./generate

// level is a set of vector instructions. Each includes those below it.
type level uint8

const (
	portable level = iota
	avx2
	avx512
)

func (l level) String() string { return [...]string{"portable", "avx2", "avx512"}[l] }

var active = chooseLevel()

func chooseLevel() level {
	if os.Getenv("FRESHET_SIMD") == "off" {
		return portable
	}
	return supportedLevel()
}

// Kernel names a hot loop and the instructions it runs on: "avx512", "avx2" or "portable".
type Kernel struct{ Name, Variant string }

// Kernels lists the kernels as this process runs them.
func Kernels() []Kernel {
	from := func(least level) string {
		if active < least {
			return portable.String()
		}
		return active.String()
	}
	return []Kernel{
		{"compare", from(avx2)}, {"select", from(avx2)}, {"sum", from(avx2)},
		{"min", from(avx2)}, {"max", from(avx2)}, {"pack", from(avx512)},
		{"unpack", from(avx2)}, {"delta", from(avx512)}, {"scale", from(avx512)},
	}
}
