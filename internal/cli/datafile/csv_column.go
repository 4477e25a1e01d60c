package datafile

import (
	"fmt"
	"slices"
	"strings"

	"freshet/internal/types"
)

// missingWords mean NULL among numbers, dates and booleans. In text they are only words: NA is Namibia.
var missingWords = []string{"NA", "N/A", "#N/A", "NULL", "None", "NaT", `\N`}

// hopeless is how far a spelling's misfits may outnumber its fits before it is no longer tried.
const hopeless = 100

// csvColumn finds which spelling reads all the values of one column.
type csvColumn struct {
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
}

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

func newColumn(position int, name string, table []types.Field, spellings []*spelling, options Options) *csvColumn {
	c := &csvColumn{Field: types.Field{Name: strings.TrimSpace(name)}, position: position, nulls: options.Nulls}
	if c.Name == "" {
		c.Name = fmt.Sprintf("column_%d", position+1)
	}
	if at := findField(table, c.Name); at >= 0 {
		c.Type, c.declared = table[at].Type, true
	} else if containsFold(options.Text, c.Name) {
		c.Type, c.declared = types.Text, true
	}
	for _, s := range spellings {
		if !c.declared || s.suits(c.Type) {
			c.candidates = append(c.candidates, &candidate{spelling: s})
		}
	}
	return c
}

func (c *csvColumn) isNull(cell string) bool { return cell == "" || slices.Contains(c.nulls, cell) }

func (c *csvColumn) observe(cell string, line int) {
	if cell = strings.TrimSpace(cell); c.isNull(cell) {
		return
	} else if containsFold(missingWords, cell) {
		c.words++
		return
	}
	c.values++
	first := ""
	for _, candidate := range c.candidates {
		if candidate.misfits > candidate.fits+hopeless {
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
		candidate.needs.include(value.needs)
		if first == "" {
			first = value.text
		} else if value.text != first && c.ambiguous.line == 0 {
			c.ambiguous = example{strings.Clone(cell), line}
		}
	}
}

// settle chooses the spelling, and from it the type of a new column.
func (c *csvColumn) settle() error {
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
	case mixed, !c.declared && best.needs.leadingZero:
		c.Type = types.Text
	default:
		if c.spelling = best.spelling; !c.declared {
			c.Type = best.typeFor(best.needs)
		}
	}
	return nil
}

// respell returns a cell as SQL reads it. One that the spelling cannot read is left to SQL's own
// rules, whose error names the value.
func (c *csvColumn) respell(cell string) (text string, null bool) {
	if c.Type.Kind == types.KindText {
		return cell, c.isNull(cell)
	}
	if cell = strings.TrimSpace(cell); c.isNull(cell) || containsFold(missingWords, cell) {
		return "", true
	}
	if c.spelling != nil {
		if value, fits := c.spelling.read(cell); fits {
			return value.textFor(c.Type), false
		}
	}
	return cell, false
}
