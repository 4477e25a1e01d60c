package settings

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"freshet/internal/pgtypes"
	"freshet/internal/sqlerr"
)

const (
	readOnlySetting        = "transaction_read_only"
	defaultReadOnlySetting = "default_" + readOnlySetting
)

var (
	offOrOn = []string{"off", "on"}
	onOrOff = []string{"on", "off"}
	// A statement reads only what is committed, and promises nothing about the next.
	isolationLevels = []string{"read committed", "read uncommitted"}
)

// choices has the settings that PostgreSQL's clients read or set out of habit, each with the values
// under which PostgreSQL behaves as Freshet does. The first is the default.
var choices = map[string][]string{
	"bytea_output":                        {"hex"},
	"check_function_bodies":               onOrOff,
	"client_encoding":                     {"UTF8", "SQL_ASCII"},
	"client_min_messages":                 {"notice", "warning", "error", "log", "debug1", "debug2", "debug3", "debug4", "debug5"},
	"datestyle":                           {"ISO, MDY", "ISO, DMY", "ISO, YMD"},
	"default_table_access_method":         {"heap"},
	"default_tablespace":                  {""},
	"default_transaction_deferrable":      offOrOn,
	"default_transaction_isolation":       isolationLevels,
	defaultReadOnlySetting:                offOrOn,
	"extra_float_digits":                  {"1", "2", "3"},
	"idle_in_transaction_session_timeout": {"0"},
	"in_hot_standby":                      {"off"},
	"integer_datetimes":                   {"on"},
	"intervalstyle":                       {"postgres"},
	"jit":                                 {"off"},
	"lock_timeout":                        {"0"},
	"max_identifier_length":               {"63"},
	"max_index_keys":                      {"32"},
	"password_encryption":                 {"scram-sha-256"},
	"row_security":                        onOrOff,
	"server_encoding":                     {"UTF8"},
	"server_version":                      {pgtypes.ServerVersion},
	"server_version_num":                  {pgtypes.ServerVersionNumber},
	"standard_conforming_strings":         {"on"},
	"synchronous_commit":                  {"on"},
	"transaction_deferrable":              offOrOn,
	"transaction_isolation":               isolationLevels,
	readOnlySetting:                       offOrOn,
	"transaction_timeout":                 {"0"},
	"xmloption":                           {"content"},
}

// isBlockMode reports whether a setting is one that BEGIN takes. It lasts until COMMIT, and falls
// back on the setting that has default_ before its name.
func isBlockMode(name string) bool { return choices["default_"+name] != nil }

func (s Values) chosenValue(name string) string {
	if isBlockMode(name) && s.chosen[name] == "" {
		name = "default_" + name
	}
	return cmp.Or(s.chosen[name], choices[name][0])
}

// choose leaves the old map to the copies of s that share it.
func (s *Values) choose(name, value string) {
	chosen := make(map[string]string, len(s.chosen)+1)
	maps.Copy(chosen, s.chosen)
	chosen[name] = value
	s.chosen = chosen
}

// synonyms are in the form that plainSpelling gives.
var synonyms = map[string]string{
	"true": "on", "yes": "on", "1": "on", "false": "off", "no": "off", "0": "off", "unicode": "utf8", "iso": "isomdy",
}

var punctuation = strings.NewReplacer("utf-", "utf", " ", "", ",", "", "_", "", "'", "")

func plainSpelling(value string) string { return punctuation.Replace(strings.ToLower(value)) }

func choiceSetting(name string) setting {
	return setting{
		get: func(s Values) string { return s.chosenValue(name) },
		set: func(s *Values, value string) error {
			given, values := plainSpelling(value), choices[name]
			synonym := cmp.Or(synonyms[given], given)
			at := slices.IndexFunc(values, func(v string) bool { return plainSpelling(v) == given || plainSpelling(v) == synonym })
			if at < 0 {
				return sqlerr.Unsupported("the value %.40q for %s", value, name).WithHint("it takes '%s'", strings.Join(values, "' or '"))
			}
			s.choose(name, values[at])
			return nil
		},
	}
}

// maxChosen bounds the settings that a client makes up.
const maxChosen = 256

// customSetting is one with a dot in its name, which only the client gives a meaning.
func customSetting(name string) setting {
	return setting{
		get: func(s Values) string { return s.chosen[name] },
		set: func(s *Values, value string) error {
			if s.choose(name, value); len(s.chosen) > maxChosen {
				return sqlerr.New(sqlerr.LimitExceeded, "a session may have %d settings", maxChosen)
			}
			return nil
		},
	}
}

// CheckMayWrite fails if the session is read-only.
func (s Values) CheckMayWrite() error {
	if cmp.Or(s.chosen[readOnlySetting], s.chosen[defaultReadOnlySetting]) == "on" {
		return sqlerr.New(sqlerr.ReadOnlyTransaction, "nothing can be written while %s is on", readOnlySetting)
	}
	return nil
}
