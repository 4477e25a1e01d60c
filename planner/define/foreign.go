package define

import (
	"maps"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"freshet/internal/sqlerr"
	"freshet/planner/lookup"
	"freshet/planner/parse"
	"freshet/planner/statement"
	"freshet/proto/catalogpb"
)

const (
	foreignServer = "iceberg"
	rebuildOption = "rebuild_from"
)

func (d definer) createForeignTable(node *pg.CreateForeignTableStmt) (statement.Statement, error) {
	base := node.BaseStmt
	if err := parse.Only(base, "relation", "table_elts", "oncommit", "if_not_exists"); err != nil {
		return nil, err
	}
	switch {
	case node.Servername != foreignServer:
		return nil, sqlerr.New(sqlerr.UndefinedObject, "server %q does not exist", node.Servername).WithHint("the one server is %s", foreignServer)
	case len(base.TableElts) > 0:
		return nil, sqlerr.Unsupported("declaring the columns of a foreign table").WithHint("write () to take them from Iceberg, and pick some with the option columns")
	}
	schema, err := d.claim("foreign table", base.Relation)
	if err != nil {
		return unclaimed(err, base.IfNotExists)
	}
	at := new(catalogpb.Attachment)
	var name, columns string
	if err := readOptions(node.Options, map[string]*string{
		"location": &at.Location, "table": &name, "catalog": &at.Catalog, "warehouse": &at.Warehouse, "login": &at.Login, "columns": &columns,
	}); err != nil {
		return nil, err
	}
	switch at.Table = splitList(name, "."); {
	case (at.Location == "") == (name == ""):
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "a foreign table needs either the option location or the option table")
	case name == "" && at.Catalog != "" || at.Catalog == "" && at.Warehouse+at.Login != "":
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "the option catalog goes with table, and warehouse and login go with catalog")
	case len(at.Table) == 1:
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "the table %q needs its namespace, as in 'sales.orders'", name)
	}
	return &statement.Attach{Schema: schema, Name: base.Relation.Relname, At: at, Columns: splitList(columns, ",")}, nil
}

func readOptions(list []*pg.Node, into map[string]*string) error {
	return each(list, func(item *pg.Node) (err error) {
		option := item.GetDefElem()
		switch value := into[option.Defname]; {
		case value == nil:
			err = lookup.Suggest(sqlerr.New(sqlerr.InvalidParameterValue, "there is no option %q", option.Defname), option.Defname, slices.Sorted(maps.Keys(into)))
		case *value != "":
			err = sqlerr.New(sqlerr.Syntax, "the option %s is given twice", option.Defname)
		default:
			*value = parse.OptionValue(option.Arg)
		}
		return parse.ErrorAt(option.Location, err)
	})
}

func splitList(list, separator string) (items []string) {
	if list != "" {
		for item := range strings.SplitSeq(list, separator) {
			items = append(items, strings.TrimSpace(item))
		}
	}
	return items
}

func rebuilds(node *pg.CreateStmt) bool {
	return slices.ContainsFunc(node.Options, func(item *pg.Node) bool { return item.GetDefElem().GetDefname() == rebuildOption })
}

// rebuild leaves the definition to the lake, where it is kept with the rows.
func (d *draft) rebuild(node *pg.CreateStmt) (statement.Statement, error) {
	location := parse.OptionValue(node.Options[0].GetDefElem().Arg)
	if len(node.TableElts) > 0 || len(node.Options) > 1 || location == "" {
		return nil, sqlerr.New(sqlerr.InvalidDefinition, "%s names a table's folder, and takes the place of the columns and of all other options", rebuildOption).
			WithHint("write CREATE TABLE t () WITH (%s = 'folder'), and then ALTER it", rebuildOption)
	}
	return &statement.Rebuild{Schema: d.def.Schema, Name: d.def.Name, Location: location}, nil
}
