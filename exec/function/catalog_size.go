package function

import (
	"fmt"
	"math"
	"strconv"

	"freshet/internal/convert"
	"freshet/internal/kernel"
)

var sizes = []*Function{
	storedSize("pg_table_size", Relations, "a table, its indexes included", "pg_relation_size", "pg_total_relation_size"),
	storedSize("pg_database_size", Databases, "the tables that the user has a right on"),
	fixedFact("pg_size_pretty", "A number of bytes in a unit that suits it.", takes(bigint).gives(text, prettySizes), takes(numeric).gives(text, prettySizes)),
}

func storedSize(name string, class Class, what string, aliases ...string) *Function {
	f := onCatalog(name, "The bytes on the server's disk of "+what+".", takes(reference).gives(bigint, catalogValue(func(c Catalog, r kernel.Row) (int64, bool, error) {
		oid, err := oidOf(c, class, r, 0)
		if err != nil {
			return 0, false, err
		}
		return c.Bytes(class, oid)
	})).byNameOrOID()...)
	f.Aliases = aliases
	return f
}

func prettySizes(c call) kernel.Func {
	var spelt []byte
	return kernel.EachText(func(dst []byte, r kernel.Row) ([]byte, error) {
		spelt = convert.AppendText(spelt[:0], r.Args[0], r.Index, c.location)
		bytes, err := strconv.ParseFloat(textOf(spelt), 64)
		if math.Abs(bytes) < 10<<10 {
			return append(append(dst, spelt...), " bytes"...), err
		}
		// A unit is left once the rounded number would reach 10 of the next.
		unit := 0
		for bytes /= 1 << 10; math.Abs(math.Round(bytes)) >= 10<<10 && unit < len(sizeUnits)-1; unit++ {
			bytes /= 1 << 10
		}
		return fmt.Appendf(dst, "%.0f %s", math.Round(bytes), sizeUnits[unit]), err
	})
}

var sizeUnits = []string{"kB", "MB", "GB", "TB", "PB"}
