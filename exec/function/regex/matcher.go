package regex

import (
	"regexp/syntax"
	"unicode"
	"unicode/utf8"

	"freshet/internal/halt"
	"freshet/internal/sqlerr"
)

// The conditions that package syntax lacks, past its own bits.
const (
	atWordStart = syntax.EmptyOp(1 << 6)
	atWordEnd   = syntax.EmptyOp(1 << 7)
	atWords     = atWordStart | atWordEnd | syntax.EmptyWordBoundary | syntax.EmptyNoWordBoundary
)

// Limits on the memory of one search.
const (
	maxChoices = 1 << 24
	maxVisits  = 1 << 30
)

// visitStride is how often a run that offers no choice is marked as visited. Entering it again then
// wastes no more than so many steps.
const visitStride = 32

var errTooComplex = sqlerr.New(sqlerr.LimitExceeded, "one match of a regular expression passed the limit of 16 million open choices, or a billion in all")

// byteSet has a flag for each byte.
type byteSet [256 / 64]uint64

func (s *byteSet) has(c byte) bool { return s[c/64]>>(c%64)&1 != 0 }
func (s *byteSet) add(c byte)      { s[c/64] |= 1 << (c % 64) }

type instruction struct {
	syntax.Inst
	// next holds each byte that the text can go on with from here. It is exact for the ASCII that a
	// character test takes.
	next byteSet
	// fork numbers the instructions that make a choice.
	fork int
	// run holds, for a fork that repeats one character, the ASCII on which it can only go round again.
	run byteSet
}

// choice is where to go on if a path fails. With a negative instruction it restores a group's bound.
type choice struct{ instruction, position int32 }

// Matcher searches by backtracking, and never makes the same choice twice at one position, so a
// search takes linear time. It is not safe for concurrent use.
type Matcher struct {
	Watch halt.Watch

	program            []instruction
	start, forks       int
	shortest, anchored bool

	bounds, best []int
	choices      []choice
	// visited has a bit for each fork at each position from base on.
	visited []uint64
	base    int
}

func newMatcher(program *syntax.Prog, names []string, shortest bool) *Matcher {
	m := &Matcher{start: program.Start, shortest: shortest, anchored: program.StartCond()&syntax.EmptyBeginText != 0}
	conditions := map[string]syntax.EmptyOp{wordStartGroup: atWordStart, wordEndGroup: atWordEnd}
	numbers, groups := make([]uint32, len(names)), 0
	for i, name := range names {
		if numbers[i] = uint32(groups); conditions[name] == 0 {
			groups++
		}
	}
	m.bounds, m.best = make([]int, 2*groups), make([]int, 2*groups)
	for _, inst := range program.Inst {
		in := instruction{Inst: inst, fork: m.forks}
		switch in.Op {
		case syntax.InstAlt, syntax.InstAltMatch:
			m.forks++
		case syntax.InstCapture:
			if condition := conditions[names[in.Arg/2]]; condition != 0 {
				in.Op, in.Arg = syntax.InstEmptyWidth, uint32(condition)
			} else {
				in.Arg = 2*numbers[in.Arg/2] + in.Arg%2
			}
		case syntax.InstRune, syntax.InstRune1, syntax.InstRuneAny, syntax.InstRuneAnyNotNL:
			in.Op = syntax.InstRune
			for c := range 256 {
				if c >= utf8.RuneSelf || in.MatchRune(rune(c)) {
					in.next.add(byte(c))
				}
			}
		}
		m.program = append(m.program, in)
	}
	state := make([]uint8, len(m.program))
	for i := range m.program {
		m.lookAhead(uint32(i), state)
	}
	for i := range m.program {
		if in := &m.program[i]; in.Op == syntax.InstAlt {
			m.findRun(uint32(i), in.Out, in.Arg)
			m.findRun(uint32(i), in.Arg, in.Out)
		}
	}
	return m
}

func (m *Matcher) findRun(fork, body, exit uint32) {
	if in := &m.program[body]; in.Op == syntax.InstRune && in.Out == fork {
		for word := range utf8.RuneSelf / 64 {
			m.program[fork].run[word] = in.next[word] &^ m.program[exit].next[word]
		}
	}
}

// lookAhead fills in next for the instructions that take no character. In a loop that can be empty
// it allows every byte.
func (m *Matcher) lookAhead(i uint32, state []uint8) byteSet {
	const entered, done = 1, 2
	in, anything := &m.program[i], byteSet{1<<64 - 1, 1<<64 - 1, 1<<64 - 1, 1<<64 - 1}
	switch {
	case state[i] == entered:
		return anything
	case state[i] == done, in.Op == syntax.InstRune, in.Op == syntax.InstFail:
		return in.next
	case in.Op == syntax.InstEmptyWidth && syntax.EmptyOp(in.Arg) == syntax.EmptyEndText:
		return byteSet{}
	}
	if state[i] = entered; in.Op == syntax.InstMatch {
		in.next = anything
	} else {
		in.next = m.lookAhead(in.Out, state)
	}
	if in.Op == syntax.InstAlt || in.Op == syntax.InstAltMatch {
		for word, bits := range m.lookAhead(in.Arg, state) {
			in.next[word] |= bits
		}
	}
	state[i] = done
	return in.next
}

