// Package streaming_test holds push queries and stored results to their law: at every cursor, the
// changes so far add up to what the batch query gives. Queries and histories are drawn from a seed,
// and run on a clock and a disk that the test controls.
package streaming_test

import (
	"flag"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"freshet/exec/exectest"
	"freshet/warehouse"
)

var (
	firstSeed = flag.Uint64("seed", 0, "the first seed to try")
	seeds     = flag.Uint64("seeds", 0, "how many seeds to try, if not the usual number")
)

var tunings = []warehouse.Tuning{
	{},
	{MemtableBytes: 4 << 10, ChunkRows: 8, BatchRows: 3},
	{BatchRows: 2, SpillBytes: 1 << 10},
	{BatchRows: 1, SpillBytes: 256},
	{ChunkRows: 8, NothingHot: true},
}

func TestFeedsEqualTheirQueries(t *testing.T) {
	forEachSeed(t, 40, func(g *generator, t *trial) {
		// A stream that meets a table is a lookup, which the law excepts.
		g.tables = pick(g, []string{"a"}, []string{"a", "b"}, []string{"a", "b"}, []string{"t", "u"})
		query := g.query(g.relation(g.IntN(2)))
		for query.windowed {
			query = g.query(g.relation(g.IntN(2)))
		}
		t.tables, t.copies = g.tables, []copyOf{{sql: query.sql, oracle: query.sql}}
	})
}

func TestWindowsAreSentWhenDue(t *testing.T) {
	forEachSeed(t, 10, func(g *generator, t *trial) {
		g.tables = []string{pick(g, "a", "b")}
		query := g.windows(pick(g, g.relation(0), g.layer(rollups[0], g.relation(0))))
		delay := g.vary("INTERVAL '{0|0|3} seconds'")
		due := copyOf{
			sql:    query.sql + " WATERMARK " + delay + " IDLE NONE",
			oracle: "SELECT * FROM (" + query.sql + ") w WHERE t1 + " + delay + " <= $clock",
		}
		t.tables, t.copies = g.tables, []copyOf{due}
		if g.chance(50) {
			t.keep("STREAM", "derived", due.sql+" EMIT CHANGES", due.oracle)
		}
	})
}

func TestQueriesOfWindowsSeeThoseThatAreDue(t *testing.T) {
	forEachSeed(t, 6, func(g *generator, t *trial) {
		g.tables = []string{"a"}
		windows := g.layer(rollups[len(rollups)-1], g.relation(0))
		query := pick(g, g.summary(windows), g.layer(pick(g, rankings...), windows), g.layer(pick(g, pairings...), windows, pick(g, windows, g.relation(0))))
		due := copyOf{sql: query.sql + " IDLE NONE", oracle: strings.ReplaceAll(query.sql, whenDue, " HAVING WindowEnd() <= $clock")}
		t.tables, t.copies = g.tables, []copyOf{due}
		if g.chance(50) {
			t.keep("STREAM", "derived", due.sql+" EMIT CHANGES", due.oracle)
		}
	})
}

func TestRowsPastTheirLatenessChangeNothing(t *testing.T) {
	forEachSeed(t, 6, func(g *generator, t *trial) {
		g.tables = []string{"stamped"}
		delay, lateness := g.vary("INTERVAL '{0|2} seconds'"), g.vary("INTERVAL '{0|0|4} seconds'")
		query := "SELECT k, WindowEnd() AS t1, " + g.vary(g.values(table("rows"))) + " FROM stamped $ GROUP BY k, TUMBLE(ts, INTERVAL '5 seconds')"
		inTime := "WHERE clock IS NULL OR clock < time_bucket(INTERVAL '5 seconds', ts) + INTERVAL '5 seconds' + " + delay + " + " + lateness
		t.tables = g.tables
		t.keep("STREAM", "derived", on(query, "")+" WATERMARK "+delay+" ALLOWEDLATENESS "+lateness+" IDLE NONE EMIT CHANGES",
			on(query, inTime)+" HAVING WindowEnd() + "+delay+" <= $clock")
	})
}

