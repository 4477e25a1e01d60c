"""The values of each type, and the ways to make one of others.

In a form, `{int}` stands for any expression of that type, and `<a|b>` for one of the choices. Everything but
INEXACT is exact and keeps values small, so that it can be compared, grouped and nested freely.
"""

SQL_TYPES = {
    "int": "INT",
    "num": "NUMERIC(10,2)",
    "float": "DOUBLE PRECISION",
    "text": "TEXT",
    "bool": "BOOLEAN",
    "date": "DATE",
    "ts": "TIMESTAMP",
    "tstz": "TIMESTAMPTZ",
    "span": "INTERVAL",
    "ints": "INT[]",
    "json": "JSONB",
}

# Few, so that they meet. The times lie around a leap day, a new year and New York's changes of clock.
TIMES = ["2024-02-29 23:59:59.5", "2024-03-10 06:30", "2024-03-10 07:30", "2023-12-31 00:00", "2024-11-03 05:30"]
VALUES = {
    "int": ["0", "1", "1", "2", "2", "3", "4", "7", "-1", "-3"],
    "num": ["0", "1", "1.5", "2.25", "-0.5", "-2.55", "10.01"],
    "float": ["0", "1", "0.5", "2.5", "-1.25", "3"],
    "text": ["", "a", "b", "ab", "Ab c", " a ", "a,b,c", "été", "%_"],
    "bool": ["true", "false"],
    "date": ["2024-01-31", "2024-02-29", "2024-03-10", "2023-12-31", "1999-01-03"],
    "ts": TIMES,
    "tstz": [f"{time}+00" for time in TIMES],
    "span": ["0", "1 hour", "90 minutes", "1 day", "24 hours", "-2 days 03:00", "0.25 seconds"],
    "ints": ["{}", "{1}", "{1,2}", "{2,1,2}", "{3,NULL}", "{NULL}"],
    "json": ["null", "1", '"a"', "[1, 2]", '["a", {"a": 1}]', '{"a": 1}', '{"a": "b", "b": [1, null]}', "{}"],
}

ZONE = "'America/New_York'"

FORMS = {
    "int": [
        "{int} <+|-> {int}",
        "{int} * {int} % 50",
        "{int} </|%> nullif({int}, 0)",
        "- {int}",
        "abs({int})",
        "{int} <&|#> {int}",
        "{int} >> 1",
        "gcd({int}, {int})",
        "({int}::bigint + {int}::smallint)::int",
        "<{num}|{float}|{bool}>::int",
        "<length|octet_length|ascii>({text})",
        "strpos({text}, {text})",
        "regexp_count({text}, '[a-c]')",
        "({date} - {date}) % 100",
        "extract(<month|day|dow|isodow|doy|week|quarter> FROM {date})::int",
        "extract(<day|hour|minute|week> FROM {ts})::int",
        "extract(hour FROM {tstz} AT TIME ZONE " + ZONE + ")::int",
        "width_bucket({float}, 0, 4, 3)",
        "cardinality({ints})",
        "array_length({ints}, 1)",
        "({ints})[{int}]",
        "array_position({ints}, {int})",
        "num_nulls({int}, {text})",
    ],
    "num": [
        "{num} + {num}",
        "{num} - {int}",
        "round({num} * {num} % 100, 2)",
        "{num} % nullif({num}, 0)",
        "<round|trunc>({num}, <0|1|-1>)",
        "<abs|floor|ceil|round>({num})",
        "- {num}",
        "<{int}|{num}>::numeric(12,1)",
    ],
    "float": [
        "{float} + {float}",
        "{float} - {int}",
        "{float} * <2|0.5::float8|3>",
        "<abs|floor|ceil|round|trunc|sign>({float})",
        "{int}::float8 / 4",
        "{float}::real::float8",
    ],
    "text": [
        "{text} || <{text}|{int}>",
        "concat({text}, {int}, {date})",
        "concat_ws('-', {text}, {text})",
        "<upper|lower|initcap|reverse|btrim|ltrim|rtrim|md5|quote_literal>({text})",
        "<left|right|substr>({text}, {int})",
        "substring({text} FROM {int} FOR abs({int}))",
        "<lpad|rpad>({text}, {int} % 9, {text})",
        "replace({text}, {text}, 'x')",
        "translate({text}, 'abé', 'X')",
        "trim(<BOTH|LEADING|TRAILING> 'a ' FROM {text})",
        "split_part({text}, ',', <1|2|-1>)",
        "overlay({text} PLACING {text} FROM 2)",
        "regexp_replace({text}, '<a|[a-c]+|(.)(.)|^>', '[\\&]'<|, 'g'>)",
        "substring({text} FROM '<b.|a(.)>')",
        "format('%s:%L', {int}, {text})",
        "{text}::varchar(2)::text",
        "<{int}|{bool}|{date}|{ts}|{ts}::time|{tstz}|{ints}|{json}>::text",
        "age({ts}, {ts})::text",
        "to_char({ts}, '<YYYY-MM-DD HH24:MI|Dy Mon FMDD|yyyymmddhh24|IYYY-IW HH12 AM MS>')",
        "to_char({num}, '<9990.0|FM9999.99|S0000>')",
        "array_to_string({ints}, ','<|, '*'>)",
        "(string_to_array({text}, ','))[{int}]",
        "{json} ->> <'a'|'b'|0|-1>",
        "jsonb_typeof({json})",
    ],
    "bool": [
        "{bool} AND {bool}",
        "{bool} OR {bool}",
        "{bool} <AND|OR> NOT {bool}",
        "{bool} IS <|NOT> <TRUE|FALSE|UNKNOWN>",
        "{int} {comparison} <{num}|{float}>",
        "{ts} {comparison} <{date}|{tstz}>",
        "({int}, {text}) {comparison} ({int}, {text})",
        "{text} <|NOT> <LIKE|ILIKE> '<a%|%b%|_|%\\%_|A_%>'",
        "{text} <~|!~|~*> '<^a|b$|[B-Z]|^.?$>'",
        "{text} SIMILAR TO '<a%|(a)+_?>'",
        "starts_with({text}, {text})",
        "{int} {comparison} <ANY|ALL> (coalesce({ints}))",
        "{ints} && {ints}",
        "{ints} @> {ints}",
        "{json} @> {json}",
        "{json} ? {text}",
    ],
    "date": ["{date} <+|-> {int}", "{ts}::date", "make_date(2024, 2, 1 + abs({int}) % 29)"],
    "ts": [
        "{ts} <+|-> {span}",
        "{date} + {span}",
        "{ts} + INTERVAL '<1 month|-1 year|1 month -1 day>'",
        "date_trunc('<second|hour|day|week|month|quarter|year>', {ts})",
        "date_bin('<50 minutes|2 days>', {ts}, TIMESTAMP '2024-01-01')",
        "{tstz} AT TIME ZONE " + ZONE,
        "{date}::timestamp",
    ],
    "tstz": [
        "{tstz} <+|-> {span}",
        "{ts} AT TIME ZONE " + ZONE,
        "date_trunc('<day|month>', {tstz}, " + ZONE + ")",
        "to_timestamp({float})",
    ],
    "span": ["{ts} - {ts}", "{span} <+|-> {span}", "- {span}", "{span} * ({int} % 5)", "justify_hours({span})"],
    "ints": [
        "ARRAY[{int}, {int}]",
        "{ints} || {ints}",
        "<array_append|array_remove>({ints}, {int})",
        "({ints})[{int}:{int}]",
    ],
    "json": [
        "{json} -> <'a'|'b'|0|1>",
        "to_jsonb(<{int}|{text}|{ints}>)",
        "jsonb_build_object('a', {int}, 'b', {json})",
        "jsonb_build_array({text}, {bool})",
        "{json} || {json}",
        "jsonb_strip_nulls({json})",
    ],
}

