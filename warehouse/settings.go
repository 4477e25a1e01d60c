package warehouse

import (
	"maps"
	"math"
	"slices"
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

// settings is what SET changes, and for whom.
type settings struct {
	// inPlace lists the materialized views that one statement has found stopped, and computes from their queries.
	inPlace []uint64

	login       access.Login
	zone        *time.Location
	timeout     time.Duration
	application string
	// simpleTypes asks a door for results in the few types that every client reads.
	simpleTypes bool
	// path is search_path, and pathText how it is spelt.
	path     []string
	pathText string
}

var defaultSettings = settings{zone: time.UTC, path: []string{DefaultSchema}, pathText: DefaultSchema}

type setting struct {
	get func(settings) string
	set func(*settings, string) error
}

var settingsByName = map[string]setting{
	"timezone": {
		get: func(s settings) string { return s.zone.String() },
		set: func(s *settings, value string) (err error) {
			s.zone, err = calendar.LoadZone(value)
			return err
		},
	},
	"statement_timeout": {
		get: func(s settings) string { return strconv.FormatInt(s.timeout.Milliseconds(), 10) + "ms" },
		set: func(s *settings, value string) (err error) {
			s.timeout, err = parseTimeout(value)
			return err
		},
	},
	"application_name": {
		get: func(s settings) string { return s.application },
		set: func(s *settings, value string) error {
			s.application = value
			return nil
		},
	},
	"search_path": {
		get: func(s settings) string { return s.pathText },
		set: func(s *settings, value string) error {
			s.path, s.pathText = lookup.SplitNames(value), value
			return nil
		},
	},
	"result_types": {
		get: func(s settings) string { return map[bool]string{false: "exact", true: "simple"}[s.simpleTypes] },
		set: func(s *settings, value string) error {
			if s.simpleTypes = strings.EqualFold(value, "simple"); !s.simpleTypes && !strings.EqualFold(value, "exact") {
				return sqlerr.New(sqlerr.InvalidParameterValue, "result_types is exact or simple, not %q", value)
			}
			return nil
		},
	},
	"client_encoding": fixedSetting("client_encoding", "UTF8"),
}

// fixedSetting is one that clients set out of habit, and that has a single value here.
func fixedSetting(name, only string) setting {
	return setting{
		get: func(settings) string { return only },
		set: func(_ *settings, value string) error {
			if !strings.EqualFold(value, only) {
				return sqlerr.Unsupported("a %s other than %s", name, only)
			}
			return nil
		},
	}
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
		millis := float64(interval.Days)*86400e3 + float64(interval.Micros)/1e3
		if interval.Months == 0 && millis >= 0 && millis <= math.MaxInt32 {
			return time.Duration(math.Ceil(millis)) * time.Millisecond, nil
		}
	}
	return 0, sqlerr.New(sqlerr.InvalidParameterValue, "%q is not a valid statement_timeout", value).
		WithHint("give milliseconds or an interval such as '30s', up to 24 days, or 0 for none")
}

func findSetting(name string) (setting, error) {
	found, ok := settingsByName[name]
	if !ok {
		return found, sqlerr.New(sqlerr.UndefinedObject, "there is no setting %q", name).
			WithHint("the settings are %s", strings.Join(slices.Sorted(maps.Keys(settingsByName)), ", "))
	}
	return found, nil
}

func (s settings) show(name string) (string, error) {
	found, err := findSetting(name)
	if err != nil {
		return "", err
	}
	return found.get(s), nil
}

// apply changes nothing if it fails. A RESET takes its values from start.
func (s *settings) apply(change *statement.Set, start settings) error {
	if change.Reset && change.Name == "" {
		start.login = s.login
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

func checkSetting(change *statement.Set) error {
	return new(defaultSettings).apply(change, defaultSettings)
}

func (s *Session) set(change *statement.Set) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.settings.apply(change, s.start)
}

// Set is SET for a door, or RESET if value is nil.
func (s *Session) Set(name string, value *string) error {
	change := &statement.Set{Name: strings.ToLower(name), Reset: value == nil}
	if value != nil {
		change.Value = *value
	}
	return s.set(change)
}

// Settings returns each setting as SHOW does.
func (s *Session) Settings() map[string]string {
	current, values := s.current(), map[string]string{}
	for name, setting := range settingsByName {
		values[name] = setting.get(current)
	}
	return values
}

// Schema is the first of search_path.
func (s *Session) Schema() string { return append(slices.Clip(s.current().path), DefaultSchema)[0] }

// WantsSimpleTypes reports whether result_types is simple.
func (s *Session) WantsSimpleTypes() bool { return s.current().simpleTypes }

// transactionBlock tracks BEGIN only so that ROLLBACK never claims to have undone a write: each
// statement commits on its own.
type transactionBlock struct{ open, wrote bool }

func (s *Session) inBlock() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.block.open
}

func (s *Session) noteWrite() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.block.wrote = s.block.open
}

func (s *Session) moveBlock(step statement.Statement) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, begins := step.(*statement.Begin); begins {
		s.block.open = true
		return nil
	}
	wrote := s.block.wrote
	s.block = transactionBlock{}
	if _, rollsBack := step.(*statement.Rollback); rollsBack && wrote {
		return sqlerr.New(sqlerr.InvalidTransaction, "ROLLBACK cannot undo the writes since BEGIN: each statement was committed when it returned")
	}
	return nil
}
