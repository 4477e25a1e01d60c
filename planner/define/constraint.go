package define

import (
	"slices"
	"strconv"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"freshet/internal/sqlerr"
	"freshet/planner/parse"
	"freshet/proto/catalogpb"
)

// constrainElement applies a table constraint, or those of a column that is already declared.
func (d *draft) constrainElement(element *pg.Node) error {
	node := element.GetColumnDef()
	if node == nil {
		return d.constrain(element.GetConstraint(), nil)
	}
	column, err := d.Column(d.def, node.Colname)
	if err != nil {
		return err
	}
	seen := map[pg.ConstrType]int{}
	for _, item := range node.Constraints {
		constraint := item.GetConstraint()
		seen[constraint.Contype]++
		if seen[pg.ConstrType_CONSTR_DEFAULT] > 1 || seen[pg.ConstrType_CONSTR_NULL] > 0 && seen[pg.ConstrType_CONSTR_NOTNULL]+seen[pg.ConstrType_CONSTR_PRIMARY] > 0 {
			return parse.ErrorAt(constraint.Location, sqlerr.New(sqlerr.Syntax, "the constraints of column %q contradict each other", column.Name))
		}
		if err := d.constrain(constraint, column); err != nil {
			return err
		}
	}
	return nil
}

var unbuiltConstraints = map[pg.ConstrType]string{
	pg.ConstrType_CONSTR_FOREIGN: "a foreign key", pg.ConstrType_CONSTR_EXCLUSION: "an EXCLUDE constraint",
	pg.ConstrType_CONSTR_GENERATED:       "a generated column",
	pg.ConstrType_CONSTR_ATTR_DEFERRABLE: "DEFERRABLE", pg.ConstrType_CONSTR_ATTR_DEFERRED: "INITIALLY DEFERRED",
}

// constrain applies one constraint. column is nil for a table's own.
func (d *draft) constrain(node *pg.Constraint, column *catalogpb.Column) (err error) {
	if name, ok := unbuiltConstraints[node.Contype]; ok {
		return parse.ErrorAt(node.Location, sqlerr.Unsupported("%s", name))
	}
	if err := parse.Only(node, "contype", "conname", "raw_expr", "keys", "initially_valid", "generated_when", "options"); err != nil {
		return err
	}
	if len(node.Options) > 0 && node.Contype != pg.ConstrType_CONSTR_IDENTITY {
		return parse.ErrorAt(node.Location, sqlerr.Unsupported("WITH options for a key"))
	}
	switch node.Contype {
	case pg.ConstrType_CONSTR_NULL, pg.ConstrType_CONSTR_ATTR_NOT_DEFERRABLE, pg.ConstrType_CONSTR_ATTR_IMMEDIATE:
	case pg.ConstrType_CONSTR_NOTNULL:
		column.NotNull = true
	case pg.ConstrType_CONSTR_DEFAULT:
		if err = errTwoDefaults(column); column.OwnedSequence == "" {
			column.DefaultSql, err = d.Default(node.RawExpr, column)
		}
	case pg.ConstrType_CONSTR_IDENTITY:
		column.AlwaysGenerated, err = node.GeneratedWhen == "a", d.number(column, node.Options)
	case pg.ConstrType_CONSTR_CHECK:
		err = d.addCheck(node)
	case pg.ConstrType_CONSTR_PRIMARY, pg.ConstrType_CONSTR_UNIQUE:
		names := parse.Names(node.Keys)
		if column != nil {
			names = []string{column.Name}
		}
		err = d.addIndex(&catalogpb.Index{Name: node.Conname, Unique: true, Primary: node.Contype == pg.ConstrType_CONSTR_PRIMARY}, names)
	default:
		err = sqlerr.Unsupported("the constraint %s", node.Contype)
	}
	return parse.ErrorAt(node.Location, err)
}

func (d *draft) addCheck(node *pg.Constraint) error {
	check, err := d.Check(node.RawExpr, d.def)
	if err != nil {
		return err
	}
	named := check.Columns
	if len(named) > 1 {
		named = nil
	}
	check.Name, err = d.constraintName(node.Conname, named, "check")
	d.def.Checks, d.newChecks = append(d.def.Checks, check), append(d.newChecks, check)
	return err
}

// constraintName checks the name given to an index or a check, or makes one up as PostgreSQL would.
func (d *draft) constraintName(given string, columns []uint32, suffix string) (string, error) {
	taken := func(name string) bool {
		return slices.ContainsFunc(d.def.Indexes, func(index *catalogpb.Index) bool { return index.Name == name }) ||
			slices.ContainsFunc(d.def.Checks, func(check *catalogpb.Check) bool { return check.Name == name }) ||
			suffix != "check" && d.indexedElsewhere(name)
	}
	if given != "" {
		if taken(given) {
			return "", sqlerr.New(sqlerr.DuplicateObject, "an index or a constraint called %q already exists", given)
		}
		return given, checkName("constraint", given)
	}
	parts := []string{d.def.Name}
	for _, id := range columns {
		parts = append(parts, d.def.Column(id).Name)
	}
	base := strings.Join(append(parts, suffix), "_")
	name := base
	for n := 1; taken(name); n++ {
		name = base + strconv.Itoa(n)
	}
	return name, nil
}

func (d *draft) dropConstraint(name string, missingOK bool) error {
	var names []string
	for _, check := range d.def.Checks {
		names = append(names, check.Name)
	}
	for _, index := range d.def.Indexes {
		names = append(names, index.Name)
	}
	at, err := d.findObject("constraint", name, names, missingOK)
	switch {
	case at < 0:
		return err
	case at >= len(d.def.Checks):
		return d.dropIndex(d.def.Indexes[at-len(d.def.Checks)].Id)
	}
	d.def.Checks = slices.Delete(d.def.Checks, at, at+1)
	return nil
}