// Groups counts the pattern's parentheses.
func (m *Matcher) Groups() int { return len(m.best)/2 - 1 }

// Matches reports whether the pattern occurs in text.
func (m *Matcher) Matches(text string) bool { return m.search(text, 0, true) }

// Find returns the first match at or after a byte offset, or nil: the two bounds of the whole, and
// then of each group, with -1 for one that took no part. They are valid until the next search.
func (m *Matcher) Find(text string, from int) []int {
	if !m.search(text, from, false) {
		return nil
	}
	return m.best
}

func (m *Matcher) search(text string, from int, anyMatch bool) bool {
	for i := range m.bounds {
		m.bounds[i] = -1
	}
	m.visited = m.visited[:0]
	for first := &m.program[m.start].next; from <= len(text) && (from == 0 || !m.anchored); from++ {
		if from < len(text) && (!first.has(text[from]) || !utf8.RuneStart(text[from])) {
			continue
		}
		// A choice that failed from an earlier start fails again, so its bit stays while it can be reached.
		if (from-m.base)*m.forks >= 64*len(m.visited) || len(m.visited) == 0 {
			m.visited, m.base = m.visited[:0], from
		}
		if m.bounds[0] = from; m.try(text, from, anyMatch) {
			return true
		}
	}
	return false
}

// visit reports whether this is the first time at a fork and position.
func (m *Matcher) visit(fork, position int) bool {
	bit := uint((position-m.base)*m.forks + fork)
	for int(bit/64) >= len(m.visited) {
		if bit > maxVisits || len(m.choices) > maxChoices {
			panic(errTooComplex)
		}
		m.Watch.Spend(64)
		m.visited = append(m.visited, 0)
	}
	word := m.visited[bit/64]
	m.visited[bit/64] = word | 1<<(bit%64)
	return word>>(bit%64)&1 == 0
}

// try follows every path from one start. Of those that end best, it keeps the first.
func (m *Matcher) try(text string, from int, anyMatch bool) (found bool) {
	m.choices = append(m.choices[:0], choice{int32(m.start), int32(from)})
	for len(m.choices) > 0 {
		next := m.choices[len(m.choices)-1]
		if m.choices = m.choices[:len(m.choices)-1]; next.instruction < 0 {
			m.bounds[-next.instruction] = int(next.position)
			continue
		}
		m.Watch.Spend(len(m.program))
		limit := len(text)
		if found && m.shortest {
			limit = m.best[1]
		}
		end, ok := m.follow(text, uint32(next.instruction), int(next.position), limit)
		if ok && (!found || end != m.best[1] && end < m.best[1] == m.shortest) {
			if anyMatch {
				return true
			}
			copy(m.best, m.bounds)
			if found, m.best[1] = true, end; end == len(text) && !m.shortest {
				break
			}
		}
	}
	return found
}

// follow takes the preferred branch at each fork, until it matches, fails or passes limit.
func (m *Matcher) follow(text string, at uint32, position, limit int) (end int, ok bool) {
	for {
		in := &m.program[at]
		switch at = in.Out; in.Op {
		case syntax.InstRune:
			if position >= limit || !in.next.has(text[position]) {
				return 0, false
			}
			size := 1
			if text[position] >= utf8.RuneSelf {
				var c rune
				if c, size = utf8.DecodeRuneInString(text[position:]); !in.MatchRune(c) {
					return 0, false
				}
			}
			position += size
		case syntax.InstAlt, syntax.InstAltMatch:
			for position < limit && position%visitStride != 0 && in.run.has(text[position]) {
				position++
			}
			switch atEnd := position == len(text); {
			case !m.visit(in.fork, position):
				return 0, false
			case !atEnd && !m.program[at].next.has(text[position]):
				at = in.Arg
			case atEnd || m.program[in.Arg].next.has(text[position]):
				m.choices = append(m.choices, choice{int32(in.Arg), int32(position)})
			}
		case syntax.InstCapture:
			m.choices = append(m.choices, choice{-int32(in.Arg), int32(m.bounds[in.Arg])})
			m.bounds[in.Arg] = position
		case syntax.InstEmptyWidth:
			if !holds(syntax.EmptyOp(in.Arg), text, position) {
				return 0, false
			}
		case syntax.InstMatch, syntax.InstFail:
			return position, in.Op == syntax.InstMatch
		}
	}
}

func holds(condition syntax.EmptyOp, text string, position int) bool {
	switch {
	case condition == syntax.EmptyBeginText:
		return position == 0
	case condition == syntax.EmptyEndText:
		return position == len(text)
	case condition == syntax.EmptyBeginLine:
		return position == 0 || text[position-1] == '\n'
	case condition&atWords == 0:
		return position == len(text) || text[position] == '\n'
	}
	before, _ := utf8.DecodeLastRuneInString(text[:position])
	after, _ := utf8.DecodeRuneInString(text[position:])
	switch wordBefore, wordAfter := inWord(before), inWord(after); {
	case wordBefore == wordAfter:
		return condition == syntax.EmptyNoWordBoundary
	case wordAfter:
		return condition&(syntax.EmptyWordBoundary|atWordStart) != 0
	}
	return condition&(syntax.EmptyWordBoundary|atWordEnd) != 0
}

func inWord(c rune) bool { return syntax.IsWordChar(c) || unicode.IsLetter(c) }