# In these, `{same}` is an expression of the type that is made, and `{other}` of one type chosen at random.
GENERIC_FORMS = [
    "CASE WHEN {bool} THEN {same} <|ELSE {same}> END",
    "CASE {other} WHEN {other} THEN {same} ELSE {same} END",
    "<coalesce|nullif|greatest|least>({same}, {same})",
]
TESTS = [
    *["{other} {comparison} {other}"] * 5,
    "{other} IS <|NOT> NULL",
    "{other} IS <|NOT> DISTINCT FROM {other}",
    "{other} <|NOT> IN ({other}, {other})",
    "{other} <|NOT> BETWEEN <|SYMMETRIC> {other} AND {other}",
]

# Aggregates whose result does not depend on the order of rows. `{tail}` is the place of FILTER and OVER.
AGGREGATES = {
    "int": ["count(<*|{other}>){tail}::int", "(sum({int}){tail} % 100)::int", "bit_or({int}){tail}"],
    "num": ["sum({num}){tail} % 1000"],
    "float": ["sum({float}){tail}"],
    "bool": ["<bool_and|bool_or>({bool}){tail}"],
    "span": ["sum({span}){tail}"],
}
HAS_EXTREMES = ["int", "num", "float", "text", "date", "ts", "tstz", "span", "ints"]

# Those that are called only over groups. `{again}` repeats the expression before it.
GROUP_AGGREGATES = {
    "int": [
        "count(DISTINCT {other}){tail}::int",
        "(sum(DISTINCT {int}){tail} % 100)::int",
        "(array_agg({int} ORDER BY {again} DESC){tail})[<1|2>]",
        "percentile_disc(<0|0.3|0.5|1>) WITHIN GROUP (ORDER BY {int} <|DESC>){tail}",
        "mode() WITHIN GROUP (ORDER BY {int}){tail}",
    ],
    "text": ["string_agg(<|DISTINCT> {text}, ',' ORDER BY {again} <|DESC>){tail}"],
    "ints": ["array_agg(<|DISTINCT> {int} ORDER BY {again} <|DESC|NULLS FIRST>){tail}"],
    "json": ["jsonb_agg({int} ORDER BY {again}){tail}"],
}

# Results that may differ in their last digits, so that nothing may be built on them.
INEXACT = [
    "{num} / nullif({num}, 0)",
    "{float} / nullif({float}, 0)",
    "<sqrt|cbrt>(abs({float}))",
    "<sin|cos|atan|tanh>({float})",
    "ln(abs({float}) + 1)",
    "power(abs({float}) + 1, {int} % 4)",
    "extract(epoch FROM <{ts}|{tstz}|{date}>)",
]
INEXACT_AGGREGATES = [
    "<avg|var_samp|var_pop|stddev_samp|stddev_pop>(<{int}|{num}|{float}>){tail}",
    "<covar_pop|covar_samp|regr_sxy|regr_avgx>({float}, {int}){tail}",
    "percentile_cont(<0.25|0.5>) WITHIN GROUP (ORDER BY {float}){tail}",
]
