// Package sqlerr is the one error type that reaches users. Its code is a SQLSTATE, which says
// who must act; each door maps codes to its own wire status in one place.
package sqlerr

import (
	"context"
	"errors"
	"fmt"
)

// Code is a PostgreSQL SQLSTATE.
type Code string

// The codes that Freshet raises.
const (
	ConnectionFailure     Code = "08006"
	ProtocolViolation     Code = "08P01"
	NotSupported          Code = "0A000"
	InvalidGrant          Code = "0LP01"
	CardinalityViolation  Code = "21000"
	StringTooLong         Code = "22001"
	OutOfRange            Code = "22003"
	NullNotAllowed        Code = "22004"
	InvalidDatetime       Code = "22007"
	DatetimeOverflow      Code = "22008"
	SequenceExhausted     Code = "2200H"
	NegativeSubstring     Code = "22011"
	DivisionByZero        Code = "22012"
	InvalidFrameOffset    Code = "22013"
	InvalidRegexp         Code = "2201B"
	InvalidLogarithm      Code = "2201E"
	InvalidPower          Code = "2201F"
	InvalidWidthBucket    Code = "2201G"
	InvalidEncoding       Code = "22021"
	InvalidParameterValue Code = "22023"
	InvalidEscape         Code = "22025"
	ArraySubscript        Code = "2202E"
	InvalidText           Code = "22P02"
	InvalidBinary         Code = "22P03"
	BadFileFormat         Code = "22P04"
	Untranslatable        Code = "22P05"
	NotNullViolation      Code = "23502"
	UniqueViolation       Code = "23505"
	CheckViolation        Code = "23514"
	InvalidTransaction    Code = "25000"
	ActiveTransaction     Code = "25001"
	ReadOnlyTransaction   Code = "25006"
	NoTransaction         Code = "25P01"
	UndefinedStatement    Code = "26000"
	InvalidLogin          Code = "28000"
	InvalidPassword       Code = "28P01"
	DependentObjects      Code = "2BP01"
	UndefinedCursor       Code = "34000"
	UndefinedSavepoint    Code = "3B001"
	UndefinedSchema       Code = "3F000"
	ConcurrentChange      Code = "40001"
	PermissionDenied      Code = "42501"
	Syntax                Code = "42601"
	DuplicateColumn       Code = "42701"
	AmbiguousColumn       Code = "42702"
	UndefinedColumn       Code = "42703"
	UndefinedObject       Code = "42704"
	DuplicateObject       Code = "42710"
	DuplicateFunction     Code = "42723"
	AmbiguousFunction     Code = "42725"
	Grouping              Code = "42803"
	DatatypeMismatch      Code = "42804"
	WrongObjectType       Code = "42809"
	CannotCast            Code = "42846"
	UndefinedFunction     Code = "42883"
	GeneratedAlways       Code = "428C9"
	ReservedName          Code = "42939"
	UndefinedTable        Code = "42P01"
	UndefinedParameter    Code = "42P02"
	DuplicateCursor       Code = "42P03"
	DuplicateStatement    Code = "42P05"
	DuplicateSchema       Code = "42P06"
	DuplicateTable        Code = "42P07"
	InvalidColumnRef      Code = "42P10"
	InvalidFunction       Code = "42P13"
	InvalidDefinition     Code = "42P16"
	IndeterminateDatatype Code = "42P18"
	InvalidRecursion      Code = "42P19"
	Windowing             Code = "42P20"
	DiskFull              Code = "53100"
	OutOfMemory           Code = "53200"
	TooManyConnections    Code = "53300"
	TooManyOthers         Code = "53400"
	LimitExceeded         Code = "54000"
	TooComplex            Code = "54001"
	NotReady              Code = "55000"
	InUse                 Code = "55006"
	Canceled              Code = "57014"
	Shutdown              Code = "57P01"
	IO                    Code = "58030"
	Internal              Code = "XX000"
	Corrupt               Code = "XX001"
)

// Class is the code's first two characters, which name its family.
func (c Code) Class() string { return string(c[:2]) }

// Error is a failure with a named cause.
type Error struct {
	Code    Code
	Message string
	// Hint says what to do about it.
	Hint string
	// Position counts characters of the statement from 1. It is 0 where no place is to blame.
	Position int
	cause    error
}

// New formats an error as fmt.Errorf does, %w included.
func New(code Code, format string, args ...any) *Error {
	formatted := fmt.Errorf(format, args...)
	return &Error{Code: code, Message: formatted.Error(), cause: errors.Unwrap(formatted)}
}

// Unsupported refuses, by name, something that is not built.
func Unsupported(format string, args ...any) *Error {
	return New(NotSupported, format+" is not supported", args...)
}

// Within says where an error happened, and keeps its code.
func Within(err error, format string, args ...any) error {
	return New(CodeOf(err), "%s: %w", fmt.Sprintf(format, args...), err)
}

// Damaged reports stored bytes that fail their checks.
func Damaged(file string, offset int64, format string, args ...any) *Error {
	return New(Corrupt, "%s is damaged at offset %d: %s", file, offset, fmt.Sprintf(format, args...))
}

// ErrOtherFormat is matched by the errors of OtherFormat.
var ErrOtherFormat = errors.New("format version")

// OtherFormat refuses a file that may be whole, but is of a version that this build cannot read.
func OtherFormat(file string, found, known int) *Error {
	return New(Corrupt, "%s has %w %d, and this build reads version %d", file, ErrOtherFormat, found, known).
		WithHint("use the release of Freshet that wrote it")
}

// At returns a copy of e that points at a place in the statement, unless it already has one.
func (e Error) At(position int) *Error {
	if e.Position == 0 {
		e.Position = position
	}
	return &e
}

// WithHint returns a copy of e with advice.
func (e Error) WithHint(format string, args ...any) *Error {
	e.Hint = fmt.Sprintf(format, args...)
	return &e
}

func (e *Error) Error() string {
	text := e.Message
	if e.Position > 0 {
		text += fmt.Sprintf(" (at character %d)", e.Position)
	}
	if e.Hint != "" {
		text += "; " + e.Hint
	}
	return text
}

func (e *Error) Unwrap() error { return e.cause }

// CodeOf classifies any error. One that carries no code is a fault of Freshet's own.
func CodeOf(err error) Code {
	if known, ok := errors.AsType[*Error](err); ok {
		return known.Code
	}
	if errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return Canceled
	}
	return Internal
}
