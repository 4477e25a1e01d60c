package define

import (
	"math"
	"slices"
	"strconv"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/proto"

	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/planner/bind"
	"freshet/planner/lookup"
	"freshet/planner/parse"
	"freshet/planner/statement"
	"freshet/proto/catalogpb"
)

func (d definer) createSequence(node *pg.CreateSeqStmt) (statement.Statement, error) {
	schema, err := d.claim("sequence", node.Sequence)
	if err != nil {
		return unclaimed(err, node.IfNotExists)
	}
	out := new(statement.Define)
	_, err = addSequence(out, schema, node.Sequence.Relname, types.Int64, node.Options)
	return out, err
}

func (d definer) alterSequence(node *pg.AlterSeqStmt) (statement.Statement, error) {
	found, err := d.Relation(node.Sequence, "sequence")
	if err != nil {
		if node.MissingOk && isMissing(err) {
			return &statement.Nothing{}, nil
		}
		return nil, err
	}
	object := proto.CloneOf(found.Object)
	out := put(object)
	next, err := applySequenceOptions(object.GetSequence(), node.Options, false)
	if next != nil {
		out.Restarts = []statement.Restart{{Key: object.Key(), Next: *next}}
	}
	return out, err
}

func addSequence(out *statement.Define, schema, name string, t types.Type, options []*pg.Node) (*catalogpb.Object, error) {
	sequence := &catalogpb.Sequence{Type: catalogpb.TypeOf(t), Increment: 1}
	next, err := applySequenceOptions(sequence, options, true)
	if err != nil {
		return nil, err
	}
	object := &catalogpb.Object{Schema: schema, Name: name, Definition: &catalogpb.Object_Sequence{Sequence: sequence}}
	out.PutObjects, out.Restarts = append(out.PutObjects, object), append(out.Restarts, statement.Restart{Key: object.Key(), Next: *next})
	return object, nil
}

var highestOf = map[types.Type]int64{types.Int16: math.MaxInt16, types.Int32: math.MaxInt32, types.Int64: math.MaxInt64}

// applySequenceOptions returns the number that a sequence is to give next, or nil to go on.
func applySequenceOptions(s *catalogpb.Sequence, list []*pg.Node, isNew bool) (next *int64, err error) {
	given := map[string]*pg.DefElem{}
	for _, item := range list {
		option := item.GetDefElem()
		switch name := option.Defname; {
		case given[name] != nil:
			return nil, parse.ErrorAt(option.Location, sqlerr.New(sqlerr.Syntax, "the option %s is given twice", strings.ToUpper(name)))
		case !slices.Contains([]string{"as", "increment", "minvalue", "maxvalue", "start", "restart", "cycle", "cache"}, name):
			return nil, parse.ErrorAt(option.Location, sqlerr.Unsupported("%s for a sequence", strings.ToUpper(strings.ReplaceAll(name, "_", " "))))
		}
		given[option.Defname] = option
	}
	// number sets an option's field: to its default if it is given with no value, or if reset is set.
	number := func(name string, field *int64, fallback int64, reset bool) {
		switch option := given[name]; {
		case option.GetArg() != nil:
			var failure error
			if *field, failure = strconv.ParseInt(parse.OptionValue(option.Arg), 10, 64); failure != nil {
				err = parse.ErrorAt(option.Location, sqlerr.New(sqlerr.InvalidParameterValue, "%s must be a whole number that fits a BIGINT", strings.ToUpper(name)))
			}
		case option != nil || reset:
			*field = fallback
		}
	}
	formerHighest := highestOf[s.Type.Value()]
	if option := given["as"]; option != nil {
		t, err := bind.Type(option.Arg.GetTypeName())
		if err != nil {
			return nil, err
		}
		s.Type = catalogpb.TypeOf(t)
	}
	if option := given["cycle"]; option != nil {
		s.Cycle = option.Arg.GetBoolean().GetBoolval()
	}
	highest := highestOf[s.Type.Value()]
	number("increment", &s.Increment, 1, false)
	lowest, utmost, first := int64(1), highest, &s.Min
	if s.Increment < 0 {
		lowest, utmost, first = -highest-1, -1, &s.Max
	}
	number("minvalue", &s.Min, lowest, isNew || given["as"] != nil && s.Min == -formerHighest-1)
	number("maxvalue", &s.Max, utmost, isNew || given["as"] != nil && s.Max == formerHighest)
	number("start", &s.Start, *first, isNew)
	if isNew || given["restart"] != nil {
		next = new(int64)
		number("restart", next, s.Start, true)
	}
	if err != nil {
		return nil, err
	}
	return next, checkSequence(s, next)
}

func checkSequence(s *catalogpb.Sequence, next *int64) error {
	invalid := func(format string, args ...any) error {
		return sqlerr.New(sqlerr.InvalidParameterValue, format, args...)
	}
	outside := func(value int64) bool { return value < s.Min || value > s.Max }
	switch highest := highestOf[s.Type.Value()]; {
	case highest == 0:
		return invalid("a sequence gives SMALLINT, INT or BIGINT, not %s", s.Type.Value())
	case s.Increment == 0:
		return invalid("INCREMENT must not be 0")
	case s.Min >= s.Max || s.Max > highest || s.Min < -highest-1:
		return invalid("MINVALUE must be below MAXVALUE, and both must fit the type %s", s.Type.Value())
	case outside(s.Start) || next != nil && outside(*next):
		return invalid("the sequence must start between MINVALUE and MAXVALUE, which are %d and %d", s.Min, s.Max)
	}
	return nil
}

var serialTypes = map[string]types.Type{
	"smallserial": types.Int16, "serial2": types.Int16, "serial": types.Int32, "serial4": types.Int32, "bigserial": types.Int64, "serial8": types.Int64,
}

// serialType returns the integer type that SERIAL or one of its kin stands for.
func serialType(name *pg.TypeName) (types.Type, bool) {
	t, ok := serialTypes[strings.Join(parse.Names(name.Names), ".")]
	return t, ok && len(name.Typmods)+len(name.ArrayBounds) == 0
}

// number gives a column a sequence of its own, from which its default comes.
func (d *draft) number(column *catalogpb.Column, options []*pg.Node) error {
	if column.DefaultSql != "" {
		return errTwoDefaults(column)
	}
	base := d.def.Name + "_" + column.Name + "_seq"
	name := base
	taken := func() bool {
		_, stored := lookup.Exactly(d.Catalog, d.def.Schema, name)
		return stored || slices.ContainsFunc(d.out.PutObjects, func(other *catalogpb.Object) bool { return other.Name == name })
	}
	for n := 1; taken(); n++ {
		name = base + strconv.Itoa(n)
	}
	sequence, err := addSequence(d.out, d.def.Schema, name, column.ValueType(), options)
	if err != nil {
		return err
	}
	column.NotNull, column.OwnedSequence, column.Needs = true, sequence.Key(), []string{sequence.Key()}
	argument := pg.MakeAConstStrNode(lookup.Spell(".", sequence.Schema, name), parse.NoLocation)
	column.DefaultSql, err = parse.ExpressionSQL(pg.MakeFuncCallNode([]*pg.Node{pg.MakeStrNode("nextval")}, []*pg.Node{argument}, parse.NoLocation))
	return err
}

func errTwoDefaults(column *catalogpb.Column) error {
	return sqlerr.New(sqlerr.Syntax, "column %q is given more than one default", column.Name)
}
