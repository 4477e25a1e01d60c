// Package planner turns SQL text into statements whose queries are optimized Substrait plans.
//
// A statement goes through its sub-packages in turn: parse reads the text; bind resolves names
// and types, by lookup, into a tree of the package logical; decorrelate turns its subqueries into
// joins; optimize rewrites it; continuous adds what a push query needs; and substrait writes it
// out, or explain prints it. A client's own plan enters the tree through consume. DDL goes from
// parse to define or grant, which make catalog records. The outcome is a record of statement.
//
// The planner reads no data and keeps no state, so its functions are safe for concurrent use.
package planner

import (
	"cmp"
	"time"

	pg "github.com/pganalyze/pg_query_go/v6"

	"freshet/internal/access"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/planner/bind"
	"freshet/planner/logical"
	"freshet/planner/lookup"
	"freshet/planner/optimize"
	"freshet/planner/parse"
	"freshet/planner/statement"
	"freshet/planner/substrait"
	"freshet/proto/catalogpb"
)

// Catalog is what a statement may name.
type Catalog = lookup.Catalog

// Sample is what is known of a table's values.
type Sample = optimize.Sample

// Options are what a plan depends on besides its text and the catalog.
type Options struct {
	// ParamTypes are the types of the values that a client has bound. It may be short.
	// types.Null, and text, leave a parameter to be inferred from its context.
	ParamTypes []types.Type
	// Zone is the session's time zone; nil is UTC.
	Zone *time.Location
	// SearchPath is the schemas in which a bare name is sought; empty is the default one.
	SearchPath []string
	// EstimateRows gives the rough size of a table, by which joins are ordered. Without it a
	// table with the time layout is taken to be larger than one with the key layout.
	EstimateRows func(*catalogpb.Table) int64
	// Sample, unless nil, tells more of a table that is joined.
	Sample func(*catalogpb.Table) Sample
	// Actor is asked for each right that the statement needs. Nil is the server itself.
	Actor *access.Actor
	// CheckSetting, unless nil, says whether a value may be stored for a setting.
	CheckSetting func(*statement.Set) error
	// InPlace lists the materialized views, by id, that are to be computed from their queries.
	InPlace []uint64
	// DisableRules skips the optimizer.
	DisableRules bool
}

// Planned is a statement ready to run.
type Planned struct {
	Statement statement.Statement
	// Command names the statement as PostgreSQL's command tags do. It is empty if the text has none.
	Command string
	// Params has the type in which each parameter's value must be given.
	Params []types.Type
	// Explain returns what EXPLAIN would print, which is nothing for a statement that has no plan.
	Explain func() []string
}

// Plan plans one statement.
func Plan(sql string, catalog Catalog, options Options) (planned *Planned, err error) {
	defer sqlerr.Recover(&err)
	source, err := parse.Parse(sql)
	if err != nil {
		return nil, err
	}
	options.Zone = cmp.Or(options.Zone, time.UTC)
	p := &planning{Options: options, source: source, binder: bind.New(source, catalog, options.ParamTypes, options.Zone)}
	p.binder.Path, p.binder.Actor, p.binder.InPlace = options.SearchPath, options.Actor, options.InPlace
	result, err := p.authorized()
	if err != nil {
		return nil, source.Locate(err)
	}
	return &Planned{Statement: result, Command: p.command(result), Params: p.binder.Params(), Explain: p.outline.onDemand(p.Zone)}, nil
}

// RowRules plans a table's DEFAULT and CHECK expressions.
func RowRules(table *catalogpb.Table, zone *time.Location) (*statement.RowRules, error) {
	var writer substrait.Writer
	rules := new(statement.RowRules)
	for _, column := range table.Columns {
		var value *logical.Expr
		if column.DefaultSql != "" {
			var err error
			if value, err = bind.StoredDefault(column, zone); err != nil {
				return nil, err
			}
		}
		rules.Defaults = append(rules.Defaults, writer.Expr(value, nil))
	}
	scan := logical.NewScan(table, table.Name)
	for _, check := range table.Checks {
		condition, err := bind.StoredCheck(check, scan, zone)
		if err != nil {
			return nil, err
		}
		rules.Checks = append(rules.Checks, writer.Expr(condition, scan.All))
	}
	rules.Functions = writer.Functions()
	return rules, nil
}

// FindTable resolves a name that a client gave outside SQL: exactly, or else as the one table
// whose name differs only in case. An empty schema means those of the path.
func FindTable(resolver lookup.Resolver, schema, name string) (*catalogpb.Table, error) {
	return resolver.Table(&pg.RangeVar{Schemaname: schema, Relname: name, Location: parse.NoLocation})
}
