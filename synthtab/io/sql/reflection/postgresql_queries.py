"""The queries that read PostgreSQL's catalog, each for all tables at once."""


def _own(catalog: str, oid: str) -> str:
    """That no extension made it."""
    return f"""NOT EXISTS (SELECT FROM pg_depend
        WHERE classid = '{catalog}'::regclass AND objid = {oid} AND deptype = 'e')"""


def _names(table: str, numbers: str) -> str:
    return f"""ARRAY(SELECT attname::text FROM unnest({numbers}) WITH ORDINALITY AS k(number, place)
        JOIN pg_attribute ON attrelid = {table} AND attnum = number ORDER BY place)"""


_SCHEMAS = "nspname !~ '^pg_' AND nspname <> 'information_schema'"
_TABLES = f"""(SELECT c.oid FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
    WHERE relkind IN ('r', 'p', 'f') AND {_SCHEMAS})"""

RELATIONS = f"""
SELECT c.oid, nspname AS schema, relname AS name, relkind AS kind,
    {_own("pg_class", "c.oid")} AS is_own, row_security_active(c.oid) AS hides_rows,
    pg_get_partkeydef(c.oid) AS partitioned_by, pg_get_expr(relpartbound, c.oid) AS bounds,
    ARRAY(SELECT inhparent FROM pg_inherits WHERE inhrelid = c.oid) AS parents
FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
WHERE relkind IN ('r', 'p', 'f', 'v', 'm') AND {_SCHEMAS} ORDER BY nspname, relname
"""

TYPES = """
SELECT t.oid, nspname AS schema, typname AS name, typtype AS kind, typbasetype AS base,
    typtypmod AS modifier, typnotnull AS not_null, typndims AS dimensions,
    pg_get_expr(typdefaultbin, 0) AS default, format_type(typbasetype, typtypmod) AS base_native,
    CASE WHEN typcategory = 'A' THEN typelem END AS element,
    ARRAY(SELECT enumlabel::text FROM pg_enum WHERE enumtypid = t.oid ORDER BY enumsortorder)
        AS labels,
    ARRAY(SELECT ARRAY[conname::text, pg_get_expr(conbin, 0)] FROM pg_constraint
        WHERE contypid = t.oid AND contype = 'c' ORDER BY conname) AS checks
FROM pg_type t JOIN pg_namespace n ON n.oid = typnamespace
"""

COLUMNS = f"""
SELECT attrelid AS owner, attname AS name, atttypid AS type, attndims AS dimensions,
    format_type(atttypid, atttypmod) AS native, attnotnull AS not_null, attidentity AS identity,
    attgenerated <> '' AS is_generated, pg_get_expr(adbin, adrelid) AS default,
    nullif(collname, 'default') AS collation, NOT collisdeterministic AS ignores_case,
    (SELECT ARRAY[nspname::text, relname::text] FROM pg_depend
        JOIN pg_class s ON s.oid = refobjid AND relkind = 'S'
        JOIN pg_namespace n ON n.oid = relnamespace
        WHERE classid = 'pg_attrdef'::regclass AND objid = d.oid LIMIT 1) AS sequence
FROM pg_attribute LEFT JOIN pg_attrdef d ON adrelid = attrelid AND adnum = attnum
LEFT JOIN pg_collation c ON c.oid = attcollation
WHERE attrelid IN {_TABLES} AND attnum > 0 AND NOT attisdropped ORDER BY attnum
"""

CONSTRAINTS = f"""
SELECT conrelid AS owner, conname AS name, contype AS kind, conislocal AS is_local,
    pg_get_expr(conbin, conrelid) AS condition, confrelid AS parent, convalidated AS is_validated,
    {_names("conrelid", "conkey")} AS columns, {_names("confrelid", "confkey")} AS keys,
    confdeltype AS on_delete, confupdtype AS on_update,
    CASE WHEN condeferred THEN 'deferred' WHEN condeferrable THEN 'immediate' END AS deferrable
FROM pg_constraint
WHERE conrelid IN {_TABLES} AND contype IN ('c', 'f') AND conparentid = 0 ORDER BY conname
"""

INDEXES = f"""
SELECT indrelid AS owner, relname AS name, indisunique AS is_unique, indisprimary AS is_primary,
    indisexclusion AS is_exclusion, indexprs IS NULL AS is_plain, nullif(amname, 'btree') AS method,
    pg_get_expr(indpred, indrelid) AS condition,
    coalesce(to_jsonb(i) ->> 'indnullsnotdistinct' = 'true', false) AS nulls_are_equal,
    indexrelid IN (SELECT conindid FROM pg_constraint WHERE contype IN ('p', 'u')) AS is_constraint,
    indoption::int2[] AS options,
    ARRAY(SELECT CASE WHEN opcdefault THEN '' ELSE opcname::text END
        FROM unnest(indclass) WITH ORDINALITY AS k(class, place)
        JOIN pg_opclass o ON o.oid = class ORDER BY place) AS classes,
    ARRAY(SELECT CASE WHEN oprname = '=' OR oprleft = 'anyrange'::regtype THEN oprname::text END
        FROM pg_constraint, unnest(conexclop) WITH ORDINALITY AS k(operator, place)
        JOIN pg_operator o ON o.oid = operator
        WHERE conindid = indexrelid ORDER BY place) AS operators,
    ARRAY(SELECT pg_get_indexdef(indexrelid, k, false) FROM generate_series(1, indnkeyatts) k
        ORDER BY k) AS parts
FROM pg_index i JOIN pg_class c ON c.oid = indexrelid JOIN pg_am a ON a.oid = relam
WHERE indrelid IN {_TABLES} AND NOT relispartition AND (indisvalid OR relkind = 'I')
ORDER BY relname
"""

EXTENSIONS = """
SELECT nullif(nspname, 'pg_catalog') AS schema, extname AS name FROM pg_extension e
JOIN pg_namespace n ON n.oid = extnamespace WHERE extname <> 'plpgsql' ORDER BY e.oid
"""

EXTRAS = f"""
SELECT tgrelid AS owner, 'trigger' AS kind, NULL AS schema, tgname AS name FROM pg_trigger
WHERE NOT tgisinternal AND tgrelid IN {_TABLES}
UNION SELECT ev_class, 'rule', NULL, rulename FROM pg_rewrite WHERE ev_class IN {_TABLES}
UNION SELECT polrelid, 'policy', NULL, polname FROM pg_policy
UNION SELECT 0, CASE prokind WHEN 'p' THEN 'procedure' ELSE 'function' END, nspname::text, proname
FROM pg_proc p JOIN pg_namespace n ON n.oid = pronamespace
WHERE {_SCHEMAS} AND {_own("pg_proc", "p.oid")} ORDER BY kind, name, schema
"""
