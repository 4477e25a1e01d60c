package define

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/planner/bind"
	"freshet/planner/logical"
	"freshet/planner/parse"
	"freshet/proto/catalogpb"
)

func (d *draft) nextID() uint32 {
	d.def.LastId++
	return d.def.LastId
}

func (d *draft) checkNewColumnName(name string) error {
	switch {
	case name == catalogpb.SeqName:
		return sqlerr.New(sqlerr.ReservedName, "the column name %q is reserved for each row's sequence number", name)
	case slices.ContainsFunc(d.def.Columns, func(column *catalogpb.Column) bool { return column.Name == name }):
		return sqlerr.New(sqlerr.DuplicateColumn, "%q already has a column %q", d.def.Name, name)
	}
	return checkName("column", name)
}

// addColumn puts a column after the declared ones.
func (d *draft) addColumn(name string, t types.Type) (*catalogpb.Column, error) {
	if err := d.checkNewColumnName(name); err != nil {
		return nil, err
	}
	at := len(d.def.Columns)
	if at > 0 && d.def.Columns[at-1].Hidden {
		at--
	}
	if at >= bind.MaxColumns && name != catalogpb.ArrivalName {
		return nil, sqlerr.New(sqlerr.LimitExceeded, "a table may have at most %d columns", bind.MaxColumns)
	}
	column := &catalogpb.Column{Id: d.nextID(), Name: name, Type: catalogpb.TypeOf(t)}
	d.def.Columns = slices.Insert(d.def.Columns, at, column)
	return column, nil
}

// declareColumn adds a column, without its constraints.
func (d *draft) declareColumn(element *pg.Node) error {
	node := element.GetColumnDef()
	if node == nil {
		return parse.Refuse(element)
	}
	if err := parse.Only(node, "colname", "type_name", "constraints", "is_local"); err != nil {
		return err
	}
	t, err := bind.Type(node.TypeName)
	if err == nil {
		_, err = d.addColumn(node.Colname, t)
	}
	return parse.ErrorAt(node.Location, err)
}

// appendColumn is ADD COLUMN. No stored row is rewritten: they all read as the default.
func (d *draft) appendColumn(command *pg.AlterTableCmd) error {
	name, checks := command.Def.GetColumnDef().Colname, len(d.def.Checks)
	if command.MissingOk && sqlerr.CodeOf(d.checkNewColumnName(name)) == sqlerr.DuplicateColumn {
		return nil
	}
	if err := d.declareColumn(command.Def); err != nil {
		return err
	}
	if err := d.constrainElement(command.Def); err != nil {
		return err
	}
	column, _ := d.Column(d.def, name)
	fill, err := bind.StoredDefault(column, d.zone)
	if err != nil {
		return err
	}
	switch {
	case fill.Op != logical.OpConstant:
		d.requireEmpty(sqlerr.Unsupported("adding a column whose DEFAULT is not a constant to a table that has rows").
			WithHint("add it with no default, then SET DEFAULT and UPDATE"))
		return nil
	case !fill.IsNull():
		column.Fill = append([]byte{}, fill.Value.Data...)
	case column.NotNull:
		d.requireEmpty(sqlerr.New(sqlerr.NotNullViolation, "column %q would be NULL in the rows already stored", name).WithHint("give it a DEFAULT"))
	}
	return each(d.def.Checks[checks:], func(check *catalogpb.Check) error { return d.checkFill(check, column, fill) })
}

// checkFill judges a new column's CHECK on the value that the stored rows will have.
func (d *draft) checkFill(check *catalogpb.Check, column *catalogpb.Column, fill *logical.Expr) error {
	scan := logical.NewScan(d.def, d.def.Name)
	condition, err := bind.StoredCheck(check, scan, d.zone)
	if err != nil {
		return err
	}
	switch verdict := condition.Substitute(scan.All[d.def.Position(column.Id)], fill).Fold(d.zone); {
	case verdict.IsBool(false):
		d.requireEmpty(sqlerr.New(sqlerr.CheckViolation, "the rows already stored would violate the check %q", check.Name))
	case verdict.Op != logical.OpConstant:
		d.requireEmpty(errCheckOnRows)
	}
	return nil
}

var errCheckOnRows = sqlerr.Unsupported("adding a CHECK to a table that has rows")

// dropColumn takes with it the checks and the plain indexes that use the column.
func (d *draft) dropColumn(column *catalogpb.Column) error {
	def := d.def
	uses := func(index *catalogpb.Index) bool { return slices.Contains(index.Columns, column.Id) }
	role := ""
	switch {
	case column.Id == def.TimeColumn:
		role = "the time column"
	case def.IsSeries(column.Id):
		role = "a series column"
	case column.Id == def.VersionColumn:
		role = "the version column"
	case slices.ContainsFunc(def.Indexes, func(index *catalogpb.Index) bool { return index.Unique && uses(index) }):
		role = "part of a key"
	case !slices.ContainsFunc(def.Columns, func(other *catalogpb.Column) bool { return other != column && !other.Hidden }):
		role = "the only column"
	}
	if role != "" {
		return sqlerr.New(sqlerr.DependentObjects, "cannot drop %q, which is %s of %q", column.Name, role, def.Name)
	}
	def.Columns = slices.DeleteFunc(def.Columns, func(other *catalogpb.Column) bool { return other == column })
	def.Indexes = slices.DeleteFunc(def.Indexes, uses)
	def.Checks = slices.DeleteFunc(def.Checks, func(check *catalogpb.Check) bool { return slices.Contains(check.Columns, column.Id) })
	return nil
}

func (d *draft) renameColumn(from, to string) error {
	column, err := d.Column(d.def, from)
	if err != nil {
		return err
	}
	if err := d.checkNewColumnName(to); err != nil {
		return err
	}
	from, column.Name = column.Name, to
	return each(d.def.Checks, func(check *catalogpb.Check) error {
		source, err := parse.Expression(check.Sql)
		if err != nil {
			return err
		}
		parse.Each(source.Node, func(ref *pg.ColumnRef) {
			if name := ref.Fields[0].GetString_(); name.Sval == from {
				name.Sval = to
			}
		})
		check.Sql, err = parse.ExpressionSQL(source.Node)
		return err
	})
}
