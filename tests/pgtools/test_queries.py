"""The catalog's types and functions, and the rows of its tables, beside PostgreSQL's."""

import psycopg
import pytest
from psycopg.types import TypeInfo

from tests.pgtools.twins import connect

OURS = "relnamespace IN ('public'::regnamespace, 'plant'::regnamespace)"
KEY = "FROM pg_index WHERE indexrelid = 'plant.sensors_pkey'::regclass"

QUERIES = [
    # A regclass is an OID where it is compared, and a name where it is written.
    "SELECT 'sensors'::regclass, 'plant.sensors'::regclass, 'PUBLIC.\"Odd Name\"'::regclass, 0::regclass, 7::regclass",
    "SELECT 'pg_class'::regclass::oid, 1259::regclass, '1259'::regclass, pg_typeof('sensors'::regclass)::text",
    "SELECT to_regclass('nothing'), to_regclass('nowhere.sensors'), to_regclass('sensors_pkey'), to_regrole('freshet')",
    "SELECT oid::regclass, oid::regclass = oid, oid::regclass::oid = oid FROM pg_class WHERE relname = 'north'",
    f'SELECT oid::regclass::text COLLATE "C" FROM pg_class WHERE {OURS} ORDER BY 1',
    "SELECT attrelid::regclass, count(*) FROM pg_attribute WHERE attnum > 0 AND attname = 'i2' GROUP BY attrelid",
    "SELECT format('%s!', 'kinds'::regclass), 'kinds'::regclass || '!', concat('kinds'::regclass, 1)",
    "SELECT c, (SELECT c), coalesce(NULL, c), CASE WHEN c > 0 THEN c END FROM (SELECT 'kinds'::regclass AS c) s",
    "WITH w AS (SELECT 'kinds'::regclass AS c) SELECT a.c, lag(b.c, 0) OVER () FROM w a JOIN w b ON a.c = b.c",
    "SELECT 'kinds'::regclass UNION VALUES ('kinds'::regclass)",
    "SELECT array_agg(c)::text, ARRAY(SELECT 'kinds'::regclass)::text FROM (VALUES ('north'::regclass)) v (c)",
    "SELECT relname FROM pg_class WHERE oid = ANY (ARRAY['north'::regclass, 'kinds'::regclass]) ORDER BY 1",
    "SELECT c, unnest(ARRAY[c]) FROM unnest(ARRAY['north'::regclass]) c",
    "SELECT relname FROM pg_class WHERE oid IN ('north'::regclass, 'kinds'::regclass) ORDER BY 1",
    "SELECT 'int'::regtype, 'double precision[]'::regtype, 'varchar(3)'::regtype::oid, 18::regtype, to_regtype('no')",
    "SELECT 'array_in'::regproc, 'fahrenheit'::regproc, 'abc'::\"char\", 'abc'::name, '12'::oid, '{1}'::oid[]",
    # Vectors count from 0.
    f"SELECT indkey, indkey::text, indkey[0], indkey[1], indkey[2], indkey[0:0], (indkey::int2[])[0] {KEY}",
    f"SELECT array_lower(indkey, 1), array_upper(indkey, 1), array_length(indkey, 1), 2 = ANY (indkey) {KEY}",
    f"SELECT array_position(indkey, 1::int2), unnest(indkey), generate_subscripts(indkey, 1), indoption {KEY}",
    f"SELECT k::text, (k).x, (k).n FROM (SELECT information_schema._pg_expandarray(indkey) AS k {KEY}) s",
    "SELECT * FROM information_schema._pg_expandarray(ARRAY['a', 'b'])",
    "SELECT '3 4'::int2vector, ('3 4'::int2vector)[0]",
    "SELECT * FROM pg_options_to_table(ARRAY['a=1=2', 'b'])",
    "SELECT 'a' OPERATOR(pg_catalog.~) '^a' COLLATE pg_catalog.default, 1 OPERATOR(pg_catalog.=) ANY ('{1}')",
    "SELECT current_schema, current_catalog, current_user, current_schemas(true), current_schemas(false)",
    "SELECT format_type(1700, 655366), format_type(1015, 7), format_type(1184, 3)",
    "SELECT format_type(1, 1), format_type(0, 0)",
    "SELECT format_type(NULL, 1), format_type(23, NULL), pg_table_is_visible(7), pg_type_is_visible(23)",
    "SELECT pg_get_serial_sequence('sensors', 'sid'), pg_get_serial_sequence('sensors', 'floor')",
    "SELECT pg_get_userbyid(7), pg_get_indexdef(7), pg_get_constraintdef(7), pg_get_viewdef('kinds'::regclass)",
    "SELECT pg_get_indexdef('sensors_place'::regclass, n, false) FROM generate_series(0, 3) n ORDER BY n",
    "SELECT has_table_privilege(current_user, 'kinds', 'select, insert'), has_table_privilege('kinds', 'TRIGGER')",
    "SELECT has_schema_privilege('plant', 'USAGE'), has_column_privilege('kinds', 'b', 'UPDATE WITH GRANT OPTION')",
    "SELECT pg_size_pretty(n) FROM unnest('{0,-10239,10240,10485247,10485248,5000000000000}'::bigint[]) n",
    "SELECT pg_size_pretty(sum(n)) FROM unnest('{20000,512}'::bigint[]) n",
    "SELECT count(*) FROM pg_get_keywords() WHERE word IN ('select', 'ilike', 'sensors')",
    "SELECT * FROM pg_tables WHERE schemaname IN ('public', 'plant') ORDER BY 1, 2",
    "SELECT * FROM pg_indexes WHERE schemaname IN ('public', 'plant') ORDER BY 1, 2, 3",
    "SELECT sequencename, data_type, start_value, min_value, max_value, increment_by FROM pg_sequences ORDER BY 1",
    f"""SELECT conname, contype, conkey, conindid::regclass, pg_get_constraintdef(k.oid) FROM pg_constraint k
        JOIN pg_class c ON c.oid = conrelid WHERE {OURS} AND contype <> 'n' ORDER BY 1, 3""",
    f"""SELECT attrelid::regclass::text COLLATE "C", attnum, attname, atttypid, atttypmod, attlen, attnotnull,
        atthasdef, attbyval, attalign, attcollation, attidentity FROM pg_attribute JOIN pg_class c ON c.oid = attrelid
        WHERE {OURS} AND attnum > 0 AND relkind <> 'S' ORDER BY 1, 2""",
    """SELECT column_name, udt_schema, udt_name, is_identity, is_generated,
        col_description(format('%I.%I', table_schema, table_name)::regclass::oid, ordinal_position)
        FROM information_schema.columns WHERE table_name = 'Odd Name' ORDER BY ordinal_position""",
    """SELECT proname, pronargs, pronargdefaults, prorettype, proretset, proargtypes, proallargtypes, proargnames,
        proargmodes::text FROM pg_proc WHERE pronamespace = 2200 ORDER BY 1""",
]


