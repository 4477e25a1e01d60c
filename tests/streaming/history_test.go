package streaming_test

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// epoch is when the clock of a synctest bubble starts.
var epoch = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)

// The streams a and b keep every row, and the tables t and u one for each key. The stream brief loses
// its old rows, and whole gets the same writes and keeps them. Rows are only added to stamped, and
// each notes the event clock before its write. Each row of met notes what it would find in t and u.
var definitions = map[string]string{
	"a":       "CREATE STREAM a (ts TIMESTAMP, k INT, g TEXT, v INT) WITH (time = 'ts', series = 'k')",
	"b":       "CREATE STREAM b (ts TIMESTAMP, k INT, g TEXT, v INT) WITH (time = 'ts')",
	"t":       "CREATE TABLE t (ts TIMESTAMP, k INT PRIMARY KEY, g TEXT, v INT) WITH (on_conflict = 'replace')",
	"u":       "CREATE TABLE u (ts TIMESTAMP, k INT, g TEXT, v INT, PRIMARY KEY (k, ts)) WITH (on_conflict = 'replace')",
	"brief":   "CREATE STREAM brief (ts TIMESTAMP, k INT, g TEXT, v INT) WITH (time = 'ts', retention = '10 seconds')",
	"stamped": "CREATE STREAM stamped (ts TIMESTAMP, k INT, g TEXT, v INT, clock TIMESTAMP) WITH (time = 'ts')",
	"met":     "CREATE STREAM met (ts TIMESTAMP, k INT, g TEXT, v INT, found INT, above INT, nearest INT) WITH (time = 'ts')",
	"whole":   "CREATE STREAM whole (ts TIMESTAMP, k INT, g TEXT, v INT) WITH (time = 'ts')",
}

// The notes of a row e of met.
const (
	found   = "(SELECT t.v FROM t WHERE t.k = e.k)"
	above   = "(SELECT count(*) FROM t WHERE t.v > e.v)"
	nearest = "(SELECT last(u.v, u.ts) FROM u WHERE u.k = e.k AND u.ts <= e.ts)"
)

func isStream(name string) bool { return strings.HasPrefix(definitions[name], "CREATE STREAM") }

type action string

const (
	// run runs statements, at most one of which changes rows.
	run action = ""
	// define creates the stored results.
	define action = "define"
	// subscribe starts one more reader of each kind that the trial has.
	subscribe action = "subscribe"
	// check lets some readers catch up, and reads the stored results.
	check action = "check"
	// cut ends the readers, and starts them again from their cursors where they can.
	cut action = "cut"
	// sleep lets n seconds pass.
	sleep action = "sleep"
	// restart stops the server in good order, for n seconds.
	restart action = "restart"
	// crash cuts the power after n more calls to the disk, or else at the end of its statement.
	crash action = "crash"
)

type event struct {
	action action
	sql    string
	n      int
	// ofViews is set if the views must exist.
	ofViews bool
}

func (e event) String() string {
	if e.action == run {
		return e.sql + ";"
	}
	return strings.TrimSpace(fmt.Sprintf("-- %s %d %s", e.action, e.n, e.sql))
}

