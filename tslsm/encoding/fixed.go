package encoding

import (
	"freshet/internal/simd"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// This file turns the fixed-width types other than floats into lists of int64.

type narrow interface{ uint8 | int16 | int32 | int64 }

func appendWidened[T narrow](e *Encoder, dst []byte, values []T) []byte {
	if wide, ok := any(values).([]int64); ok {
		return e.appendIntegers(dst, wide)
	}
	wide := e.scratch(len(values))
	simd.Widen(wide, values)
	return e.appendIntegers(dst, wide)
}

func readNarrowed[T narrow](d *Decoder, values []T) {
	if wide, ok := any(values).([]int64); ok {
		d.readIntegers(wide)
		return
	}
	simd.Narrow(values, d.readScratch(len(values)))
}

func (e *Encoder) scratch(n int) []int64 {
	e.integers = vector.Sized(e.integers, n)
	return e.integers
}

// readScratch reads n integers, which are valid until the next call.
func (d *Decoder) readScratch(n int) []int64 {
	d.integers = vector.Sized(d.integers, n)
	d.readIntegers(d.integers)
	return d.integers
}

func (d *Decoder) readBools(values []bool) {
	for i, v := range d.readScratch(len(values)) {
		values[i] = v != 0
	}
}

// appendInt128s stores the high halves less the sign of the low ones, so that they are all zero
// when the values fit in 64 bits.
func (e *Encoder) appendInt128s(dst []byte, values []types.Int128) []byte {
	part := e.scratch(len(values))
	for i, v := range values {
		part[i] = int64(v.Lo)
	}
	dst = e.appendIntegers(dst, part)
	for i, v := range values {
		part[i] = v.Hi - int64(v.Lo)>>63
	}
	return e.appendIntegers(dst, part)
}

func (d *Decoder) readInt128s(values []types.Int128) {
	for i, low := range d.readScratch(len(values)) {
		values[i] = types.Int128{Lo: uint64(low), Hi: low >> 63}
	}
	for i, high := range d.readScratch(len(values)) {
		values[i].Hi += high
	}
}

func (e *Encoder) appendIntervals(dst []byte, values []types.IntervalValue) []byte {
	n := len(values)
	parts := e.scratch(3 * n)
	months, days, micros := parts[:n], parts[n:2*n], parts[2*n:]
	for i, v := range values {
		months[i], days[i], micros[i] = int64(v.Months), int64(v.Days), v.Micros
	}
	return e.appendIntegers(e.appendIntegers(e.appendIntegers(dst, months), days), micros)
}

func (d *Decoder) readIntervals(values []types.IntervalValue) {
	for i, months := range d.readScratch(len(values)) {
		values[i].Months = int32(months)
	}
	for i, days := range d.readScratch(len(values)) {
		values[i].Days = int32(days)
	}
	for i, micros := range d.readScratch(len(values)) {
		values[i].Micros = micros
	}
}
