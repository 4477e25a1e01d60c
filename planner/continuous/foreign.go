package continuous

import (
	"freshet/internal/sqlerr"
	"freshet/planner/logical"
)

// CheckInputs fails if a plan reads a table whose changes the server does not see.
func CheckInputs(plan *logical.Plan) (err error) {
	walk(plan, func(place *logical.Node) {
		if scan, ok := (*place).(*logical.Scan); ok && scan.Table.Attachment != nil {
			err = sqlerr.Unsupported("following the changes of the foreign table %q", scan.Table.Name).WithHint("copy it with CREATE TABLE AS")
		}
	})
	return err
}
