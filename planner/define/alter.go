package define

import (
	"regexp"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/proto"

	"freshet/internal/access"
	"freshet/internal/sqlerr"
	"freshet/planner/statement"
	"freshet/proto/catalogpb"
)

func (d definer) revise(table *catalogpb.Table) *draft {
	return &draft{definer: d, def: proto.CloneOf(table), old: table, out: new(statement.Define)}
}

func (d *draft) altered() (statement.Statement, error) {
	if err := d.Actor.Require(access.Own, d.old); err != nil {
		return nil, err
	}
	if proto.Equal(d.old, d.def) {
		return &statement.Nothing{}, nil
	}
	if err := d.validate(); err != nil {
		return nil, err
	}
	if d.removal != nil {
		if err := d.removal.complete(); err != nil {
			return nil, err
		}
	}
	if err := d.checkDerivations(); err != nil {
		return nil, err
	}
	obstacles, err := d.obstacles()
	d.out.Alter = append(d.out.Alter, &statement.Alteration{Old: d.old, New: d.def, Obstacles: obstacles})
	return d.out, err
}

func (d definer) alter(name *pg.RangeVar, missingOK bool, change func(*draft) error) (statement.Statement, error) {
	old, err := d.existing(name, missingOK)
	if old == nil {
		return &statement.Nothing{}, err
	}
	table := d.revise(old)
	if err := change(table); err != nil {
		return nil, err
	}
	return table.altered()
}

func (d definer) alterTable(node *pg.AlterTableStmt) (statement.Statement, error) {
	return d.alter(node.Relation, node.MissingOk, func(table *draft) error {
		return each(node.Cmds, func(command *pg.Node) error { return table.apply(command.GetAlterTableCmd()) })
	})
}

var wordStart = regexp.MustCompile(`[A-Z][a-z]`)

func (d *draft) apply(command *pg.AlterTableCmd) error {
	switch command.Subtype {
	case pg.AlterTableType_AT_AddColumn:
		return d.appendColumn(command)
	case pg.AlterTableType_AT_DropColumn, pg.AlterTableType_AT_ColumnDefault, pg.AlterTableType_AT_SetNotNull, pg.AlterTableType_AT_DropNotNull:
		column, err := d.Column(d.def, command.Name)
		if err == nil {
			return d.alterColumn(command, column)
		}
		if command.MissingOk && sqlerr.CodeOf(err) == sqlerr.UndefinedColumn {
			return nil
		}
		return err
	case pg.AlterTableType_AT_AddConstraint:
		return d.constrainElement(command.Def)
	case pg.AlterTableType_AT_DropConstraint:
		return d.dropConstraint(command.Name, command.MissingOk)
	case pg.AlterTableType_AT_SetRelOptions:
		return d.setOptions(command.Def.GetList().Items)
	case pg.AlterTableType_AT_ResetRelOptions:
		return d.resetOptions(command.Def.GetList().Items)
	}
	action := wordStart.ReplaceAllString(strings.TrimPrefix(command.Subtype.String(), "AT_"), " $0")
	return sqlerr.Unsupported("ALTER TABLE ...%s", strings.ToUpper(action))
}

func (d *draft) alterColumn(command *pg.AlterTableCmd, column *catalogpb.Column) (err error) {
	switch command.Subtype {
	case pg.AlterTableType_AT_DropColumn:
		return d.dropColumn(column, command.Behavior)
	case pg.AlterTableType_AT_ColumnDefault:
		if clearDefault(column); command.Def != nil {
			column.DefaultSql, err = d.Default(command.Def, column)
		}
	case pg.AlterTableType_AT_SetNotNull:
		column.NotNull = true
	default:
		key := d.def.Key()
		if column.NotNull && (column.Id == d.def.TimeColumn || column.Id == d.def.VersionColumn || key.GetPrimary() && slices.Contains(key.Columns, column.Id)) {
			return sqlerr.New(sqlerr.InvalidDefinition, "column %q is the time or version column, or in the primary key, so it stays NOT NULL", column.Name)
		}
		column.NotNull = false
	}
	return err
}

func (d definer) rename(node *pg.RenameStmt) (statement.Statement, error) {
	isTable := func(kind pg.ObjectType) bool {
		return kind == pg.ObjectType_OBJECT_TABLE || kind == pg.ObjectType_OBJECT_MATVIEW
	}
	switch {
	case isTable(node.RenameType):
		return d.alter(node.Relation, node.MissingOk, func(table *draft) error { return table.renameTable(node.Newname) })
	case node.RenameType == pg.ObjectType_OBJECT_COLUMN && isTable(node.RelationType):
		return d.alter(node.Relation, node.MissingOk, func(table *draft) error { return table.renameColumn(node.Subname, node.Newname) })
	}
	return nil, sqlerr.Unsupported("renaming anything but a table or a column")
}

func (d *draft) renameTable(name string) error {
	d.def.Name = name
	return d.checkFree("table", d.def.Schema, name)
}
