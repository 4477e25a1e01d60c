package warehouse

import (
	"cmp"
	"fmt"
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
	// chosen has the values that were given to choices and to custom settings. It is never changed in place.
	chosen map[string]string
}

var defaultSettings = settings{zone: time.UTC, path: []string{DefaultSchema}, pathText: DefaultSchema}

type setting struct {
	get func(settings) string
	set func(*settings, string) error
}

var settingsByName = withChoices(map[string]setting{
	"timezone": {
		get: func(s settings) string { return s.zone.String() },
		set: func(s *settings, value string) (err error) {
			// A bare number is hours east, where an offset in a name counts westward.
			if hours, err := strconv.ParseFloat(value, 64); err == nil {
				minutes := int(math.Abs(hours) * 60)
				value = fmt.Sprintf("UTC%s%02d:%02d", map[bool]string{false: "+", true: "-"}[hours > 0], minutes/60, minutes%60)
			}
			s.zone, err = calendar.LoadSessionZone(value)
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
	"session_authorization": {
		get: func(s settings) string { return cmp.Or(s.login.User, CatalogName) },
		set: func(s *settings, value string) error {
			if value != cmp.Or(s.login.User, CatalogName) {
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

func (s settings) show(name string) (string, error) {
	if value, ok := s.chosen[name]; ok {
		return value, nil
	}
	if found, ok := settingsByName[name]; ok {
		return found.get(s), nil
	}
	return "", errNoSetting(name)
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

// checkSetting says whether a value may be stored for a user.
func checkSetting(change *statement.Set) error {
	if change.Local || isBlockMode(change.Name) {
		return errOutsideBlock
	}
	return new(defaultSettings).apply(change, defaultSettings)
}

var errOutsideBlock = sqlerr.New(sqlerr.NoTransaction, "SET LOCAL and SET TRANSACTION must come between BEGIN and COMMIT")

// set makes all of some changes or none.
func (s *Session) set(changes ...*statement.Set) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.setLocked(changes...)
}

func (s *Session) setLocked(changes ...*statement.Set) error {
	present, lasting, inBlock := s.settings, s.block.lasting, len(s.block.marks) > 0
	for _, change := range changes {
		isLocal := change.Local || isBlockMode(change.Name)
		if isLocal && !inBlock {
			return errOutsideBlock
		}
		err := present.apply(change, s.start)
		if err == nil && inBlock && !isLocal {
			err = lasting.apply(change, s.start)
		}
		if err != nil {
			return err
		}
	}
	if len(changes) > 0 {
		s.adopt(present)
		s.block.lasting, s.block.hasSet = lasting, inBlock
	}
	return nil
}

// Configure is Set for what a client asks as it connects, to which RESET then goes back.
func (s *Session) Configure(name, value string) error {
	err := s.Set(name, &value)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.start = s.settings
	return err
}

// Reset forgets all that statements have left in a session that is outside a block.
func (s *Session) Reset() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.adopt(s.start)
	s.drawn = drawn{}
}

func (s server) Setting(name string) (string, error) { return s.current().show(strings.ToLower(name)) }

func (s server) SetSetting(name, value string, local bool) error {
	return s.set(&statement.Set{Name: strings.ToLower(name), Value: value, Local: local})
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
