// Package settings reads, checks and spells what SET changes.
//
// Values is a plain value: a copy is changed with no effect on the others. So each statement, BEGIN
// and savepoint keeps its own, and none needs a lock.
package settings

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"freshet/internal/access"
	"freshet/internal/calendar"
	"freshet/internal/convert"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/planner/lookup"
	"freshet/planner/statement"
)

// Values is what SET changes, and for whom.
type Values struct {
	Login       access.Login
	Zone        *time.Location
	Timeout     time.Duration
	Application string
	// SimpleTypes asks a door for results in the few types that every client reads.
	SimpleTypes bool
	// Path is search_path, and PathText how it is spelt.
	Path     []string
	PathText string
	// chosen has the values that were given to choices and to custom settings. It is never changed in place.
	chosen map[string]string
}

// Default is the settings of a new session.
var Default = Values{Zone: time.UTC, Path: []string{statement.DefaultSchema}, PathText: statement.DefaultSchema}

type setting struct {
	get func(Values) string
	set func(*Values, string) error
}

var byName = withChoices(map[string]setting{
	"timezone": {
		get: func(s Values) string { return s.Zone.String() },
		set: func(s *Values, value string) (err error) {
			// A bare number is hours east, where an offset in a name counts westward.
			if hours, err := strconv.ParseFloat(value, 64); err == nil {
				minutes := int(math.Abs(hours) * 60)
				value = fmt.Sprintf("UTC%s%02d:%02d", map[bool]string{false: "+", true: "-"}[hours > 0], minutes/60, minutes%60)
			}
			s.Zone, err = calendar.LoadSessionZone(value)
			return err
		},
	},
	"statement_timeout": {
		get: func(s Values) string { return strconv.FormatInt(s.Timeout.Milliseconds(), 10) + "ms" },
		set: func(s *Values, value string) (err error) {
			s.Timeout, err = parseTimeout(value)
			return err
		},
	},
	"application_name": {
		get: func(s Values) string { return s.Application },
		set: func(s *Values, value string) error {
			s.Application = value
			return nil
		},
	},
	"search_path": {
		get: func(s Values) string { return s.PathText },
		set: func(s *Values, value string) error {
			s.Path, s.PathText = lookup.SplitNames(value), value
			return nil
		},
	},
	"result_types": {
		get: func(s Values) string { return map[bool]string{false: "exact", true: "simple"}[s.SimpleTypes] },
		set: func(s *Values, value string) error {
			if s.SimpleTypes = strings.EqualFold(value, "simple"); !s.SimpleTypes && !strings.EqualFold(value, "exact") {
				return sqlerr.New(sqlerr.InvalidParameterValue, "result_types is exact or simple, not %q", value)
			}
			return nil
		},
	},
	"session_authorization": {
		get: func(s Values) string { return cmp.Or(s.Login.User, statement.Catalog) },
		set: func(s *Values, value string) error {
			if value != cmp.Or(s.Login.User, statement.Catalog) {
				return sqlerr.Unsupported("acting as another user").WithHint("log in as that user")
			}
			return nil
		},
	},
})

func withChoices(all map[string]setting) map[string]setting {
	for name := range choices {
		all[name] = choiceSetting(name)
	}
	return all
}

// parseTimeout takes an interval, or a bare number of milliseconds.
func parseTimeout(value string) (time.Duration, error) {
	text := value
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		text += " milliseconds"
	}
	parsed := vector.New(types.Interval)
	if err := convert.Assign(parsed, vector.OfStrings(types.Text, text), time.UTC); err == nil {
		interval := vector.Values[types.IntervalValue](parsed)[0]
		millis := (float64(interval.Days)*calendar.MicrosPerDay + float64(interval.Micros)) / 1e3
		if interval.Months == 0 && millis >= 0 && millis <= math.MaxInt32 {
			return time.Duration(math.Ceil(millis)) * time.Millisecond, nil
		}
	}
	return 0, sqlerr.New(sqlerr.InvalidParameterValue, "%q is not a valid statement_timeout", value).
		WithHint("give milliseconds or an interval such as '30s', up to 24 days, or 0 for none")
}

func findSetting(name string) (setting, error) {
	found, ok := byName[name]
	switch {
	case strings.Contains(name, "."):
		return customSetting(name), nil
	case !ok:
		return found, errNoSetting(name)
	}
	return found, nil
}

func errNoSetting(name string) error {
	return sqlerr.New(sqlerr.UndefinedObject, "there is no setting %q", name).WithHint("SHOW ALL lists them")
}

// Show spells one setting, whose name is in lower case.
func (s Values) Show(name string) (string, error) {
	if value, ok := s.chosen[name]; ok {
		return value, nil
	}
	if found, ok := byName[name]; ok {
		return found.get(s), nil
	}
	return "", errNoSetting(name)
}

// Apply changes nothing if it fails. A RESET takes its values from start.
func (s *Values) Apply(change *statement.Set, start Values) error {
	if change.Reset && change.Name == "" {
		start.Login = s.Login
		*s = start
		return nil
	}
	found, err := findSetting(change.Name)
	if err != nil {
		return err
	}
	changed, value := *s, change.Value
	if change.Reset {
		value = found.get(start)
	}
	if err := found.set(&changed, value); err != nil {
		return err
	}
	*s = changed
	return nil
}

// Check says whether a value may be stored for a user.
func Check(change *statement.Set) error {
	if IsLocal(change) {
		return ErrOutsideBlock
	}
	return new(Default).Apply(change, Default)
}

// ErrOutsideBlock refuses a change that IsLocal where no COMMIT would end it.
var ErrOutsideBlock = sqlerr.New(sqlerr.NoTransaction, "SET LOCAL and SET TRANSACTION must come between BEGIN and COMMIT")

// IsLocal reports whether a change lasts only until COMMIT.
func IsLocal(change *statement.Set) bool { return change.Local || isBlockMode(change.Name) }

// All spells each setting as Show does, but for those that a client has made up.
func (s Values) All() map[string]string {
	all := make(map[string]string, len(byName))
	for name, setting := range byName {
		all[name] = setting.get(s)
	}
	return all
}
