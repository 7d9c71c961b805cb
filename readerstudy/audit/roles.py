"""The PostgreSQL role that the site runs as. It owns nothing, so it cannot lift the triggers."""

from django.conf import settings
from django.db import connection, transaction
from django.db.migrations.recorder import MigrationRecorder
from psycopg.sql import SQL, Identifier, Literal

from readerstudy.audit import triggers
from readerstudy.errors import RefusedError

MIGRATIONS = MigrationRecorder.Migration._meta.db_table


def require_owner(task: str) -> None:
    """Refuse a role that may not change the tables. `task` says what would need that."""
    if connection.vendor != "postgresql":
        return
    with connection.cursor() as cursor:
        # Before there are tables, whoever may create them will own them.
        cursor.execute(
            "SELECT current_user, coalesce("
            "(SELECT pg_has_role(relowner, 'USAGE') FROM pg_class WHERE oid = to_regclass(%s)),"
            "has_schema_privilege(current_schema(), 'CREATE'))",
            [MIGRATIONS],
        )
        role, owns = cursor.fetchone()
    if not owns:
        raise RefusedError(
            f"The role {role} is restricted, and only the database's owner can {task}."
        )


@transaction.atomic
def restrict_site_role() -> None:
    """Make READERSTUDY_SITE_ROLE if it is new, and leave it just the rights that the site needs."""
    name = settings.SITE_ROLE
    if not name:
        return
    if connection.vendor != "postgresql":
        raise RefusedError("READERSTUDY_SITE_ROLE needs PostgreSQL: SQLite has no roles.")
    require_owner("grant rights")
    _provide(name, settings.SITE_ROLE_PASSWORD)
    records = {table for _, table, _ in triggers.wanted()}
    with connection.cursor() as cursor:
        cursor.execute("SELECT current_schema()")
        names = {"schema": Identifier(cursor.fetchone()[0]), "role": Identifier(name)}
    statements = [
        SQL("REVOKE CREATE ON SCHEMA {schema} FROM PUBLIC, {role}").format(**names),
        SQL("GRANT USAGE ON SCHEMA {schema} TO {role}").format(**names),
        SQL("REVOKE ALL ON ALL TABLES IN SCHEMA {schema} FROM {role}").format(**names),
        SQL("GRANT SELECT ON ALL TABLES IN SCHEMA {schema} TO {role}").format(**names),
        SQL("GRANT USAGE ON ALL SEQUENCES IN SCHEMA {schema} TO {role}").format(**names),
    ]
    for table in set(connection.introspection.django_table_names(only_existing=True)):
        rights = SQL("INSERT" if table in records else "INSERT, UPDATE, DELETE")
        statements.append(
            SQL("GRANT {} ON {} TO {}").format(rights, Identifier(table), names["role"])
        )
    connection.connection.execute(SQL("; ").join(statements))


def _provide(name: str, password: str) -> None:
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT rolcreaterole OR pg_has_role(oid, current_user, 'MEMBER') "
            "FROM pg_roles WHERE rolname = %s",
            [name],
        )
        powerful = cursor.fetchone()
    if powerful == (True,):
        raise RefusedError(f"The role {name} has the owner's powers. Give the site another.")
    if password and password == connection.settings_dict["PASSWORD"]:
        raise RefusedError("The site's role needs a password that is not the owner's.")
    database = connection.connection
    if powerful is None:
        database.execute(SQL("CREATE ROLE {} LOGIN").format(Identifier(name)))
    if password:
        # Hashed here, so that no log of statements can hold it.
        hashed = database.pgconn.encrypt_password(password.encode(), name.encode()).decode()
        database.execute(SQL("ALTER ROLE {} PASSWORD {}").format(Identifier(name), Literal(hashed)))
