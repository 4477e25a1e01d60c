package mysql

import (
	"bytes"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/google/uuid"
	"golang.org/x/text/encoding/charmap"

	"freshet/internal/connect/database"
	"freshet/internal/types"
)

// column says how to read a column's values, so that the snapshot and the log spell them alike.
type column struct {
	database.Column
	// dataType is the type's bare name.
	dataType string
	// unsignedBits is the width of an unsigned integer, which the log may give as a signed one.
	unsignedBits int
	// length is that of a fixed string of bytes, whose trailing zeros the log leaves out.
	length int
	latin1 bool
	// labels are those of an ENUM or a SET.
	labels []string
}

const columnSelection = "COLUMN_NAME, DATA_TYPE, COLUMN_TYPE, IS_NULLABLE, CHARACTER_SET_NAME, NUMERIC_PRECISION, NUMERIC_SCALE, CHARACTER_OCTET_LENGTH " +
	"FROM information_schema.COLUMNS"

var integers = map[string]struct {
	bits             int
	signed, unsigned types.Type
}{
	"tinyint":   {8, types.Int16, types.Int16},
	"smallint":  {16, types.Int16, types.Int32},
	"mediumint": {24, types.Int32, types.Int32},
	"int":       {32, types.Int32, types.Int64},
	"bigint":    {64, types.Int64, types.Decimal(20, 0)},
}

// plainTypes has TIME as an interval, since it runs from -838 to 838 hours.
var plainTypes = map[string]types.Type{
	"float": types.Float32, "double": types.Float64, "year": types.Int16, "json": types.JSONB, "uuid": types.UUID,
	"date": types.Date, "datetime": types.Timestamp, "timestamp": types.TimestampTZ, "time": types.Interval,
}

var (
	binaryTypes = regexp.MustCompile(`binary$|blob$|^geom|point$|linestring$|polygon$`)
	// knownCharsets are those in which the log's text can be read.
	knownCharsets = regexp.MustCompile(`^(utf8(mb3|mb4)?|ascii|latin1)$`)
)

// newColumn takes a row of columnSelection.
func newColumn(row []string) *column {
	c := &column{Column: database.Column{Name: row[0], Declared: row[2], NotNull: row[3] == "NO"}, dataType: row[1]}
	charset, precision, scale := row[4], number(row[5]), number(row[6])
	integer, isInteger := integers[c.dataType]
	switch {
	case isInteger && strings.Contains(c.Declared, "unsigned"):
		c.Type, c.unsignedBits = integer.unsigned, integer.bits
	case isInteger:
		c.Type = integer.signed
	case c.dataType == "bit" && precision == 1:
		c.Type = types.Bool
	case c.dataType == "bit":
		c.Type, c.unsignedBits = types.Decimal(20, 0), 64
	case c.dataType == "decimal" && precision <= types.MaxDecimalDigits:
		c.Type = types.Decimal(precision, scale)
	case c.dataType == "decimal":
		c.Type = types.Text
	case plainTypes[c.dataType] != types.Null:
		c.Type = plainTypes[c.dataType]
	case binaryTypes.MatchString(c.dataType):
		if c.Type, c.Binary = types.Bytes, true; c.dataType == "binary" {
			c.length = number(row[7])
		}
	case charset != "":
		if c.dataType == "enum" || c.dataType == "set" {
			c.labels = parseLabels(c.Declared)
		}
		if c.Declared, c.latin1 = c.Declared+" character set "+charset, charset == "latin1"; knownCharsets.MatchString(charset) {
			c.Type = types.Text
		}
	}
	return c
}

// number reads an integer that the catalog has spelt, and gives 0 for NULL.
func number(text string) int {
	n, _ := strconv.Atoi(text)
	return n
}

var (
	quotedLabel  = regexp.MustCompile(`'((?:[^']|'')*)'`)
	labelEscapes = strings.NewReplacer(`''`, `'`, `\\`, `\`, `\n`, "\n", `\r`, "\r", `\0`, "\x00")
)

func parseLabels(declared string) (labels []string) {
	for _, match := range quotedLabel.FindAllStringSubmatch(declared, -1) {
		labels = append(labels, labelEscapes.Replace(match[1]))
	}
	return labels
}

// selection reads the column for the snapshot. A FLOAT by itself is printed with six digits.
func (c *column) selection() string {
	switch name := product.Name(c.Name); c.dataType {
	case "float", "double":
		return name + " * 1e0"
	case "bit":
		return "CAST(" + name + " AS UNSIGNED)"
	default:
		return name
	}
}

// appendLogged spells a value of the log that is not NULL.
func (c *column) appendLogged(dst []byte, value any) ([]byte, error) {
	switch value := value.(type) {
	case int8:
		return c.appendInteger(dst, int64(value))
	case int16:
		return c.appendInteger(dst, int64(value))
	case int32:
		return c.appendInteger(dst, int64(value))
	case int64:
		return c.appendInteger(dst, value)
	case int, uint8, uint16, uint32, uint64:
		return fmt.Append(dst, value), nil
	case float32:
		return appendFloat(dst, float64(value)), nil
	case float64:
		return appendFloat(dst, value), nil
	case string:
		return c.appendString(dst, []byte(value)), nil
	case []byte:
		return c.appendString(dst, value), nil
	}
	return nil, database.Unfit("the binlog holds only part of a value of column %q; set binlog_row_value_options = ''", c.Name)
}

func (c *column) appendInteger(dst []byte, value int64) ([]byte, error) {
	switch {
	case c.dataType == "enum" && value > int64(len(c.labels)):
		return nil, database.Unfit("the schema of the upstream column %q has changed: its ENUM has more labels", c.Name)
	case c.dataType == "enum" && value == 0:
		return dst, nil
	case c.dataType == "enum":
		return append(dst, c.labels[value-1]...), nil
	case c.dataType == "set":
		var members []string
		for i, label := range c.labels {
			if value>>i&1 != 0 {
				members = append(members, label)
			}
		}
		return append(dst, strings.Join(members, ",")...), nil
	case c.unsignedBits > 0:
		return strconv.AppendUint(dst, uint64(value)&(1<<c.unsignedBits-1), 10), nil
	}
	return strconv.AppendInt(dst, value, 10), nil
}

func (c *column) appendString(dst, value []byte) []byte {
	switch {
	case c.latin1:
		// MySQL's latin1 is Windows-1252, with the control characters where that has gaps.
		for _, b := range value {
			r := charmap.Windows1252.DecodeByte(b)
			if r == utf8.RuneError {
				r = rune(b)
			}
			dst = utf8.AppendRune(dst, r)
		}
		return dst
	case c.dataType == "uuid":
		var id uuid.UUID
		copy(id[:], value)
		return append(dst, id.String()...)
	case c.dataType == "json" && len(value) == 0:
		return append(dst, "null"...)
	}
	return append(append(dst, value...), bytes.Repeat([]byte{0}, max(c.length-len(value), 0))...)
}

// useLoggedLabels takes the labels from a log that has them. The catalog spells a character of four
// bytes as a question mark.
func (c *column) useLoggedLabels(labels []string) {
	if len(labels) == len(c.labels) {
		for i, label := range labels {
			c.labels[i] = string(c.appendString(nil, []byte(label)))
		}
	}
}
