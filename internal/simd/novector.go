//go:build !(goexperiment.simd && amd64)

package simd

import (
	"unsafe"

	"freshet/internal/types"
)

// Without vector instructions every vector form takes an empty prefix.

func supportedLevel() level { return portable }

func compareVector[T types.Number]([]uint64, []T, Op, T) int               { return 0 }
func outsideVector([]uint64, []int64, int64, uint64) int                   { return 0 }
func differVector(_ []uint64, _, _ []int64, _, _ uint8) int                { return 0 }
func eitherVector(_ []uint64, _ []byte, _, _ byte) int                     { return 0 }
func orderFloatsVector(_, _ []int64, _, _ int64) int                       { return 0 }
func prefetchVector(unsafe.Pointer, uintptr, []uint32) int                 { return 0 }
func narrowVector[T any]([]T, []int64) int                                 { return 0 }
func widenVector[T any]([]int64, []T) int                                  { return 0 }
func multiplyWideVector(_ []types.Int128, _, _ []int64) int                { return 0 }
func selectVector([]uint32, []uint64) (words, filled int)                  { return 0, 0 }
func sumFloatVector[T types.Float]([]T) (sum float64, done int)            { return 0, 0 }
func sumIntVector[T types.Integer]([]T) (low uint64, high int64, done int) { return 0, 0, 0 }
func minMaxVector[T types.Number]([]T) (lo, hi T, done int)                { return 0, 0, 0 }
func packVector([]byte, []int64, int64, int) int                           { return 0 }
func unpackVector([]int64, []byte, int64, int) int                         { return 0 }
func deltasVector(_, _ []int64) int                                        { return 0 }
func prefixSumVector([]int64, int64) int                                   { return 0 }
func divideVector(_, _ []int64, _ int64, _ uint64, _ int, _ uint64) int    { return 0 }
func multiplyAddVector(_ []int64, _, _ int64) int                          { return 0 }
func unscaleVector[T types.Float]([]T, []int64, float64) int               { return 0 }

func scaleVector[T types.Float](_, _ []int64, _ []T, _ float64) (done int, inexact bool) {
	return 0, false
}
