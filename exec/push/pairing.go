package push

import (
	"slices"

	"google.golang.org/protobuf/proto"

	"freshet/exec/join"
	"freshet/exec/op"
	"freshet/exec/order"
	"freshet/proto/planpb"
)

// pairing is a kind of join, as a lookup uses it.
type pairing interface {
	keys() []join.Key
	// meet joins two inputs. With versioned, each has a last column in which they must agree too,
	// and which the result lacks.
	meet(left, right op.Operator, versioned bool) op.Operator
	// offer returns the right input for some versioned events: rows of the table, each followed by a
	// version that has it. Among them are all that the events match.
	offer(ctx *op.Context, f *Flow, events op.Operator, table lifetimes) (op.Operator, error)
}

// byKeys describes a join of rows of the table with others, which have each key at some place.
func byKeys(p pairing, kind join.Kind, place func(int, join.Key) int) join.Hash {
	spec := join.Hash{Kind: kind}
	for i, key := range p.keys() {
		spec.Keys = append(spec.Keys, join.Key{Pair: join.Pair{Left: key.Right, Right: place(i, key)}, NullsMatch: key.NullsMatch})
	}
	return spec
}

// withoutVersions returns the columns of a versioned join that the plain one has.
func withoutVersions(p pairing, joined, left, right op.Operator) op.Operator {
	leftWidth, rightWidth := len(left.Types())-1, len(right.Types())-1
	plain := p.meet(pick(left, span(0, leftWidth)), pick(right, span(0, rightWidth)), false)
	return pick(joined, slices.Delete(span(0, len(plain.Types())+1), leftWidth, leftWidth+1))
}

type hashPairing struct{ spec join.Hash }

func (p hashPairing) keys() []join.Key { return p.spec.Keys }

func (p hashPairing) meet(left, right op.Operator, versioned bool) op.Operator {
	if !versioned {
		return join.NewHash(left, right, p.spec)
	}
	spec, versions := p.spec, join.Pair{Left: len(left.Types()) - 1, Right: len(right.Types()) - 1}
	spec.Keys = append(slices.Clip(spec.Keys), join.Key{Pair: versions})
	past := func(column int) int {
		if column >= versions.Left {
			column++
		}
		return column
	}
	if spec.Residual != nil {
		spec.Residual = spec.Residual.Moved(past)
	}
	if spec.Test != nil {
		spec.Test = spec.Test.Moved(past)
	}
	return withoutVersions(p, join.NewHash(left, right, spec), left, right)
}

type asofPairing struct{ spec *planpb.AsofJoin }

func (p asofPairing) keys() (keys []join.Key) {
	for i, left := range p.spec.LeftKeys {
		keys = append(keys, join.Key{Pair: join.Pair{Left: int(left), Right: int(p.spec.RightKeys[i])}})
	}
	return keys
}

func (p asofPairing) meet(left, right op.Operator, versioned bool) op.Operator {
	if versioned {
		spec := proto.CloneOf(p.spec)
		spec.LeftKeys, spec.RightKeys = append(spec.LeftKeys, uint32(len(left.Types())-1)), append(spec.RightKeys, uint32(len(right.Types())-1))
		return withoutVersions(p, asofPairing{spec}.meet(left, right, false), left, right)
	}
	if p.spec.RightSeq == nil {
		// Nothing else would settle equal times.
		right = order.New(right, everyColumn(right))
	}
	return join.NewAsof(left, right, p.spec)
}

func everyColumn(o op.Operator) (keys []op.SortKey) {
	for column := range o.Types() {
		keys = append(keys, op.SortKey{Column: column})
	}
	return keys
}
