package define

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"freshet/internal/sqlerr"
	"freshet/planner/bind"
	"freshet/planner/lookup"
	"freshet/planner/parse"
	"freshet/proto/catalogpb"
)

// option is one name that WITH takes.
type option struct {
	set func(d *draft, value string) error
	// reset is nil for an option that is fixed at CREATE.
	reset func(*catalogpb.Table)
}

var options = map[string]option{
	"time":             {set: (*draft).setTime},
	"series":           {set: (*draft).setSeries},
	"on_conflict":      {set: (*draft).setOnConflict},
	"version":          {set: (*draft).setVersion},
	"sketches":         {set: (*draft).setSketches, reset: clearSketches},
	"fillfactor":       {set: checkFillFactor, reset: func(*catalogpb.Table) {}},
	"hot":              durationOption(func(def *catalogpb.Table) **int64 { return &def.HotMicros }),
	"retention":        durationOption(func(def *catalogpb.Table) **int64 { return &def.RetentionMicros }),
	"lake_lag":         durationOption(func(def *catalogpb.Table) **int64 { return &def.LakeLagMicros }),
	"change_retention": durationOption(func(def *catalogpb.Table) **int64 { return &def.ChangeRetentionMicros }),
}

func (d *draft) setOptions(list []*pg.Node) error {
	return d.eachOption(list, func(o option, node *pg.DefElem) error {
		if node.Arg == nil {
			return sqlerr.New(sqlerr.Syntax, "the option %s needs a value", node.Defname)
		}
		return o.set(d, parse.OptionValue(node.Arg))
	})
}

func (d *draft) resetOptions(list []*pg.Node) error {
	return d.eachOption(list, func(o option, node *pg.DefElem) error {
		if node.Arg != nil {
			return sqlerr.New(sqlerr.Syntax, "RESET takes no values")
		}
		o.reset(d.def)
		return nil
	})
}

func (d *draft) eachOption(list []*pg.Node, apply func(option, *pg.DefElem) error) error {
	seen := map[string]bool{}
	return each(list, func(item *pg.Node) error {
		node := item.GetDefElem()
		name := node.Defname
		o, known := options[name]
		err := parse.Only(node, "defname", "arg", "defaction", "arg_location")
		switch {
		case err != nil:
		case !known:
			err = lookup.Suggest(sqlerr.New(sqlerr.InvalidParameterValue, "there is no option %q", name), name, slices.Sorted(maps.Keys(options)))
		case seen[name]:
			err = sqlerr.New(sqlerr.Syntax, "the option %s is given twice", name)
		case d.old != nil && o.reset == nil:
			err = sqlerr.New(sqlerr.InvalidDefinition, "the option %s is fixed when a table is created", name)
		default:
			err = apply(o, node)
		}
		seen[name] = true
		return parse.ErrorAt(node.Location, err)
	})
}

func durationOption(field func(*catalogpb.Table) **int64) option {
	return option{
		set: func(d *draft, value string) error {
			// A bare 30 would be read as seconds, and a retention meant in days would lose rows.
			if strings.Trim(value, "0123456789. ") == "" && strings.Trim(value, "0. ") != "" {
				return sqlerr.New(sqlerr.InvalidParameterValue, "the interval %q needs a unit", value).WithHint("write it as '%s days'", value)
			}
			micros, err := bind.Micros(value)
			*field(d.def) = &micros
			return err
		},
		reset: func(def *catalogpb.Table) { *field(def) = nil },
	}
}

// listedColumns resolves names separated by commas. A column whose own name has a comma is
// found if it is the only one listed.
func (d *draft) listedColumns(value string) ([]uint32, error) {
	if ids, err := d.columnIDs([]string{value}); err == nil || strings.TrimSpace(value) == "" {
		return ids, nil
	}
	names := strings.Split(value, ",")
	for i, name := range names {
		names[i] = strings.Trim(strings.TrimSpace(name), `"`)
	}
	return d.columnIDs(names)
}

func (d *draft) setTime(name string) error {
	column, err := d.Column(d.def, name)
	if err != nil {
		return err
	}
	if !column.ValueType().IsTimestamp() {
		return sqlerr.New(sqlerr.DatatypeMismatch, "the time column %q must be a timestamp, not %s", column.Name, column.ValueType())
	}
	d.def.TimeColumn, column.NotNull = column.Id, true
	return nil
}

func (d *draft) setSeries(value string) (err error) {
	d.def.SeriesColumns, err = d.listedColumns(value)
	return err
}

func (d *draft) setOnConflict(value string) error {
	if value = parse.LowerCase(value); value != "replace" && value != "error" {
		return sqlerr.New(sqlerr.InvalidParameterValue, "on_conflict must be 'replace' or 'error', not %q", value)
	}
	d.def.ReplaceOnConflict = value == "replace"
	return nil
}

// setVersion refuses NULL in the column, since a NULL is neither older nor newer than anything.
func (d *draft) setVersion(name string) error {
	column, err := d.Column(d.def, name)
	if err == nil {
		d.def.VersionColumn, column.NotNull = column.Id, true
	}
	return err
}

func (d *draft) setSketches(value string) error {
	ids, err := d.listedColumns(value)
	for _, column := range d.def.Columns {
		column.Sketches = slices.Contains(ids, column.Id)
	}
	return err
}

// checkFillFactor keeps nothing. The option leaves PostgreSQL room to change rows in place, which never happens here.
func checkFillFactor(_ *draft, value string) error {
	if percent, err := strconv.Atoi(value); err != nil || percent < 10 || percent > 100 {
		return sqlerr.New(sqlerr.InvalidParameterValue, "fillfactor must be a whole number from 10 to 100, not %q", value)
	}
	return nil
}

func clearSketches(def *catalogpb.Table) {
	for _, column := range def.Columns {
		column.Sketches = false
	}
}