def rows(port, sql):
    with connect(port) as connection:
        return connection.execute(sql).fetchall()


@pytest.mark.parametrize("sql", QUERIES)
def test_the_same_rows(twins, sql):
    assert rows(twins.freshet, sql) == rows(twins.postgres, sql)


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT 'nothing'::regclass",
        "SELECT 'nothing'::regtype",
        "SELECT 'nothing'::regnamespace",
        "SELECT true::regclass",
        "SELECT 'kinds'::regclass + 1",
        "SELECT pg_get_serial_sequence('kinds', 'nothing')",
        "SELECT has_table_privilege('kinds', 'EXECUTE')",
        "SELECT has_table_privilege('nobody', 'kinds', 'SELECT')",
        "SELECT * FROM pg_catalog.pg_nothing",
    ],
)
def test_the_same_errors(twins, sql):
    def code(port):
        with pytest.raises(psycopg.Error) as raised:
            rows(port, sql)
        return raised.value.sqlstate

    assert code(twins.freshet) == code(twins.postgres)


def test_each_type_is_described_as_in_postgresql(twins):
    sql = """SELECT oid, typname, format_type(oid, NULL), typlen, typbyval, typtype, typcategory, typispreferred,
        typinput, typoutput, typreceive, typsend, typalign, typstorage, typcollation FROM pg_type
        WHERE typname <> 'record' AND typname <> 'trigger'"""
    ours = set(rows(twins.freshet, sql))
    assert len(ours) > 40
    assert ours - set(rows(twins.postgres, sql)) == set()


def test_every_column_can_be_read_and_has_its_name_from_postgresql(twins):
    sql = """SELECT relname, attname FROM pg_class c JOIN pg_attribute ON attrelid = c.oid
        WHERE relnamespace = 'pg_catalog'::regnamespace"""
    ours = set(rows(twins.freshet, sql))
    of_earlier_releases = {("pg_database", "daticulocale"), ("pg_attribute", "attcacheoff")}
    assert ours - set(rows(twins.postgres, sql)) == of_earlier_releases
    with connect(twins.freshet) as connection:
        for table in {table for table, _ in ours}:
            described = connection.execute(f"TABLE {table}").description or []
            assert {(table, column.name) for column in described} == {pair for pair in ours if pair[0] == table}


@pytest.mark.parametrize("name", ["integer", "timestamp with time zone", "jsonb", "hstore"])
def test_psycopg_looks_types_up(twins, name):
    def fetched(port):
        with connect(port) as connection:
            info = TypeInfo.fetch(connection, name)
            return info and (info.name, info.oid, info.array_oid, info.regtype, info.delimiter)

    assert fetched(twins.freshet) == fetched(twins.postgres)


def test_names_follow_the_search_path(twins):
    def seen(port):
        with connect(port) as connection:
            connection.execute("SET search_path = nowhere, plant, public")
            return connection.execute(
                """SELECT oid::regclass, pg_table_is_visible(oid), current_schema(), current_schemas(true)
                FROM pg_class WHERE relname = 'sensors' ORDER BY 2"""
            ).fetchall()

    assert seen(twins.freshet) == seen(twins.postgres)