// lookups pairs each with the query that gives its rows from the notes.
var lookups = [][2]string{
	{"SELECT s.ts, s.k, s.g, t.v FROM met s LEFT JOIN t ON t.k = s.k", "SELECT ts, k, g, found AS v FROM met"},
	{"SELECT s.ts, s.k, s.g, t.v FROM met s JOIN t ON t.k IS NOT DISTINCT FROM s.k AND t.v > s.v", "SELECT ts, k, g, found AS v FROM met WHERE found > v"},
	{"SELECT s.ts, s.k, s.g, s.v FROM met s JOIN t ON t.v > s.v", "SELECT ts, k, g, v FROM met, generate_series(1, above)"},
	{"SELECT ts, k, g, v FROM met s WHERE NOT EXISTS (SELECT FROM t WHERE t.v > s.v)", "SELECT ts, k, g, v FROM met WHERE above = 0"},
	{"SELECT s.ts, s.k, s.g, u.v FROM met s ASOF LEFT JOIN u ON u.k = s.k AND s.ts >= u.ts", "SELECT ts, k, g, nearest AS v FROM met"},
	{"SELECT s.ts, s.k, s.g, u.v FROM met s ASOF JOIN u ON u.k = s.k AND s.ts >= u.ts WHERE u.v >= 0", "SELECT ts, k, g, nearest AS v FROM met WHERE nearest >= 0"},
	{
		"SELECT ts, k, g, v FROM met s WHERE v NOT IN (SELECT t.v FROM t WHERE t.k = s.k AND t.v IS NOT NULL)",
		"SELECT ts, k, g, v FROM met WHERE found IS NULL OR v <> found",
	},
	{
		"SELECT ts, k, g, CASE WHEN k IN (SELECT k FROM t WHERE v > 4) THEN v END AS v FROM met",
		"SELECT ts, k, g, CASE WHEN found > 4 THEN v END AS v FROM met",
	},
	{
		"WITH c AS MATERIALIZED (TABLE t) SELECT ts, k, g, v FROM c UNION ALL SELECT s.ts, s.k, s.g, c.v FROM met s LEFT JOIN c ON c.k = s.k",
		"SELECT ts, k, g, v FROM t UNION ALL SELECT ts, k, g, found FROM met",
	},
	{
		"SELECT s.ts, s.k, s.g, t.v + u.v AS v FROM met s LEFT JOIN t ON t.k = s.k ASOF LEFT JOIN u ON u.k = s.k AND s.ts >= u.ts",
		"SELECT ts, k, g, found + nearest AS v FROM met",
	},
	{
		"SELECT s.ts, s.k, s.g, t.v FROM (SELECT * FROM met WHERE v > 4 UNION ALL SELECT * FROM met WHERE v < 7) s LEFT JOIN t ON t.k = s.k",
		"SELECT ts, k, g, found AS v FROM met WHERE v > 4 UNION ALL SELECT ts, k, g, found FROM met WHERE v < 7",
	},
}

func TestEventsMeetTheTableOfTheirCommit(t *testing.T) {
	forEachSeed(t, 12, func(g *generator, t *trial) {
		g.tables = []string{"met", "met", "t", "u"}
		lookup := pick(g, lookups...)
		met := relation{sql: lookup[0]}
		query := pick(g, met, g.summary(met), g.layer(pick(g, rankings...), met), g.layer(pick(g, rankings...), g.layer(rollups[2], met))).sql
		t.tables = g.tables[1:]
		t.keep("STREAM", "derived", query+" EMIT CHANGES", strings.ReplaceAll(query, lookup[0], lookup[1]))
	})
}

// Filters of one table resume from cursors, and those for one value are served together.
func TestFiltersResumeFromTheirCursors(t *testing.T) {
	forEachSeed(t, 6, func(g *generator, t *trial) {
		g.tables = []string{pick(g, "a", "b", "t", "u")}
		t.tables = g.tables
		for range 5 {
			sql := g.layer("SELECT {*|k, ts, v + 1} FROM $x WHERE {k = 0|k = 1|k = 2|g = 'x'|v = 9|true} {||AND v > 2}", g.relation(0)).sql
			t.copies = append(t.copies, copyOf{sql: sql, oracle: sql, resumes: true})
		}
	})
}

func TestViewsEqualTheirQueries(t *testing.T) {
	forEachSeed(t, 20, func(g *generator, t *trial) {
		g.tables = pick(g, []string{"a"}, []string{"a", "b"}, []string{"a", "t"}, []string{"b", "t", "u"})
		query := g.query(g.relation(g.IntN(2)))
		if g.chance(15) {
			query = g.windows(g.relation(0))
		}
		t.tables = g.tables
		t.keep("MATERIALIZED VIEW", "kept", query.sql, query.sql)
	})
}

func TestDerivedStreamsEqualTheirQueries(t *testing.T) {
	forEachSeed(t, 10, func(g *generator, t *trial) {
		g.tables = []string{"a", "b"}
		query := g.query(g.relation(0))
		for query.windowed {
			query = g.query(g.relation(0))
		}
		t.tables = g.tables
		t.keep("STREAM", "derived", query.sql+" EMIT CHANGES", query.sql)
	})
}

