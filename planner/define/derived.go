package define

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/proto"

	"freshet/internal/access"
	"freshet/internal/sqlerr"
	"freshet/planner/logical"
	"freshet/planner/lookup"
	"freshet/planner/parse"
	"freshet/planner/statement"
	"freshet/proto/catalogpb"
)

// createDerived makes a materialized view, or a stream that stores a push query.
func (d definer) createDerived(node *pg.CreateTableAsStmt) (statement.Statement, error) {
	into, materialized := node.Into, node.Objtype == pg.ObjectType_OBJECT_MATVIEW
	if err := d.checkDerived(node, materialized); err != nil {
		return nil, err
	}
	table, err := d.newTable(into.Rel)
	if err != nil {
		return unclaimed(err, node.IfNotExists)
	}
	def, object := table.def, &catalogpb.Object{Schema: table.def.Schema, Name: table.def.Name}
	plan, err := d.Derived(object, node.Query, d.source.TextAfter("as"))
	if err != nil {
		return nil, err
	}
	def.Derivation = &catalogpb.Derivation{Materialized: materialized}
	query, err := table.derive(object, plan)
	if err != nil {
		return nil, err
	}
	if emit := query.Emit; !materialized {
		if emit.Progress || emit.For != 0 || emit.Limit != 0 {
			return nil, sqlerr.Unsupported("WITH PROGRESS, FOR or LIMIT in a derived stream")
		}
		if def.Derivation.FromNow = !emit.FromStart; emit.Cursor != nil {
			def.Derivation.Cursor, def.Derivation.CursorKey = new(int64(emit.Cursor.Seq)), emit.Cursor.KeyIDs
		}
	}
	if err := table.addColumns(object.GetView().Columns, into.ColNames); err != nil {
		return nil, err
	}
	if err := table.setOptions(into.Options); err != nil {
		return nil, err
	}
	if def.ReplaceOnConflict || def.VersionColumn != 0 {
		return nil, sqlerr.New(sqlerr.InvalidDefinition, "the options on_conflict and version do not apply to %s, whose query decides what it holds", def.Label())
	}
	if err := table.keyBy(query.Emit.KeyColumns); err != nil {
		return nil, err
	}
	return table.out, table.lay()
}

func (d definer) checkDerived(node *pg.CreateTableAsStmt, materialized bool) error {
	switch {
	case materialized && d.source.Emit != nil:
		return sqlerr.New(sqlerr.Syntax, "a materialized view takes a query without EMIT CHANGES").WithHint("CREATE STREAM ... AS stores a push query")
	case !materialized && !d.source.Stream:
		return sqlerr.New(sqlerr.Syntax, "a table cannot store a push query").WithHint("use CREATE STREAM ... AS, or CREATE MATERIALIZED VIEW")
	case node.Into.SkipData:
		return sqlerr.Unsupported("WITH NO DATA for a stored result").WithHint("DEACTIVATE pauses one")
	}
	return parse.Only(node.Into, "rel", "col_names", "options", "on_commit")
}

// keyBy makes some columns the primary key. A query may give NULL in any column, these included.
func (d *draft) keyBy(places []int) (err error) {
	var names []string
	for _, at := range places {
		names = append(names, d.def.Columns[at].Name)
	}
	if d.def.ReplaceOnConflict = names != nil; names != nil {
		err = d.addIndex(&catalogpb.Index{Primary: true, Unique: true}, names)
	}
	for _, column := range d.def.Columns {
		column.NotNull = false
	}
	return err
}

// derive records the next revision of the table's query.
func (d *draft) derive(view *catalogpb.Object, plan *logical.Plan) (*statement.Query, error) {
	derivation := d.def.Derivation
	if len(d.Effects.Steps)+len(d.Effects.Locked) > 0 || d.Effects.Counts {
		return nil, sqlerr.Unsupported("a stored result whose query writes, locks or moves a sequence")
	}
	if d.Effects.NamesUser {
		return nil, sqlerr.Unsupported("CURRENT_USER in a stored result")
	}
	query, err := d.finisher.Derived(plan, derivation.Materialized)
	if err != nil {
		return nil, err
	}
	derivation.View, derivation.Needs, derivation.Inputs = view.GetView(), view.Needs, nil
	derivation.Revision++
	for _, table := range query.Tables {
		if table.Id == 0 {
			return nil, sqlerr.Unsupported("a stored result that reads %s.%s", table.Schema, table.Name).WithHint("subscribe to it with EMIT CHANGES")
		}
		input := proto.CloneOf(table)
		input.Derivation, input.Acl = nil, nil
		derivation.Inputs = append(derivation.Inputs, input)
	}
	derivation.Plan, err = proto.Marshal(query.Plan)
	return query, err
}