// history draws what happens to some tables, with the views defined at some point of it.
func (g *generator) history(tables, views []string) []event {
	var events []event
	now := epoch
	for range 40 {
		name := pick(g, tables...)
		switch n := g.IntN(100); {
		case n < 52:
			events = append(events, event{sql: g.write(name, now)})
		case n < 68:
			events = append(events, event{action: check, n: g.Int() % 256})
		case n < 82:
			seconds := pick(g, 1, 1, 2, 3, 5, 12)
			now = now.Add(time.Duration(seconds) * time.Second)
			events = append(events, event{action: sleep, n: seconds})
		case n < 87:
			events = append(events, event{sql: g.vary("{CHECKPOINT|CHECKPOINT " + name + "|VACUUM " + name + "}")})
		case n < 90 && len(views) > 0:
			view := pick(g, views...)
			paused := fmt.Sprintf("DEACTIVATE %s; %s; ACTIVATE %[1]s", view, g.write(name, now))
			// A pause may end the view's subscriptions.
			events = append(events, event{sql: pick(g, "REFRESH MATERIALIZED VIEW "+view, paused), ofViews: true}, event{action: cut})
		case n < 93:
			events = append(events, event{action: pick(g, subscribe, cut)})
		case n < 95:
			events = append(events, event{action: restart})
		default:
			events = append(events, event{action: crash, n: g.IntN(12), sql: pick(g, g.write(name, now), "CHECKPOINT")})
		}
	}
	// A result that is made later has not seen rows expire, come late or meet the table of their time.
	at := 0
	if !slices.ContainsFunc(tables, func(name string) bool { return name == "brief" || name == "stamped" || name == "met" }) {
		at = g.IntN(12)
	}
	early := slices.DeleteFunc(slices.Clone(events[:at]), func(e event) bool { return e.ofViews })
	return slices.Concat(early, []event{{action: define}, {action: subscribe}}, events[at:])
}

func (g *generator) write(name string, now time.Time) string {
	fresh := func(notes string) string {
		return "INSERT INTO " + name + " SELECT *, " + notes + " FROM (SELECT ts, k::int, g, v::int FROM (VALUES " + g.rows(name, now) + ") r (ts, k, g, v)) e"
	}
	if name == "stamped" {
		return fresh("(SELECT max(ts) FROM stamped)")
	}
	condition := g.vary("{k = 1|k = 2|v = 9|v > 6|v < 2|g = 'x' AND v < 5|k IS NULL|ts > " + literal(now.Add(-2*time.Second)) + "}")
	if name == "brief" {
		condition += " AND ts > now() - INTERVAL '9 seconds'"
	}
	var template string
	switch n := g.IntN(100); {
	case name == "met" && n < 55:
		return fresh(found + ", " + above + ", " + nearest)
	case name == "met" && n < 75:
		return "UPDATE met e SET g = 'y', found = " + found + ", above = " + above + ", nearest = " + nearest + " WHERE " + condition
	case name == "met":
		return "DELETE FROM met WHERE " + condition
	// An UPDATE rewrites its rows in no set order, and so may leave brief and whole in different ones.
	case n < 62 || n < 80 && name == "brief" && g.inOrder:
		template = "INSERT INTO $ VALUES " + g.rows(name, now)
	case n < 80:
		changes := "{v = 9 - v|v = NULL|g = 'y', v = v + 1}"
		if isStream(name) && g.chance(50) {
			changes = "{k = 2|k = NULL|ts = ts - INTERVAL '4 seconds'}"
		}
		template = "UPDATE $ SET " + g.vary(changes) + " WHERE " + condition
	case n < 98 || name == "brief":
		template = "DELETE FROM $ WHERE " + condition
	default:
		template = "TRUNCATE $"
	}
	if name == "brief" {
		return twice(template)
	}
	return on(template, name)
}

func on(template, name string) string { return strings.ReplaceAll(template, "$", name) }

// twice writes to brief and to whole in one commit, so that no crash comes between.
func twice(template string) string {
	return "WITH also AS (" + on(template, "whole") + ") " + on(template, "brief")
}

// rows have few values, so that they meet and tie, and a third of them are late.
func (g *generator) rows(name string, now time.Time) string {
	rows := make([]string, pick(g, 1, 1, 2, 4, 12))
	for i := range rows {
		age := time.Duration(g.IntN(pick(g, 2, 2, 40))) * time.Second
		key := "{0|1|2|3|4}"
		if isStream(name) {
			key = "{0|1|1|2|3|NULL}"
		}
		rows[i] = g.vary("(" + literal(now.Add(-age)) + ", " + key + ", {'x'|'x'|'y'|'z'|NULL}, {0|1|2|3|4|5|6|7|8|9|NULL})")
	}
	return strings.Join(rows, ", ")
}
