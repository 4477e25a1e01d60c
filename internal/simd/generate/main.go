// Command generate writes the vector kernels that differ only in their element type and register
// width. They cannot be generic, because the compiler fails on a vector method that is called
// through a type parameter.
package main

import (
	"bytes"
	_ "embed"
	"fmt"
	"go/format"
	"log"
	"os"
	"strings"
	"text/template"
)

const output = "typed_amd64.go"

//go:embed typed.tmpl
var source string

// element is a type of value.
type element struct {
	Kind string // "Int" or "Float"
	Bits int
}

// Name is the type as archsimd spells it.
func (e element) Name() string { return fmt.Sprint(e.Kind, e.Bits) }

// Type is the type as Go spells it.
func (e element) Type() string { return strings.ToLower(e.Name()) }

func (e element) IsFloat() bool { return e.Kind == "Float" }

// register is how values of an element lie in a vector, in lanes that may be wider than they are.
type register struct {
	element
	Lane  element
	Width int
}

// Level names the instructions that have registers of this width.
func (r register) Level() string { return map[int]string{256: "AVX2", 512: "AVX512"}[r.Width] }

func (r register) Lanes() int { return r.Width / r.Lane.Bits }

// Vector is the name of the archsimd type.
func (r register) Vector() string { return fmt.Sprintf("%sx%d", r.Lane.Name(), r.Lanes()) }

// Widened is the register that holds the same values in lanes of 64 bits.
func (r register) Widened() register {
	r.Lane.Bits = 64
	return r
}

// Load is the expression that fills the register from a pointer to an array of Lanes values.
func (r register) Load(pointer string) string {
	if r.Bits*r.Lanes() == 64 { // narrower than any load, so the four values come as one number
		return fmt.Sprintf("archsimd.Int64x2{}.SetElem(0, *(*int64)(unsafe.Pointer(%s))).AsInt16x8().ExtendLo4ToInt64()", pointer)
	}
	load := fmt.Sprintf("archsimd.Load%sx%d(%s)", r.Name(), r.Lanes(), pointer)
	switch {
	case r.Lane == r.element:
		return load
	case r.IsFloat():
		return load + ".ConvertTo" + r.Lane.Name() + "()"
	}
	return load + ".ExtendTo" + r.Lane.Name() + "()"
}

// Min is the expression for the lesser of each lane of two variables.
func (r register) Min(a, b string) string { return r.pick("Min", a, b, b+".Greater("+a+")") }

// Max is the expression for the greater of each lane of two variables.
func (r register) Max(a, b string) string { return r.pick("Max", a, b, a+".Greater("+b+")") }

func (r register) pick(method, a, b, keepsFirst string) string {
	if r.Vector() == "Int64x4" { // its Min and Max need AVX-512
		return fmt.Sprintf("%s.Merge(%s, %s)", a, b, keepsFirst)
	}
	return fmt.Sprintf("%s.%s(%s)", a, method, b)
}

func generate() ([]byte, error) {
	elements := []element{{"Int", 16}, {"Int", 32}, {"Int", 64}, {"Float", 32}, {"Float", 64}}
	var registers []register
	for _, e := range elements {
		narrow := register{e, e, 256}
		narrow.Lane.Bits = max(e.Bits, 32) // AVX2 cannot turn a mask of 16-bit lanes into bits
		registers = append(registers, narrow, register{e, e, 512})
	}
	var code bytes.Buffer
	err := template.Must(template.New(output).Parse(source)).Execute(&code, map[string]any{
		"Elements":    elements,
		"Registers":   registers,
		"Comparisons": []string{"Equal", "NotEqual", "Less", "LessEqual", "Greater", "GreaterEqual"},
	})
	if err != nil {
		return nil, err
	}
	return format.Source(code.Bytes())
}

func main() {
	code, err := generate()
	if err == nil {
		err = os.WriteFile(output, code, 0o644)
	}
	if err != nil {
		log.Fatal(err)
	}
}