func TestViewsOnViewsEqualTheirQueries(t *testing.T) {
	forEachSeed(t, 12, func(g *generator, t *trial) {
		g.tables = []string{"a", "t"}
		t.tables = g.tables
		inlined := "WITH"
		below := g.relation(0)
		for level := range 2 + g.IntN(2) {
			name, query := fmt.Sprint("level", level), g.over(below, 1)
			t.keep("MATERIALIZED VIEW", name, query.sql, inlined+" top AS ("+query.sql+") SELECT * FROM top")
			inlined += fmt.Sprintf(" %s AS (%s),", name, query.sql)
			below = table(name)
		}
		top := g.summary(below).sql
		t.copies = append(t.copies, copyOf{sql: top, oracle: strings.TrimSuffix(inlined, ",") + " " + top, trails: true})
	})
}

func TestRollupsOutliveTheirInput(t *testing.T) {
	forEachSeed(t, 12, func(g *generator, t *trial) {
		g.tables = []string{"brief"}
		below := pick(g, g.relation(0), g.relation(0), g.layer(pick(g, rollups...), g.relation(0)))
		// The other rankings forget the neighbours of a row that comes after its retention.
		ranked := g.layer(pick(g, rankings[0], rankings[1], wholePartitions), g.relation(0))
		query := pick(g, g.summary(below), g.layer(pick(g, rollups...), below), g.windows(g.relation(0)), ranked, g.summary(ranked))
		t.tables = []string{"brief", "whole"}
		t.keep("MATERIALIZED VIEW", "kept", query.sql, strings.ReplaceAll(query.sql, "brief", "whole"))
	})
}

func TestConditionsOnNowAreJudgedAgain(t *testing.T) {
	forEachSeed(t, 6, func(g *generator, t *trial) {
		g.tables = []string{"a"}
		newest := g.layer("SELECT max(ts) AS ts, k, max(g) AS g, max(v) AS v FROM $x GROUP BY k", g.relation(0))
		query := g.recent(pick(g, g.relation(0), newest))
		query = pick(g, query, g.summary(query), g.layer(pick(g, rankings...), query))
		t.tables, t.moving, t.copies = g.tables, true, []copyOf{{sql: query.sql, oracle: query.sql}}
		if g.chance(50) {
			t.keep("MATERIALIZED VIEW", "kept", query.sql, query.sql)
		}
	})
}

// query puts a last layer or two on a relation.
func (g *generator) query(x relation) relation {
	switch n := g.IntN(100); {
	case n < 20:
		return g.summary(x)
	case n < 35:
		return g.summary(g.over(x, 2))
	}
	return g.over(x, 2)
}

func (t *trial) keep(kind, name, query, oracle string) {
	t.stored = append(t.stored, fmt.Sprintf("CREATE %s %s AS %s", kind, name, query))
	t.copies = append(t.copies, copyOf{sql: "SELECT * FROM " + name, oracle: oracle, isStored: true, resumes: true, trails: true})
}

func forEachSeed(t *testing.T, usual int, plan func(*generator, *trial)) {
	count := exectest.Trials(usual)
	if *seeds > 0 {
		count = *seeds
	}
	for seed := *firstSeed; seed < *firstSeed+count; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			g := &generator{Rand: rand.New(rand.NewPCG(seed, uint64(crc32.ChecksumIEEE([]byte(t.Name())))))}
			drawn := &trial{seed: seed, tuning: pick(g, tunings...)}
			plan(g, drawn)
			var views []string
			for _, sql := range drawn.stored {
				if rest, isView := strings.CutPrefix(sql, "CREATE MATERIALIZED VIEW "); isView {
					views = append(views, strings.Fields(rest)[0])
				}
			}
			drawn.events = g.history(g.tables, views)
			if err := attempt(t, drawn); err != nil {
				err = shrink(t, drawn, err)
				t.Errorf("%v\n\n%v", drawn, err)
			}
		})
	}
}

func attempt(t *testing.T, drawn *trial) (err error) {
	synctest.Test(t, func(*testing.T) { err = drawn.run() })
	return err
}

var laterRow = regexp.MustCompile(`, \(TIMESTAMP [^)]*\)`)

// shrink drops each event and row that the failure does not need, and returns the failure of what is left.
// Sleeps stay while later rows would otherwise be ahead of the clock.
func shrink(t *testing.T, drawn *trial, err error) error {
	for at, written := len(drawn.events)-1, false; at >= 0; at-- {
		all, e := drawn.events, drawn.events[at]
		if e.action == define || at > 0 && all[at-1].ofViews || e.action == sleep && written {
			continue
		}
		drawn.events = slices.Delete(slices.Clone(all), at, at+1)
		if smaller := attempt(t, drawn); smaller != nil {
			err = smaller
		} else {
			drawn.events, written = all, written || strings.Contains(e.sql, "INSERT")
		}
	}
	for at := range drawn.events {
		e := &drawn.events[at]
		for _, row := range laterRow.FindAllString(e.sql, -1) {
			whole := e.sql
			e.sql = strings.ReplaceAll(whole, row, "")
			if smaller := attempt(t, drawn); smaller != nil {
				err = smaller
			} else {
				e.sql = whole
			}
		}
	}
	return err
}
