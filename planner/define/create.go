package define

import (
	"slices"
	"strings"
	"unicode/utf8"

	pg "github.com/pganalyze/pg_query_go/v6"

	"freshet/internal/compare"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/planner/parse"
	"freshet/planner/statement"
	"freshet/proto/catalogpb"
)

// draft is a table's record while a statement makes or changes it.
type draft struct {
	definer
	def *catalogpb.Table
	// old is nil while the table is being created.
	old *catalogpb.Table
	// out gathers what else the statement does.
	out *statement.Define
	// removal is nil unless the statement drops a column.
	removal *removal
	// The stored rows are still to be tested for newChecks, and have no value for the unfilled columns.
	newChecks []*catalogpb.Check
	unfilled  []uint32
}

func (d definer) newTable(name *pg.RangeVar) (*draft, error) {
	schema, err := d.claim("table", name)
	def := &catalogpb.Table{Schema: schema, Name: name.Relname, Stream: d.source.Stream}
	return &draft{definer: d, def: def, out: &statement.Define{Create: def}}, err
}

// created finishes a new table whose columns and constraints are all there.
func (d *draft) created(options []*pg.Node) (statement.Statement, error) {
	if err := d.setOptions(options); err != nil {
		return nil, err
	}
	return d.out, d.lay()
}

// longestName keeps names fit for messages, headers and the lake's metadata.
const longestName = 1024

func checkName(noun, name string) error {
	if name == "" || len(name) > longestName || !utf8.ValidString(name) || strings.ContainsRune(name, 0) {
		return sqlerr.New(sqlerr.InvalidDefinition, "%.60q cannot name a %s: a name is 1 to %d bytes of UTF-8 text", name, noun, longestName)
	}
	return nil
}

func (d definer) createTable(node *pg.CreateStmt) (statement.Statement, error) {
	if err := parse.Only(node, "relation", "table_elts", "options", "oncommit", "if_not_exists"); err != nil {
		return nil, err
	}
	if node.Oncommit != pg.OnCommitAction_ONCOMMIT_NOOP {
		return nil, sqlerr.Unsupported("ON COMMIT")
	}
	table, err := d.newTable(node.Relation)
	if err != nil {
		return unclaimed(err, node.IfNotExists)
	}
	if rebuilds(node) {
		return table.rebuild(node)
	}
	// A constraint may name a column that is declared after it, so the columns come first.
	for _, element := range node.TableElts {
		if element.GetConstraint() == nil {
			if err := table.declareColumn(element); err != nil {
				return nil, err
			}
		}
	}
	if err := each(node.TableElts, table.constrainElement); err != nil {
		return nil, err
	}
	return table.created(node.Options)
}

// lay settles how a new table is stored: its time column, its layout and its series.
func (d *draft) lay() error {
	def := d.def
	if len(def.Columns) == 0 {
		return sqlerr.New(sqlerr.InvalidDefinition, "a table needs at least one column")
	}
	if err := d.settleTime(); err != nil {
		return err
	}
	if key := def.Key(); key != nil {
		def.Indexes = slices.Insert(slices.DeleteFunc(def.Indexes, func(index *catalogpb.Index) bool { return index == key }), 0, key)
		switch holdsTime := slices.Contains(key.Columns, def.TimeColumn); {
		case holdsTime && len(def.SeriesColumns) == 0 && !slices.ContainsFunc(key.Columns, d.hasEqualSpellings):
			// A window's other bound would make each row a series of its own.
			def.SeriesColumns = slices.DeleteFunc(slices.Clone(key.Columns), func(id uint32) bool { return def.Column(id).ValueType().IsTimestamp() })
		case !holdsTime && !def.Stream:
			def.Layout = catalogpb.Layout_LAYOUT_KEY
		}
	}
	return d.validate()
}

// hasEqualSpellings reports whether a column's values can be equal yet differ, as 0 and -0 do.
// A series keeps its values once, so storage refuses such a series column.
func (d *draft) hasEqualSpellings(id uint32) bool {
	return compare.HasVariants(d.def.Column(id).ValueType())
}

func (d *draft) timestamps() []*catalogpb.Column {
	return slices.DeleteFunc(slices.Clone(d.def.Columns), func(column *catalogpb.Column) bool {
		return column.Hidden || !column.ValueType().IsTimestamp()
	})
}

func (d *draft) settleTime() error {
	def := d.def
	if def.TimeColumn != 0 {
		return nil
	}
	if timestamps := d.timestamps(); len(timestamps) == 1 {
		def.TimeColumn = timestamps[0].Id
		return nil
	}
	arrival, err := d.addColumn(catalogpb.ArrivalName, types.TimestampTZ)
	if err != nil {
		return sqlerr.New(sqlerr.ReservedName, "a table with no time column of its own keeps arrival time in %q, so no other column may have that name", catalogpb.ArrivalName).
			WithHint("name the time column with WITH (time = '...')")
	}
	arrival.Hidden, arrival.NotNull, def.TimeColumn = true, true, arrival.Id
	return nil
}

// validate checks the rules that tie a table's parts together.
func (d *draft) validate() error {
	def := d.def
	switch {
	case def.IsSeries(def.TimeColumn):
		return sqlerr.New(sqlerr.InvalidDefinition, "the time column %q cannot also be a series column", def.Column(def.TimeColumn).Name)
	case def.ReplaceOnConflict && def.Key() == nil:
		return sqlerr.New(sqlerr.InvalidDefinition, "on_conflict = 'replace' needs a PRIMARY KEY or a UNIQUE constraint")
	case def.VersionColumn != 0 && !def.ReplaceOnConflict:
		return sqlerr.New(sqlerr.InvalidDefinition, "the option version needs on_conflict = 'replace'")
	case def.RetentionMicros != nil && def.Column(def.TimeColumn).Hidden && len(d.timestamps()) > 1:
		return sqlerr.New(sqlerr.InvalidDefinition, "with several timestamp columns, retention needs the option time to say which one counts")
	}
	for _, column := range def.Columns {
		if err := d.checkNotNanoseconds(column.Name); err != nil {
			return err
		}
	}
	return nil
}

// checkNotNanoseconds refuses the name under which the lake keeps the nanoseconds of a column.
func (d *draft) checkNotNanoseconds(name string) error {
	if base, ok := strings.CutSuffix(name, "__ns"); ok && d.isNanoseconds(base) {
		return sqlerr.New(sqlerr.ReservedName, "the column name %q is reserved for the nanoseconds of %q", name, base)
	}
	return nil
}

func (d *draft) isNanoseconds(name string) bool {
	return slices.ContainsFunc(d.timestamps(), func(column *catalogpb.Column) bool { return column.Name == name && column.ValueType().Precision == 9 })
}
