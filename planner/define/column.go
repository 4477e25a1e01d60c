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
	t, isSerial := serialType(node.TypeName)
	var err error
	if !isSerial {
		t, err = bind.Type(node.TypeName)
	}
	var column *catalogpb.Column
	if err == nil {
		column, err = d.addColumn(node.Colname, t)
	}
	if err == nil && isSerial {
		err = d.number(column, nil)
	}
	return parse.ErrorAt(node.Location, err)
}

// isSatisfied reports whether ADD COLUMN IF NOT EXISTS finds its column there already.
func (d *draft) isSatisfied(command *pg.AlterTableCmd) bool {
	return command.MissingOk && sqlerr.CodeOf(d.checkNewColumnName(command.Def.GetColumnDef().Colname)) == sqlerr.DuplicateColumn
}

// appendColumn is ADD COLUMN. No stored row is rewritten: they all read as the default.
func (d *draft) appendColumn(command *pg.AlterTableCmd) error {
	if d.isSatisfied(command) {
		return nil
	}
	if err := d.declareColumn(command.Def); err != nil {
		return err
	}
	if err := d.constrainElement(command.Def); err != nil {
		return err
	}
	column, _ := d.Column(d.def, command.Def.GetColumnDef().Colname)
	fill, err := bind.StoredDefault(column, d.zone)
	switch {
	case err != nil:
	case fill.Op != logical.OpConstant:
		d.unfilled = append(d.unfilled, column.Id)
	case !fill.IsNull():
		column.Fill = append([]byte{}, fill.Value.Data...)
	}
	return err
}

// dropColumn takes with it the column's own sequence, and the checks and the plain indexes that use it.
func (d *draft) dropColumn(column *catalogpb.Column, behavior pg.DropBehavior) error {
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
	if d.removal == nil {
		d.removal = d.newRemoval(d.out, behavior)
	}
	d.removal.addColumn(d, column, behavior)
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
