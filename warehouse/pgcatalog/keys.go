package pgcatalog

import "slices"

// btreeOID is the one index method. It is what CREATE INDEX calls the sorted tables that indexes are here.
const btreeOID int64 = 403

// keyTables describe indexes and constraints.
var keyTables = []*table{
	newTable("pg_index", 2610, relationsOf(indexKind),
		relationOID("indexrelid"),
		field("indrelid", func(r *relation) int64 { return r.table.oid }),
		field("indnatts", keyLength), field("indnkeyatts", keyLength),
		field("indisunique", func(r *relation) bool { return r.index.Unique }),
		field("indisprimary", func(r *relation) bool { return r.index.Primary }),
		field("indkey", func(r *relation) int2vector { return r.table.numbers(r.index.Columns) }),
		field("indcollation", func(r *relation) (collations oidvector) {
			for _, a := range r.columns {
				collations = append(collations, a.valueType().collation())
			}
			return collations
		}),
		field("indclass", func(r *relation) oidvector { return slices.Repeat(oidvector{defaultClassOID}, len(r.columns)) }),
		field("indoption", func(r *relation) int2vector { return make(int2vector, len(r.columns)) }),
		always(true, "indimmediate", "indisvalid", "indisready", "indislive"), null[string]("indexprs", "indpred"),
		always(false, "indnullsnotdistinct", "indisexclusion", "indisclustered", "indcheckxmin", "indisreplident")),

	newTable("pg_constraint", 2606, func(v *View) []*constraint { return v.constraints },
		field("oid", func(c *constraint) int64 { return c.oid }),
		field("conname", func(c *constraint) string { return c.name }),
		field("connamespace", func(c *constraint) int64 { return c.table.schema.oid }),
		field("contype", (*constraint).kind),
		field("conrelid", func(c *constraint) int64 { return c.table.oid }),
		field("conindid", func(c *constraint) int64 {
			if c.index == nil {
				return noOID
			}
			return c.index.oid
		}),
		field("conkey", func(c *constraint) []int16 { return c.columns }),
		field("connoinherit", func(c *constraint) bool { return c.check == nil }),
		computed("conbin", func(_ *View, c *constraint) (string, bool) { return "(" + c.check.GetSql() + ")", c.check != nil }),
		always(false, "condeferrable", "condeferred"), always(true, "convalidated", "conislocal"), always(int16(0), "coninhcount"),
		always(noOID, "contypid", "conparentid", "confrelid"), always(" ", "confupdtype", "confdeltype", "confmatchtype"),
		null[[]int16]("confkey", "confdelsetcols"), null[[]int64]("conpfeqop", "conppeqop", "conffeqop", "conexclop")),

	oneRow("pg_am", 2601, always(btreeOID, "oid"), always("btree", "amname"), always(regproc(noOID), "amhandler"), always("i", "amtype")),

	// Each type has one order, so one operator class serves them all.
	oneRow("pg_opclass", 2616, always(defaultClassOID, "oid"), always(btreeOID, "opcmethod"), always("default_ops", "opcname"),
		always[int64](catalogOID, "opcnamespace"), always[int64](serverOID, "opcowner"), always(true, "opcdefault"), always(noOID, "opcfamily", "opcintype", "opckeytype")),
}

const defaultClassOID int64 = 10000

func keyLength(index *relation) int16 { return int16(len(index.columns)) }

func (c *constraint) kind() string {
	if c.check != nil {
		return "c"
	}
	return choose(c.index.index.Primary, "p", "u")
}
