package logical

import "freshet/internal/types"

// Aliased returns e under another alias. It is a cast that changes no value, so that it is not
// mistaken for the column or the grouping key that it reads.
func Aliased(e *Expr, alias types.Alias) *Expr {
	if e.Alias == alias {
		return e
	}
	return Expr{Op: OpCast, Type: e.Type, Alias: alias, Location: e.Location}.with([]*Expr{e})
}
