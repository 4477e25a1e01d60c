package bind

import (
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/planner/logical"
)

// sampled binds TABLESAMPLE. Both of PostgreSQL's methods keep each row with the same chance, and
// here both draw for each row.
func (b *Binder) sampled(node *pg.RangeTableSample) relation {
	b.only(node, "relation", "method", "args")
	rows, at := b.fromItem(node.Relation), node.Location
	if method := lastName(node.Method); method != "bernoulli" && method != "system" || len(node.Args) != 1 {
		b.fail(at, sqlerr.Unsupported("this TABLESAMPLE %s", strings.ToUpper(method)).WithHint("write BERNOULLI (percent) or SYSTEM (percent)"))
		return rows
	}
	percent := b.folded(b.castTo(b.expr(node.Args[0], context{clause: "TABLESAMPLE"}), types.Float64, at))
	if b.err != nil || percent.Op != logical.OpConstant || percent.IsNull() {
		b.refuse(at, "a TABLESAMPLE whose percentage is not a constant number")
		return rows
	}
	share := vector.Values[float64](percent.Value)[0] / 100
	if !(share >= 0 && share <= 1) {
		b.failf(at, sqlerr.InvalidParameterValue, "the percentage of TABLESAMPLE must be between 0 and 100")
	}
	rows.node = logical.Where(rows.node, []*logical.Expr{b.apply("<", at, b.apply("random", at), logical.Constant(vector.Of(types.Float64, share)))})
	return rows
}
