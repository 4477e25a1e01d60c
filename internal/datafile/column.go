package datafile

import (
	"fmt"
	"slices"
	"strings"
	"unsafe"

	"freshet/internal/message"
	"freshet/internal/types"
	"freshet/internal/vector"
)

// hopeless is how far a spelling's misfits may outnumber its fits before it is no longer tried.
const hopeless = 100

// textColumn finds which spelling reads all the values of one column.
type textColumn struct {
	types.Field
	position int
	// declared is set if the type is the table's, or --text, and so not for the values to decide.
	declared   bool
	nulls      []string
	candidates []*candidate
	// values counts the cells that are not missing, and words those that spell out that they are.
	values, words int
	// spelling is the outcome. Where it is nil, cells are passed on as they are.
	spelling *spelling
	// ambiguous is the first value that two spellings read differently.
	ambiguous example
	// tried has, for each shape that has been met, a bit for each candidate that reads it, and the
	// bit met. repeats counts the later cells of those shapes, by their bits, until they are tallied.
	tried   [shapeCount]uint8
	repeats [2 * met]int
}

// met is a bit above those of the six candidates that a column can have.
const met = 1 << 6

type candidate struct {
	*spelling
	fits, misfits int
	firstMisfit   example
	needs         needs
}

type example struct {
	text string
	line int
}

func newColumn(position int, name string, table []types.Field, spellings []*spelling, options Options) *textColumn {
	c := &textColumn{Field: types.Field{Name: strings.TrimSpace(name)}, position: position, nulls: options.Nulls}
	if c.Name == "" {
		c.Name = fmt.Sprintf("column_%d", position+1)
	}
	if at := message.FindField(table, c.Name); at >= 0 {
		c.Type, c.declared = table[at].Type, true
	} else if containsFold(options.Text, c.Name) {
		c.Type, c.declared = types.Text, true
	}
	for _, s := range spellings {
		// A timestamp may be written as an epoch time.
		if !c.declared || s.suits(c.Type) || c.Type.IsTimestamp() && s.suits(types.Int64) {
			c.candidates = append(c.candidates, &candidate{spelling: s})
		}
	}
	return c
}

func (c *textColumn) isNull(cell string) bool {
	return cell == "" || c.nulls != nil && slices.Contains(c.nulls, cell)
}

func fieldsOf(columns []*textColumn) []types.Field {
	fields := make([]types.Field, len(columns))
	for i, column := range columns {
		fields[i] = column.Field
	}
	return fields
}

func (k *candidate) isHopeless() bool { return k.misfits > k.fits+hopeless }

// undecided reports whether more cells could change the outcome.
func (c *textColumn) undecided() bool {
	c.tally()
	return slices.ContainsFunc(c.candidates, func(k *candidate) bool { return !k.isHopeless() })
}

func (c *textColumn) tally() {
	for readers, count := range c.repeats[met:] {
		if count == 0 {
			continue
		}
		c.values += count
		for i, candidate := range c.candidates {
			if readers&(1<<i) != 0 {
				candidate.fits += count
			} else {
				candidate.misfits += count
			}
		}
	}
	clear(c.repeats[:])
}

func (c *textColumn) observe(cell string, line int) {
	s := shapeOf(cell)
	if readers := c.tried[s]; readers != 0 && !c.isNull(cell) {
		c.repeats[readers]++
		return
	}
	if cell = strings.TrimSpace(cell); c.isNull(cell) {
		return
	} else if message.IsMissing(cell) {
		c.words++
		return
	}
	c.values++
	first, readers := "", uint8(met)
	for i, candidate := range c.candidates {
		if candidate.isHopeless() {
			continue
		}
		value, fits := candidate.read(cell)
		if !fits {
			if candidate.misfits++; candidate.misfits == 1 {
				candidate.firstMisfit = example{strings.Clone(cell), line}
			}
			continue
		}
		candidate.fits++
		readers |= 1 << i
		candidate.needs.include(value.needs)
		if first == "" {
			first = value.text
		} else if value.text != first && c.ambiguous.line == 0 {
			c.ambiguous = example{strings.Clone(cell), line}
		}
	}
	if s != 0 {
		c.tried[s] = readers
	}
}

// settle chooses the spelling, and from it the type of a new column.
func (c *textColumn) settle() error {
	c.tally()
	if c.values == 0 && c.words > 0 && !c.declared {
		c.Type = types.Text
	}
	if c.values == 0 || len(c.candidates) == 0 {
		return nil
	}
	best := slices.MaxFunc(c.candidates, func(a, b *candidate) int { return a.fits - b.fits })
	rival := slices.IndexFunc(c.candidates, func(k *candidate) bool { return k != best && k.fits == best.fits })
	mixed := best.misfits > 0 && !c.declared
	switch {
	case !mixed && rival >= 0 && c.ambiguous.line > 0 && !best.presumed:
		return fmt.Errorf("line %d, column %q: %q is ambiguous; pass %s or %s",
			c.ambiguous.line, c.Name, c.ambiguous.text, best.flag, c.candidates[rival].flag)
	case mixed && 2*best.fits > c.values:
		return fmt.Errorf("line %d, column %q: %.60q is not a %s like most of the column; mend it, name it with --null, or pass --text %q",
			best.firstMisfit.line, c.Name, best.firstMisfit.text, best.noun, c.Name)
	case mixed, !c.declared && best.needs.code:
		c.Type = types.Text
	case best.misfits > 0 && best.suits(types.Float64) && !best.pointed:
		// SQL would read the misfits with the other decimal mark.
		return fmt.Errorf("line %d, column %q: %.60q is not a number with a decimal comma; mend it, or name it with --null",
			best.firstMisfit.line, c.Name, best.firstMisfit.text)
	case !c.declared && best.needs.float && best.needs.long:
		return fmt.Errorf("column %q has NaN, an infinity or an exponent beside whole numbers that a double would round; pass --null NaN, or create the table first", c.Name)
	default:
		// Epoch times, and the times of day that a DATE would drop, keep a type of their own until Read.
		if c.spelling = best.spelling; !c.declared || best.fits > 0 && !best.suits(c.Type) || c.Type == types.Date && best.needs.clock {
			c.Type = best.typeFor(best.needs)
		}
	}
	return nil
}

// appendCell adds a cell as SQL reads it.
func (c *textColumn) appendCell(to *vector.Vector, cell string) {
	null := c.isNull(cell)
	if !null && c.Type.Kind != types.KindText && !c.isPlain(cell) {
		cell, null = c.respell(cell)
	}
	if null {
		to.AppendNulls(1)
	} else {
		to.AppendBytes(unsafe.Slice(unsafe.StringData(cell), len(cell)))
	}
}

// isPlain reports whether a cell means to SQL what it means in the column's spelling.
func (c *textColumn) isPlain(cell string) bool {
	s := shapeOf(cell)
	return s != 0 && (s >= firstMoment || s.isWhole() || c.spelling != nil && c.spelling.pointed && !c.Type.IsInteger())
}

// respell leaves a cell that the spelling cannot read to SQL's own rules, whose error names the value.
func (c *textColumn) respell(cell string) (text string, null bool) {
	if cell = strings.TrimSpace(cell); c.isNull(cell) || message.IsMissing(cell) {
		return "", true
	}
	if c.spelling != nil {
		if value, fits := c.spelling.read(cell); fits {
			return value.textFor(c.Type), false
		}
	}
	return cell, false
}
