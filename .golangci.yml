version: "2"
run:
  allow-parallel-runners: true
linters:
  default: standard
  enable: [copyloopvar, depguard, errorlint, gocritic, intrange, misspell, nolintlint, revive, unconvert, unparam]
  settings:
    # Imports point down: doors, then the warehouse, then the four engines, then the leaves.
    depguard:
      rules:
        doors:
          files: ["**/flightsql/**", "**/internal/pgwire/**", "**/internal/console/**", "**/internal/connect/**", "**/internal/metrics/**", "!$test"]
          list-mode: lax
          allow: [freshet/planner/statement, freshet/lakehouse/filestore]
          deny:
            - {pkg: freshet/planner, desc: a door calls the warehouse alone}
            - {pkg: freshet/exec, desc: a door calls the warehouse alone}
            - {pkg: freshet/tslsm, desc: a door calls the warehouse alone}
            - {pkg: freshet/lakehouse, desc: a door calls the warehouse alone}
        below-the-doors:
          files: ["**/warehouse/**", "**/planner/**", "**/exec/**", "**/tslsm/**", "**/lakehouse/**", "**/proto/**", "**/internal/**", "!**/internal/cli/**", "!**/internal/pgwire/**", "!**/internal/connect/**", "!**/internal/console/**", "!**/internal/metrics/**"]
          deny:
            - {pkg: freshet/flightsql, desc: imports point down}
            - {pkg: freshet/internal/pgwire, desc: imports point down}
            - {pkg: freshet/internal/cli, desc: imports point down}
        below-the-warehouse:
          files: ["**/planner/**", "**/exec/**", "**/tslsm/**", "**/lakehouse/**", "**/proto/**", "**/internal/**", "!**/internal/cli/**", "!**/internal/pgwire/**", "!**/internal/connect/**", "!**/internal/console/**", "!**/internal/metrics/**"]
          deny:
            - {pkg: freshet/warehouse, desc: imports point down}
        planner:
          files: ["**/planner/**"]
          list-mode: lax
          allow: [freshet/exec/function, freshet/exec/aggregate]
          deny:
            - {pkg: freshet/exec, desc: the planner reads only the function registries}
            - {pkg: freshet/tslsm, desc: engines do not import each other}
            - {pkg: freshet/lakehouse, desc: engines do not import each other}
        exec:
          files: ["**/exec/**"]
          deny:
            - {pkg: freshet/planner, desc: engines do not import each other}
            - {pkg: freshet/tslsm, desc: engines do not import each other}
            - {pkg: freshet/lakehouse, desc: engines do not import each other}
        tslsm:
          files: ["**/tslsm/**"]
          list-mode: lax
          allow: [freshet/exec/exectest]
          deny:
            - {pkg: freshet/planner, desc: engines do not import each other}
            - {pkg: freshet/exec, desc: engines do not import each other}
            - {pkg: freshet/lakehouse, desc: engines do not import each other}
        lakehouse:
          files: ["**/lakehouse/**"]
          deny:
            - {pkg: freshet/planner, desc: engines do not import each other}
            - {pkg: freshet/exec, desc: engines do not import each other}
            - {pkg: freshet/tslsm, desc: engines do not import each other}
        leaves:
          files: ["**/proto/**", "**/internal/**", "!**/internal/cli/**", "!**/internal/pgwire/**", "!**/internal/connect/**", "!**/internal/console/**", "!**/internal/metrics/**"]
          deny:
            - {pkg: freshet/planner, desc: a leaf imports no engine}
            - {pkg: freshet/exec, desc: a leaf imports no engine}
            - {pkg: freshet/tslsm, desc: a leaf imports no engine}
            - {pkg: freshet/lakehouse, desc: a leaf imports no engine}
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
