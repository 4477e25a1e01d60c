package define

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/proto"

	"freshet/internal/sqlerr"
	"freshet/planner/lookup"
	"freshet/planner/parse"
	"freshet/planner/statement"
	"freshet/proto/catalogpb"
)

// link plans a statement about a source or a sink. Both kinds share one set of names.
func (d definer) link(node *pg.Node, written *parse.Link) (statement.Statement, error) {
	record := &catalogpb.Link{Sink: written.Sink, Options: map[string]string{}}
	var old *catalogpb.Object
	var names []string
	for _, object := range d.Catalog.Objects() {
		if link := object.GetLink(); link != nil && !link.IsDropped() {
			if names = append(names, object.Name); object.Name == written.Name {
				old = object
			}
		}
	}
	switch creates := written.Verb == "create"; {
	case old != nil && old.Kind() != record.Direction():
		return nil, sqlerr.New(sqlerr.WrongObjectType, "%q is the name of a %s", old.Name, old.Kind())
	case creates && old == nil:
		return d.createLink(node.GetCreateStmt(), catalogpb.LinkObject(written.Name, record))
	case !creates && old != nil:
		return d.changeLink(node, old, written.Verb)
	case written.Conditional:
		return &statement.Nothing{}, nil
	case creates:
		return nil, sqlerr.New(sqlerr.DuplicateObject, "%s already exists", old.Label())
	}
	return nil, lookup.Suggest(sqlerr.New(sqlerr.UndefinedObject, "%s %q does not exist", record.Direction(), written.Name), written.Name, names)
}

func (d definer) createLink(node *pg.CreateStmt, object *catalogpb.Object) (statement.Statement, error) {
	out, link := &statement.Link{New: object, SetsOptions: true}, object.GetLink()
	if err := parse.Only(node, "relation", "options", "oncommit"); err != nil {
		return nil, err
	}
	if err := applyLinkOptions(link, node.Options, true); err != nil {
		return nil, err
	}
	if view, err := d.Relation(node.Relation, "view"); err == nil && view.Object != nil && link.Sink {
		return nil, sqlerr.Unsupported("a sink that follows the plain view %q", view.Object.Name).
			WithHint("store its result with CREATE MATERIALIZED VIEW or CREATE STREAM ... AS, and follow that")
	}
	var err error
	out.Table, err = d.WritableTable(node.Relation)
	switch {
	case sqlerr.CodeOf(err) == sqlerr.UndefinedTable && !link.Sink:
		out.Missing.Name = node.Relation.Relname
		out.Missing.Schema, err = d.claim("table", node.Relation)
	case err == nil && !link.Sink:
		err = statement.CheckWritable(out.Table)
	}
	link.Table = out.Table.GetId()
	return out, err
}

func (d definer) changeLink(node *pg.Node, old *catalogpb.Object, verb string) (statement.Statement, error) {
	tables := d.Catalog.Tables()
	out := &statement.Link{Old: old, Table: tables[slices.IndexFunc(tables, func(def *catalogpb.Table) bool { return def.Id == old.GetLink().Table })]}
	if verb == "drop" {
		return out, nil
	}
	out.New = proto.CloneOf(old)
	link := out.New.GetLink()
	if verb == "pause" || verb == "resume" {
		if link.Paused == (verb == "pause") {
			return &statement.Nothing{}, nil
		}
		link.Paused, link.Failure = !link.Paused, ""
		return out, nil
	}
	commands := node.GetAlterTableStmt().Cmds
	if len(commands) > 1 {
		return nil, sqlerr.Unsupported("more than one change in %s", d.source.Command())
	}
	out.SetsOptions = true
	return out, applyLinkOptions(link, commands[0].GetAlterTableCmd().Def.GetList().GetItems(), verb == "set")
}

// applyLinkOptions sets the listed options, or else takes them away.
func applyLinkOptions(link *catalogpb.Link, list []*pg.Node, set bool) error {
	seen := map[string]bool{}
	return each(list, func(item *pg.Node) error {
		option := item.GetDefElem()
		_, present := link.Options[option.Defname]
		err := parse.Only(option, "defname", "arg", "defaction", "arg_location")
		switch name := option.Defname; {
		case err != nil:
		case seen[name]:
			err = sqlerr.New(sqlerr.Syntax, "the option %s is given twice", name)
		case set && option.Arg == nil:
			err = sqlerr.New(sqlerr.Syntax, "an option needs a value")
		case set:
			link.Options[name] = parse.OptionValue(option.Arg)
		case option.Arg != nil:
			err = sqlerr.New(sqlerr.Syntax, "RESET takes no values")
		case !present:
			err = sqlerr.New(sqlerr.InvalidParameterValue, "the option %s is not set", name)
		default:
			delete(link.Options, name)
		}
		seen[option.Defname] = true
		return parse.ErrorAt(option.Location, err)
	})
}