// materialized finds a materialized view. With missingOK it is nil if there is none.
func (d definer) materialized(name *pg.RangeVar, missingOK bool) (*catalogpb.Table, error) {
	table, err := d.existing(name, missingOK)
	if table != nil && !table.Derivation.GetMaterialized() {
		return nil, parse.ErrorAt(name.Location, sqlerr.New(sqlerr.WrongObjectType, "%q is a %s, not a materialized view", table.Name, table.Noun()))
	}
	return table, err
}

func (d definer) refresh(node *pg.RefreshMatViewStmt) (statement.Statement, error) {
	if node.SkipData {
		return nil, sqlerr.Unsupported("REFRESH ... WITH NO DATA").WithHint("DEACTIVATE pauses a view")
	}
	table, err := d.materialized(node.Relation, false)
	if err != nil {
		return nil, err
	}
	return &statement.Refresh{Table: table}, d.Actor.Require(access.Own, table)
}

func (d definer) activate(tables []*catalogpb.Table) (statement.Statement, error) {
	out := new(statement.Define)
	for _, table := range tables {
		if table.Derivation == nil {
			return nil, sqlerr.New(sqlerr.WrongObjectType, "%s is not a materialized view or a derived stream", table.Label())
		}
		if err := d.Actor.Require(access.Own, table); err != nil {
			return nil, err
		}
		if revised := proto.CloneOf(table); revised.Derivation.Paused != d.source.Deactivate {
			revised.Derivation.Paused = d.source.Deactivate
			out.Alter = append(out.Alter, &statement.Alteration{Old: table, New: revised})
		}
	}
	if out.Alter == nil {
		return &statement.Nothing{}, nil
	}
	return out, nil
}

func (d definer) alterMaterialized(node *pg.AlterTableStmt) (statement.Statement, error) {
	if table, err := d.materialized(node.Relation, node.MissingOk); table == nil {
		return &statement.Nothing{}, err
	}
	if d.source.AddedColumn == "" {
		return d.alterTable(node)
	}
	command := node.Cmds[0].GetAlterTableCmd()
	if len(node.Cmds) > 1 || command.Subtype != pg.AlterTableType_AT_AddColumn {
		return nil, sqlerr.New(sqlerr.Syntax, "ADD COLUMN ... AS must be the statement's only action")
	}
	return d.alter(node.Relation, false, func(table *draft) error {
		if table.isSatisfied(command) {
			return nil
		}
		return table.addAggregate(command.Def.GetColumnDef().Colname, d.source.AddedColumn)
	})
}

// addAggregate gives a materialized view's query one more column.
func (d *draft) addAggregate(name, expression string) error {
	object := d.def.AsView()
	view := object.GetView()
	source, err := parse.Parse(view.Sql)
	if err != nil {
		return err
	}
	added, err := parse.Parse("SELECT " + expression)
	if err != nil {
		return sqlerr.New(sqlerr.CodeOf(err), "in the column's expression: %w", err)
	}
	alone := added.Node.GetSelectStmt()
	if len(alone.TargetList) != 1 || added.Emit != nil || parse.Only(alone, "target_list", "op", "limit_option") != nil || alone.TargetList[0].GetResTarget().Name != "" {
		return sqlerr.New(sqlerr.Syntax, "ADD COLUMN ... AS takes one expression")
	}
	if query := source.Node.GetSelectStmt(); len(query.TargetList) == 0 || len(query.DistinctClause) > 0 || len(query.GroupClause) == 0 && d.def.Key() != nil {
		return sqlerr.Unsupported("adding a column to a view that is not an aggregate")
	}
	view.Sql = source.WithTarget(expression + " AS " + lookup.Quote(name))
	view.AddedColumns++
	plan, err := d.Extended(object, added.Node)
	if err != nil {
		return err
	}
	query, err := d.derive(object, plan)
	if err != nil {
		return err
	}
	var key []uint32
	for _, at := range query.Emit.KeyColumns {
		key = append(key, d.def.Columns[min(at, len(d.def.Columns)-1)].Id)
	}
	isKnown := func(table *catalogpb.Table) bool { return d.old.Derivation.Input(table.Id) != nil }
	if len(query.Fields) != len(view.Columns)+1 || !slices.Equal(key, d.def.Key().GetColumns()) || slices.ContainsFunc(query.Tables, func(t *catalogpb.Table) bool { return !isKnown(t) }) {
		return sqlerr.Unsupported("adding a column that changes a view's key or the tables that it reads")
	}
	column, err := d.addColumn(name, query.Fields[len(view.Columns)].Type)
	view.Columns = append(view.Columns, column)
	return err
}
