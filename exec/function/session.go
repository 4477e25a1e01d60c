package function

import (
	"strings"

	"freshet/internal/kernel"
	"freshet/internal/sqlerr"
)

// Settings is the part of a Server that knows the session.
type Settings interface {
	// Setting is SHOW, and SetSetting is SET, or SET LOCAL.
	Setting(name string) (string, error)
	SetSetting(name, value string, local bool) error
	// Number tells the session from the others.
	Number() int32
}

var settingFunctions = []*Function{
	onServer("current_setting", "A setting, as SHOW gives it. With true, one that does not exist is NULL.", takes(text, boolean).gives(text, withServer(func(s Server) kernel.Func {
		return kernel.EachText(func(dst []byte, r kernel.Row) ([]byte, error) {
			value, err := s.Setting(r.Text(0))
			if sqlerr.CodeOf(err) == sqlerr.UndefinedObject && len(r.Args) > 1 && kernel.Get[bool](r, 1) {
				return nil, nil
			}
			return append(dst, value...), err
		})
	})).lastOptional()...),
	onServer("set_config", "Changes a setting, with true only until COMMIT, and returns its new value.", takes(text, text, boolean).gives(text, withServer(func(s Server) kernel.Func {
		return kernel.EachText(func(dst []byte, r kernel.Row) ([]byte, error) {
			if err := s.SetSetting(strings.Clone(r.Text(0)), strings.Clone(r.Text(1)), kernel.Get[bool](r, 2)); err != nil {
				return nil, err
			}
			value, err := s.Setting(r.Text(0))
			return append(dst, value...), err
		})
	}))),
	onServer("pg_backend_pid", "The number of this session.", takes().gives(integer, withServer(func(s Server) kernel.Func {
		return kernel.EachRow(func(kernel.Row) (int32, error) { return s.Number(), nil })
	}))),
}
