package connect

import (
	"cmp"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"freshet/internal/convert"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/warehouse"
)

// Option is one name that WITH takes.
type Option struct {
	Name, Default string
	Required      bool
	// Choices, unless nil, are the only values, in lower case.
	Choices []string
	Secrecy Secrecy
	// Fixed keeps ALTER from changing an option on which the position's meaning rests.
	Fixed bool
}

// Secrecy says how much of an option's value may be shown.
type Secrecy uint8

// The degrees of secrecy.
const (
	Public Secrecy = iota
	Secret
	// Address is a URL of which only the scheme and the host are shown.
	Address
)

const (
	connectorOption = "connector"
	hidden          = "***"
)

var (
	commonOptions = []Option{{Name: connectorOption, Fixed: true}}
	sinkOptions   = []Option{{Name: warehouse.SinkStartOption, Choices: []string{"start", warehouse.SinkStartsNow}, Fixed: true}}
)

func (c *Connector) allOptions() []Option {
	if c.Write != nil {
		return slices.Concat(commonOptions, c.Options, sinkOptions)
	}
	return slices.Concat(commonOptions, c.Options)
}

// Invalid is the error of an option's value.
func Invalid(format string, args ...any) *sqlerr.Error {
	return sqlerr.New(sqlerr.InvalidParameterValue, format, args...)
}

// settle checks written options, and puts choices in lower case. old is nil for a new link.
func (c *Connector) settle(written, old map[string]string) error {
	known := c.allOptions()
	var names []string
	for _, option := range known {
		names = append(names, option.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(written)) {
		if !slices.Contains(names, name) {
			err := Invalid("the connector %s has no option %q", c.Name, name).WithHint("its options are %s", strings.Join(names[1:], ", "))
			return warehouse.Suggest(err, name, names)
		}
	}
	for _, option := range known {
		value, given := written[option.Name]
		if given && option.Choices != nil {
			if value = strings.ToLower(value); !slices.Contains(option.Choices, value) {
				return warehouse.Suggest(Invalid("the option %s must be one of %s, not %.40q", option.Name, strings.Join(option.Choices, ", "), value), value, option.Choices)
			}
			written[option.Name] = value
		}
		switch {
		case option.Required && value == "":
			return Invalid("the connector %s needs the option %s", c.Name, option.Name)
		case old != nil && option.Fixed && cmp.Or(value, option.Default) != cmp.Or(old[option.Name], option.Default):
			return sqlerr.New(sqlerr.InvalidDefinition, "the option %s is fixed at CREATE", option.Name)
		}
	}
	return nil
}

func (c *Connector) withDefaults(written map[string]string) map[string]string {
	options := maps.Clone(written)
	for _, option := range c.Options {
		if _, given := options[option.Name]; !given && option.Default != "" {
			options[option.Name] = option.Default
		}
	}
	return options
}

// shown returns the options with what is secret left out.
func (c *Connector) shown(written map[string]string) map[string]string {
	options := map[string]string{}
	for _, option := range c.Options {
		if value, given := written[option.Name]; given {
			options[option.Name] = option.Secrecy.show(value)
		}
	}
	return options
}

func (s Secrecy) show(value string) string {
	if s == Public {
		return value
	}
	// A slash or a hash in a password makes the login read as the host.
	if address, err := url.Parse(value); s == Address && err == nil && address.Host != "" && (address.User != nil || !strings.Contains(value, "@")) {
		return address.Scheme + "://" + address.Host + "/" + hidden
	}
	return hidden
}

// scrubber returns what takes a link's secrets out of a message, whichever library wrote it.
func (c *Connector) scrubber(written map[string]string) *strings.Replacer {
	var pairs []string
	for _, option := range c.Options {
		value := written[option.Name]
		if value == "" || option.Secrecy == Public {
			continue
		}
		if pairs = append(pairs, value, option.Secrecy.show(value)); option.Secrecy == Address {
			for _, secret := range secretsIn(value) {
				pairs = append(pairs, secret, hidden)
			}
		}
	}
	return strings.NewReplacer(pairs...)
}

// secretsIn lists the passwords and keys that a URL may hold, as written and as meant.
func secretsIn(address string) (secrets []string) {
	if at := strings.LastIndexByte(address, '@'); at >= 0 {
		_, login, _ := strings.Cut(address[:at], "//")
		_, password, _ := strings.Cut(cmp.Or(login, address[:at]), ":")
		secrets = append(secrets, password)
	}
	_, query, _ := strings.Cut(address, "?")
	for parameter := range strings.SplitSeq(query, "&") {
		name, value, _ := strings.Cut(parameter, "=")
		if slices.ContainsFunc([]string{"pass", "secret", "token", "key", "sig"}, func(sign string) bool { return strings.Contains(strings.ToLower(name), sign) }) {
			secrets = append(secrets, value)
		}
	}
	for _, secret := range secrets {
		if meant, err := url.PathUnescape(secret); err == nil {
			secrets = append(secrets, meant)
		}
	}
	return slices.DeleteFunc(secrets, func(secret string) bool { return secret == "" })
}

// Duration reads an option that is an interval, such as '5 seconds'.
func (l Link) Duration(option string) (time.Duration, error) {
	const longest = 366 * 24 * time.Hour
	read := vector.New(types.Interval)
	if convert.Assign(read, vector.OfStrings(types.Text, l.Options[option]), nil) == nil {
		span := vector.Values[types.IntervalValue](read)[0]
		if micros := float64(span.Micros) + (30*float64(span.Months)+float64(span.Days))*86400e6; micros >= 0 && micros <= float64(longest.Microseconds()) {
			return time.Duration(micros) * time.Microsecond, nil
		}
	}
	return 0, Invalid("the option %s must be an interval of up to a year, such as '5 seconds'", option)
}

// List reads an option that is names separated by commas.
func (l Link) List(option string) (names []string) {
	for name := range strings.SplitSeq(l.Options[option], ",") {
		if name = strings.TrimSpace(name); name != "" {
			names = append(names, name)
		}
	}
	return names
}
