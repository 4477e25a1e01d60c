package define

import (
	"slices"

	"freshet/internal/sqlerr"
	"freshet/planner/bind"
	"freshet/planner/logical"
	"freshet/planner/statement"
	"freshet/planner/substrait"
	"freshet/proto/catalogpb"
)

// obstacles returns the plans that find a stored row which the new definition does not allow.
func (d *draft) obstacles() (found []statement.Obstacle, err error) {
	stored, revised := logical.NewScan(d.old, d.old.Name), logical.NewScan(d.def, d.def.Name)
	refuse := func(condition *logical.Expr, err error) {
		if condition = condition.Fold(d.zone); !condition.IsBool(false) {
			plan := &logical.Plan{Root: logical.Where(stored, []*logical.Expr{condition}), Output: []*logical.Column{stored.Seq()}, Names: []string{catalogpb.SeqName}}
			found = append(found, statement.Obstacle{Rows: statement.Rows{Plan: substrait.Write(plan), Tables: plan.Tables()}, Err: err})
		}
	}
	// values is what each column will hold in the stored rows.
	values := make([]*logical.Expr, len(d.def.Columns))
	for i, column := range d.def.Columns {
		if at := d.old.Position(column.Id); at >= 0 {
			values[i] = logical.Ref(stored.All[at])
		} else if values[i] = logical.Constant(column.FillValue()); slices.Contains(d.unfilled, column.Id) {
			refuse(logical.Bool(true), sqlerr.Unsupported("adding a column whose DEFAULT is not a constant to a table that has rows").
				WithHint("add it with no default, then SET DEFAULT and UPDATE"))
		}
		if column.NotNull && !d.old.Column(column.Id).GetNotNull() {
			refuse(logical.Builtin("is_null", values[i]), sqlerr.New(sqlerr.NotNullViolation, "column %q would be NULL in rows that are already stored", column.Name))
		}
	}
	for _, check := range d.def.Checks {
		if !slices.Contains(d.newChecks, check) {
			continue
		}
		condition, err := bind.StoredCheck(check, revised, d.zone)
		if err != nil {
			return nil, err
		}
		for _, id := range check.Columns {
			condition = condition.Substitute(revised.All[d.def.Position(id)], values[d.def.Position(id)])
		}
		refuse(logical.Builtin("is_false", condition), sqlerr.New(sqlerr.CheckViolation, "rows that are already stored violate the check %q, which is %s", check.Name, check.Sql))
	}
	return found, nil
}
